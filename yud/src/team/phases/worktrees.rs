//! Members' worktrees. A member's work is its recorded changes, so a worktree can go at any time and be made again.

use std::path::PathBuf;

use yu_proto::v1::StopReason;

use super::record::ARCHITECT;
use super::{Team, words};
use crate::events::Stop;
use crate::workspace::patch::{Binaries, FilePatch};
use crate::workspace::{History, Merged, Script, Tree, named};

const MAX_DIFF_BYTES: usize = 120_000;

impl Team {
    /// Sees to it that the member has its worktree: the user's files, the work that it builds on, and its own.
    /// Returns the files in which its own no longer fits, if there are any.
    pub(super) async fn furnish(&self, name: &str) -> Result<Option<Vec<PathBuf>>, Stop> {
        let part = self.part_of(name)?;
        let worktree = self.log.store().read(|tables| tables.worktree_of(&part))?;
        if worktree.is_some_and(|worktree| !worktree.removed && worktree.root.is_dir()) {
            return Ok(None);
        }
        let tree = self.premises.venue.make_worktree(&part).await?;
        // What is laid in must not count as the member's work. The architect has none to confuse it with.
        let layer = self.part_of(ARCHITECT)?;
        for earlier in self.read(|record| record.groundwork(name)) {
            if let Some(paths) = self.replay(&earlier, &tree, &layer).await? {
                let cause = format!("the work that it builds on conflicts in {}", named(&paths));
                return Err(Stop::new(StopReason::Conflict, cause, ""));
            }
        }
        let conflicts = self.replay(name, &tree, &layer).await?;
        if conflicts.is_none() {
            self.log.store().write(|tables| tables.assign_worktree(&part, &part))?;
        }
        Ok(conflicts)
    }

    /// Makes the member's changes in `tree` as `part`'s, or none of them and returns the files in conflict.
    pub(super) async fn replay(
        &self,
        name: &str,
        tree: &Tree,
        part: &str,
    ) -> Result<Option<Vec<PathBuf>>, Stop> {
        match tree.merge(part, &self.work_of(name)?).await? {
            Merged::Conflicts(paths) => Ok(Some(paths)),
            Merged::Done { too_large, .. } if too_large.is_empty() => Ok(None),
            Merged::Done { too_large, .. } => Err(unmergeable(name, &too_large)),
        }
    }

    /// Found only at the merge, such files would hold up every other module too.
    pub(super) fn expect_mergeable(&self, name: &str) -> Result<(), Stop> {
        let too_large = self.work_of(name)?.too_large(self.premises.desk.changes.tree().blobs())?;
        if too_large.is_empty() {
            return Ok(());
        }
        self.amend(|record| record.post(name, &words::too_large(&named(&too_large))))?;
        Err(unmergeable(name, &too_large))
    }

    pub(super) fn work_of(&self, name: &str) -> Result<Script, Stop> {
        let part = self.part_of(name)?;
        Ok(self.log.store().read(|tables| Script::replaying(tables, &part))?)
    }

    pub(super) fn history_of(&self, name: &str) -> Result<History, Stop> {
        let part = self.part_of(name)?;
        Ok(History(self.log.store().read(|tables| tables.changes(&part))?))
    }

    /// For a model. The files beyond the limit are only named.
    pub(super) fn diff_of(&self, name: &str) -> Result<String, Stop> {
        let (mut diff, mut unshown) = (String::new(), Vec::new());
        for (path, stretches) in self.history_of(name)?.work() {
            if diff.len() >= MAX_DIFF_BYTES {
                unshown.push(path);
                continue;
            }
            let patch = FilePatch::new(
                self.premises.desk.changes.tree().blobs(),
                &path,
                &stretches,
                Binaries::Named,
            )?;
            diff += &words::cut(&String::from_utf8_lossy(&patch.text), MAX_DIFF_BYTES - diff.len());
        }
        if !unshown.is_empty() {
            diff += &format!("\nAlso changed; read them: {}", named(&unshown));
        }
        Ok(diff)
    }
}

fn unmergeable(name: &str, too_large: &[PathBuf]) -> Stop {
    let cause =
        format!("`{name}` changed files of over 16 MiB, which cannot be merged: {}", named(too_large));
    Stop::new(StopReason::Conflict, cause, "Give that part of the task to `yuctl run`.")
}
