//! What a run's recorded changes add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::store::{Change, Origin};

/// For each file, the stretches in which only one run changed it, oldest first.
/// A stretch that ends where it began is left out.
#[derive(Default)]
pub struct Stretches(pub BTreeMap<PathBuf, Vec<Change>>);

impl Stretches {
    pub fn add(&mut self, origin: Origin, change: &Change) {
        if origin == Origin::Contested {
            return;
        }
        let stretches = self.0.entry(change.path.clone()).or_default();
        let before =
            stretches.pop_if(|last| last.after == change.before).map_or(change.before, |last| last.before);
        stretches.extend((before != change.after).then(|| Change { before, ..change.clone() }));
        if stretches.is_empty() {
            self.0.remove(&change.path);
        }
    }
}

/// A run's recorded changes, oldest first.
pub struct History(pub Vec<(Origin, Change)>);

impl History {
    /// Its [`Stretches`].
    pub fn by_file(&self) -> BTreeMap<PathBuf, Vec<Change>> {
        let mut stretches = Stretches::default();
        self.0.iter().for_each(|(origin, change)| stretches.add(*origin, change));
        stretches.0
    }

    /// Like `by_file`, without what only the gate's check created: that is its litter, not the run's work.
    pub fn work(&self) -> BTreeMap<PathBuf, Vec<Change>> {
        let (by_calls, mut files) = (self.paths(Origin::Call), self.by_file());
        files.retain(|path, stretches| by_calls.contains(path) || stretches[0].before.is_some());
        files
    }

    /// The files of the run's result.
    pub fn files(&self) -> Vec<PathBuf> {
        self.work().into_keys().collect()
    }

    /// `files`, as a result names them.
    pub fn names(&self) -> Vec<String> {
        self.files().iter().map(|path| path.to_string_lossy().into()).collect()
    }

    pub fn paths(&self, origin: Origin) -> BTreeSet<&PathBuf> {
        self.0.iter().filter(|(by, _)| *by == origin).map(|(_, change)| &change.path).collect()
    }
}

#[cfg(test)]
mod tests {
    use git2::{ObjectType, Oid};

    use super::*;
    use crate::store::Version;

    fn change(origin: Origin, path: &str, before: &str, after: &str) -> (Origin, Change) {
        let version = |text: &str| {
            (!text.is_empty()).then(|| Version {
                blob: Oid::hash_object(ObjectType::Blob, text.as_bytes()).unwrap(),
                mode: 0,
            })
        };
        (origin, Change { path: path.into(), before: version(before), after: version(after) })
    }

    #[test]
    fn only_lasting_changes_of_the_runs_own_are_its_files() {
        let history = History(vec![
            change(Origin::Call, "edited", "1", "2"),
            change(Origin::Call, "restored", "1", "2"),
            change(Origin::Call, "restored", "2", "1"),
            change(Origin::Call, "temporary", "", "1"),
            change(Origin::Call, "temporary", "1", ""),
            change(Origin::Check, "test.log", "", "1"),
            change(Origin::Check, "formatted", "1", "2"),
            change(Origin::Contested, "whose", "1", "2"),
        ]);
        assert_eq!(history.files(), ["edited", "formatted"].map(PathBuf::from));
    }
}
