//! Working out what a script comes to in a workspace as it now is. This only looks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Script, three_way};
use crate::store::{self, Change, FolderChange, Version};
use crate::workspace::tree::folder_mode;
use crate::workspace::{Blobs, Tree};

#[derive(Default)]
pub struct Plan {
    /// Each file from its present state to its new one.
    pub files: BTreeMap<PathBuf, Change>,
    /// The same for folders. One is removed only if it is empty.
    pub folders: BTreeMap<PathBuf, FolderChange>,
    pub conflicts: BTreeSet<PathBuf>,
    pub too_large: Vec<PathBuf>,
}

impl Plan {
    pub fn new(
        tree: &Tree,
        script: &Script,
        present: &dyn Fn(&Path) -> Option<Version>,
    ) -> store::Result<Self> {
        let (root, mut plan) = (tree.workspace().root(), Self::default());
        for (path, steps) in script.files.iter().chain(&script.litter) {
            let before = present(path);
            if !all_kept(tree.blobs(), steps)? {
                plan.too_large.push(path.clone());
                continue;
            }
            match play(tree.blobs(), before, steps)? {
                Some(after) if after == before => {}
                Some(after) => {
                    _ = plan.files.insert(path.clone(), Change { path: path.clone(), before, after })
                }
                None if script.litter.contains_key(path) => {}
                None => _ = plan.conflicts.insert(path.clone()),
            }
        }
        for (path, step) in &script.folders {
            let before = folder_mode(root, path);
            let applies = match step.after {
                None => before.is_some(),
                Some(_) => before == step.before && (before.is_some() || plan.has_room(root, path)),
            };
            plan.folders.extend(applies.then(|| (path.clone(), FolderChange { before, ..step.clone() })));
        }
        let created = plan.files.values().filter(|change| change.before.is_none());
        let blocked: Vec<_> =
            created.map(|change| &change.path).filter(|path| !plan.has_room(root, path)).collect();
        plan.conflicts.extend(blocked.into_iter().cloned());
        Ok(plan)
    }

    pub fn removes_folder(&self, path: &Path) -> bool {
        self.folders.get(path).is_some_and(|change| change.after.is_none())
    }

    fn removes_file(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|change| change.after.is_none())
    }

    /// Whether, once the removals are done, nothing is at `path` and only folders are on the way to it.
    fn has_room(&self, root: &Path, path: &Path) -> bool {
        let mut place = PathBuf::new();
        for name in path {
            place.push(name);
            match root.join(&place).symlink_metadata() {
                Ok(found) if found.is_dir() => {}
                Ok(_) => return self.removes_file(&place),
                Err(_) => return true,
            }
        }
        self.clears(root, path)
    }

    /// Whether the folder goes, with all that it holds.
    fn clears(&self, root: &Path, folder: &Path) -> bool {
        let goes = |entry: std::fs::DirEntry| {
            let path = folder.join(entry.file_name());
            self.removes_file(&path) || self.clears(root, &path)
        };
        self.removes_folder(folder)
            && root
                .join(folder)
                .read_dir()
                .is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(goes)))
    }
}

pub fn all_kept(blobs: &Blobs, steps: &[Change]) -> store::Result<bool> {
    let mut versions = steps.iter().flat_map(|step| [step.before, step.after]).flatten();
    versions.try_fold(true, |kept, version| Ok(kept && blobs.has(version.blob)?))
}

/// The state after all the steps. `None` on a conflict.
fn play(
    blobs: &Blobs,
    mut state: Option<Version>,
    steps: &[Change],
) -> store::Result<Option<Option<Version>>> {
    for step in steps {
        let Some(next) = three_way(blobs, state, step)? else { return Ok(None) };
        state = next;
    }
    Ok(Some(state))
}
