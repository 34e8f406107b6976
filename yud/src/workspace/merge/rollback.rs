//! Taking back a write that a crash cut short, so that it has changed all of its files or none.
//!
//! A write counts once its changes are recorded. Until then the saved index still holds the earlier states.

use std::collections::BTreeSet;
use std::path::Path;

use git2::Oid;
use yu_proto::Problem;

use super::plan::Plan;
use super::swap;
use crate::store::{self, Change, FolderChange, OpenTurn, Version};
use crate::workspace::Tree;
use crate::workspace::commit::is_temporary_name;
use crate::workspace::tree::{examine, folder_mode};

impl Tree {
    /// Stores which bytes `run` is about to put where, to tell them from what someone writes after a crash.
    pub(in crate::workspace) fn announce<'a>(
        &self,
        run: &str,
        mut aims: impl Iterator<Item = (&'a Path, Oid)>,
    ) -> store::Result<()> {
        self.blobs()
            .store()
            .write(|tables| aims.try_for_each(|(path, blob)| tables.aim_turn(run, path, blob)))
    }

    /// Puts each file that `turns` had reached back in its `saved` state, and removes their temporary files.
    pub(in crate::workspace) fn roll_back(
        &self,
        turns: &[OpenTurn],
        saved: impl Fn(&Path) -> Option<Version>,
    ) -> Result<(), Problem> {
        let (root, mut plan, mut folders) = (self.workspace().root(), Plan::default(), BTreeSet::new());
        for (path, turn) in turns.iter().filter_map(|turn| Some((turn.path.as_ref()?, turn))) {
            let (present, earlier) = (examine(root, path).map(|(file, _)| file.version), saved(path));
            // A file is missing while it is set aside.
            if present != earlier && present.is_none_or(|present| Some(present.blob) == turn.aim) {
                if !earlier.map_or(Ok(true), |earlier| self.blobs().has(earlier.blob))? {
                    return Err(Problem::internal(format!("no copy of {} was kept", path.display())));
                }
                plan.files
                    .insert(path.clone(), Change { path: path.clone(), before: present, after: earlier });
            }
            for (folder, mode) in path.ancestors().filter_map(|path| Some((path, folder_mode(root, path)?))) {
                if folders.insert(folder) && self.is_born_in(folder, turn) {
                    let removal = FolderChange { path: folder.into(), before: Some(mode), after: None };
                    plan.folders.insert(folder.into(), removal);
                }
            }
        }
        for folder in folders {
            for entry in root.join(folder).read_dir().into_iter().flatten().flatten() {
                if is_temporary_name(&entry.file_name()) && saved(&folder.join(entry.file_name())).is_none() {
                    _ = std::fs::remove_file(entry.path());
                }
            }
        }
        swap::carry_out(self, &plan)
    }
}
