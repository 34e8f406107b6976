//! Playing a run's changes onto a workspace, forwards or backwards, around whatever else has happened there.

mod plan;
mod rollback;
mod swap;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::{MergeFileInput, merge_file};
use yu_proto::Problem;

use super::{Blobs, History, Tree};
use crate::shorten::abridged;
use crate::store::{self, Change, FolderChange, Origin, Tables, Version};
use plan::Plan;
pub(super) use plan::all_kept;

const MAX_NAMED_FILES: usize = 100;

/// Changes to be made.
#[derive(Debug, Default)]
pub struct Script {
    /// For each file, the steps to take in order.
    files: BTreeMap<PathBuf, Vec<Change>>,
    /// The same for files that are not worth a conflict.
    litter: BTreeMap<PathBuf, Vec<Change>>,
    folders: BTreeMap<PathBuf, FolderChange>,
    /// Files that the run may have changed, and that are left as they are.
    pub contested: Vec<PathBuf>,
}

pub enum Merged {
    Done {
        changes: Vec<Change>,
        /// Files that were left as they are, because their bytes were not kept.
        too_large: Vec<PathBuf>,
    },
    /// Nothing was changed.
    Conflicts(Vec<PathBuf>),
}

impl Script {
    /// Does what `run` did, without its check's litter.
    pub fn replaying(tables: &Tables, run: &str) -> store::Result<Self> {
        let mut script = Self::recorded(tables, run)?;
        for (path, _) in std::mem::take(&mut script.litter) {
            // Those that other files need are made for them.
            path.ancestors().for_each(|folder| _ = script.folders.remove(folder));
        }
        Ok(script)
    }

    /// Takes back all that `run` did.
    pub fn reverting(tables: &Tables, run: &str) -> store::Result<Self> {
        let mut script = Self::recorded(tables, run)?;
        for steps in script.files.values_mut().chain(script.litter.values_mut()) {
            steps.reverse();
            steps.iter_mut().for_each(|step| std::mem::swap(&mut step.before, &mut step.after));
        }
        script.folders.values_mut().for_each(|step| std::mem::swap(&mut step.before, &mut step.after));
        Ok(script)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.litter.is_empty() && self.folders.is_empty()
    }

    pub fn changes_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// The files that a merge would leave as they are, because their bytes were not kept.
    pub fn too_large(&self, blobs: &Blobs) -> store::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for (path, steps) in &self.files {
            paths.extend((!all_kept(blobs, steps)?).then(|| path.clone()));
        }
        Ok(paths)
    }

    /// Leaves out all that lies in one of `places`, and returns the files among it.
    pub fn spare(&mut self, places: &[PathBuf]) -> Vec<PathBuf> {
        let is_spared = |path: &PathBuf| places.iter().any(|place| path.starts_with(place));
        self.folders.retain(|path, _| !is_spared(path));
        self.files.extract_if(.., |path, _| is_spared(path)).map(|(path, _)| path).collect()
    }

    fn recorded(tables: &Tables, run: &str) -> store::Result<Self> {
        let history = History(tables.changes(run)?);
        let (files, mut litter) = (history.work(), history.by_file());
        litter.retain(|path, _| !files.contains_key(path));
        let mut folders = BTreeMap::new();
        for change in tables.folder_changes(run)? {
            let after = change.after;
            folders.entry(change.path.clone()).or_insert(change).after = after;
        }
        folders.retain(|_, change| change.before != change.after);
        let contested = history.paths(Origin::Contested).into_iter().cloned().collect();
        Ok(Self { files, litter, folders, contested })
    }
}

impl Tree {
    /// Makes all of the script's changes or none, and records them as `run`'s.
    pub async fn merge(&self, run: &str, script: &Script) -> Result<Merged, Problem> {
        let paths = script.files.keys().chain(script.litter.keys()).chain(script.folders.keys());
        let paths: Vec<_> = paths.cloned().collect();
        let merge = |present: &dyn Fn(&Path) -> Option<Version>| {
            let plan = Plan::new(self, script, present)?;
            if plan.conflicts.is_empty() {
                self.announce(
                    run,
                    plan.files.iter().filter_map(|(path, change)| Some((&**path, change.after?.blob))),
                )?;
                swap::carry_out(self, &plan)?;
            }
            Ok::<_, Problem>(plan)
        };
        let (plan, changes) = self.rewrite(run, &paths, merge).await?;
        let Plan { conflicts, too_large, .. } = plan?;
        Ok(if conflicts.is_empty() {
            Merged::Done { changes, too_large }
        } else {
            Merged::Conflicts(conflicts.into_iter().collect())
        })
    }
}

/// For a sentence.
pub fn named(paths: &[PathBuf]) -> String {
    abridged(paths.iter().map(|path| path.display()), MAX_NAMED_FILES).join(", ")
}

/// The state of a file that is `present`, once `step` is made around what differs. `None` on a conflict.
pub(super) fn three_way(
    blobs: &Blobs,
    present: Option<Version>,
    step: &Change,
) -> store::Result<Option<Option<Version>>> {
    if present == step.before || present == step.after {
        return Ok(Some(step.after));
    }
    let (Some(base), Some(ours), Some(theirs)) = (step.before, present, step.after) else { return Ok(None) };
    if [base, ours, theirs].into_iter().any(Version::is_link) {
        return Ok(None);
    }
    let flipped = base.mode ^ theirs.mode;
    let mode = ours.mode & !flipped | theirs.mode & flipped;
    let blob = if ours.blob == base.blob {
        Some(theirs.blob)
    } else if theirs.blob == base.blob || theirs.blob == ours.blob {
        Some(ours.blob)
    } else {
        let sides = (blobs.read(base.blob)?, blobs.read(ours.blob)?, blobs.read(theirs.blob)?);
        let (Some(base), Some(ours), Some(theirs)) = sides else { return Ok(None) };
        merge_lines([&base, &ours, &theirs]).map(|bytes| blobs.add(&bytes)).transpose()?
    };
    Ok(blob.map(|blob| Some(Version { blob, mode })))
}

/// Git's own merge, which refuses binary files.
fn merge_lines(sides: [&[u8]; 3]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = sides.map(|bytes| {
        let mut input = MergeFileInput::new();
        input.content(bytes);
        input
    });
    let merged = merge_file(&base, &ours, &theirs, None).ok()?;
    merged.is_automergeable().then(|| merged.content().to_vec())
}
