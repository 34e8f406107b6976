//! A check may leave litter, but may not change the work that it judges.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::store::{Change, Origin};
use crate::workspace::History;

/// What builds and test runners write. Outside git, nothing else tells these from the user's own files.
const PRODUCTS: &[&str] = &["o", "a", "so", "d", "class", "pyc", "log", "out", "coverage"];
const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "uv.lock",
    "poetry.lock",
    "go.sum",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
];

pub struct Work<'a> {
    pub history: &'a History,
    /// The changes that the model's own test runs made.
    pub by_tests: HashSet<&'a Change>,
    /// `None` outside git.
    pub tracked: Option<HashSet<PathBuf>>,
    /// Whether the file that a change replaced was a compiled program.
    pub was_compiled: &'a dyn Fn(&Change) -> bool,
}

impl Work<'_> {
    /// Those of a check's `changes` that are no litter.
    pub fn rewritten<'c>(&self, changes: &[&'c Change]) -> Vec<&'c Path> {
        let by_calls = self
            .history
            .0
            .iter()
            .filter(|(origin, change)| *origin == Origin::Call && !self.by_tests.contains(change));
        let written: HashSet<_> = by_calls.map(|(_, change)| &change.path).collect();
        let mut seen = HashSet::new();
        let firsts =
            self.history.0.iter().map(|(_, change)| change).filter(|change| seen.insert(&change.path));
        let existed: HashSet<_> =
            firsts.filter(|first| first.before.is_some()).map(|first| &first.path).collect();
        let is_work = |change: &Change| match &self.tracked {
            Some(tracked) if tracked.contains(&change.path) => true,
            _ if is_product(&change.path) || (self.was_compiled)(change) => false,
            Some(_) => written.contains(&change.path),
            None => written.contains(&change.path) || existed.contains(&change.path),
        };
        changes.iter().filter(|change| is_work(change)).map(|change| change.path.as_path()).collect()
    }
}

/// A package manager brings these up to date before any test runs, once a dependency was added.
pub fn is_lock_file(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| LOCK_FILES.contains(&name))
}

fn is_product(path: &Path) -> bool {
    path.to_str()
        .and_then(|path| path.rsplit_once('.'))
        .is_some_and(|(_, extension)| PRODUCTS.contains(&extension))
}

#[cfg(test)]
mod tests {
    use git2::Oid;

    use super::*;
    use crate::store::Version;

    #[test]
    fn litter_is_what_neither_git_nor_the_user_nor_the_model_has_a_hand_in() {
        let version = |mode| (mode > 0).then_some(Version { blob: Oid::ZERO_SHA1, mode });
        let change = |path: &str, before| Change {
            path: path.into(),
            before: version(before),
            after: version(before + 1),
        };
        let earlier = [
            (Origin::Call, change("written", 0)),
            (Origin::Call, change("tested", 0)),
            (Origin::Check, change("again", 0)),
        ];
        let checks =
            ["tracked", "untracked", "old.log", "written", "tested", "again"].map(|path| change(path, 1));
        let checks = [&checks[..], &[change("created", 0)]].concat();
        let history = History(
            earlier
                .iter()
                .cloned()
                .chain(checks.iter().map(|change| (Origin::Check, change.clone())))
                .collect(),
        );
        for (tracked, expected) in [
            (Some(["tracked".into()].into()), &["tracked", "written"][..]),
            (None, &["tracked", "untracked", "written"]),
        ] {
            let work = Work {
                history: &history,
                by_tests: [&earlier[1].1].into(),
                tracked,
                was_compiled: &|_| false,
            };
            assert_eq!(
                work.rewritten(&Vec::from_iter(&checks)),
                Vec::from_iter(expected.iter().map(Path::new))
            );
        }
    }
}
