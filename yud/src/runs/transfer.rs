//! Taking an undo or an apply to its result.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use yu_proto::v1::{Outcome, RunKind, RunResult, StopReason};

use super::Services;
use super::drive::conclude;
use crate::events::{Log, Stop, elapsed_ms};
use crate::store;
use crate::workspace::{Merged, Script, Tree, Workspace, named, show};

pub struct Transfer {
    pub services: Arc<Services>,
    /// The user's files.
    pub tree: Arc<Tree>,
    pub log: Arc<Log>,
    /// The run whose changes are moved.
    pub task: String,
}

impl Transfer {
    pub async fn drive(self, kind: RunKind) -> store::Result<()> {
        let (started, mut result) = (Instant::now(), RunResult::default());
        // Each transfer starts from what the one before it has stored.
        let _transferring = self.services.transferring.lock().await;
        let ended =
            if kind == RunKind::Apply { self.apply(&mut result).await } else { self.undo(&mut result).await };
        result.elapsed_ms = elapsed_ms(started);
        conclude(&self.log, ended, result)
    }

    /// Reverts the last move of the task's changes, which restores them if that move took them out.
    async fn undo(&self, result: &mut RunResult) -> Result<Outcome, Stop> {
        let (task, own) = (&self.task, self.log.run());
        let moves = self.services.store.read(|tables| tables.moves(task))?;
        // A move that found its work already done by hand stands for the last one in its direction.
        let mut script = Script::default();
        for earlier in moves.iter().rev().step_by(2) {
            script = self.services.store.read(|tables| Script::reverting(tables, earlier))?;
            if !script.is_empty() {
                break;
            }
        }
        if !script.contested.is_empty() {
            let why =
                "Left as they are, because someone else or a background job may have made these changes";
            result.notes.push(format!("{why}: {}.", named(&script.contested)));
        }
        result.notes.push(
            "Not covered: ignored files, very large files, git's own state, and all outside the workspace."
                .into(),
        );
        if script.is_empty() && moves.len() == 1 {
            result.summary = format!("Run {task} has no changes to undo.");
            return Ok(Outcome::Answered);
        }
        let hint =
            format!("No file was changed. `yuctl diff {task}` shows the run's changes, to make by hand.");
        self.merge(&script, hint, result).await?;
        result.summary = if moves.len() % 2 == 1 {
            format!("Reverted the changes of run {task}. `yuctl undo {own}` brings them back.")
        } else {
            format!(
                "Restored the changes of run {task}, which had been undone. `yuctl undo {own}` reverts them."
            )
        };
        Ok(Outcome::Done)
    }

    async fn apply(&self, result: &mut RunResult) -> Result<Outcome, Stop> {
        let (services, task) = (&self.services, &self.task);
        let (worktree, moves) =
            services.store.read(|tables| Ok((tables.worktree_of(task)?, tables.moves(task)?)))?;
        let Some(worktree) = worktree.filter(|_| moves.len() % 2 == 0) else {
            result.summary = format!("Run {task} is already applied.");
            return Ok(Outcome::Answered);
        };
        let copy = services.catch_up(&worktree).await?;
        let mut script = services.store.read(|tables| Script::replaying(tables, task))?;
        if !script.changes_files() {
            result.summary = format!("Run {task} has no changes to apply.");
            return Ok(Outcome::Answered);
        }
        let spared = script.spare(&services.guarded(self.tree.workspace()));
        if !spared.is_empty() {
            result.notes.push(format!(
                "Not applied, because git or yu takes settings from them: {}.",
                named(&spared)
            ));
        }
        let hint = format!(
            "No file was changed. Set your edits to those files aside and apply again, \
             or merge by hand from `yuctl diff {task}`."
        );
        let is_whole = self.merge(&script, hint, result).await? && spared.is_empty();
        result.summary =
            format!("Applied the changes of run {task}. `yuctl undo {}` reverts them.", self.log.run());
        match (worktree.removed, is_whole) {
            (true, _) => {}
            (false, true) => result.notes.extend(services.remove_worktree(&worktree, &copy)?),
            (false, false) => result.notes.push(format!("They are in {}.", worktree.root.display())),
        }
        Ok(Outcome::Done)
    }

    /// Tells whether no file had to be left out.
    async fn merge(&self, script: &Script, hint: String, result: &mut RunResult) -> Result<bool, Stop> {
        match self.tree.merge(self.log.run(), script).await? {
            Merged::Conflicts(paths) => {
                let cause = format!("other changes conflict with the run's in {}", named(&paths));
                result.notes.clear();
                Err(Stop::new(StopReason::Conflict, cause, hint))
            }
            Merged::Done { changes, too_large } => {
                show(&self.tree, &self.log, &changes)?;
                if !too_large.is_empty() {
                    let why =
                        "Left as they are, because they were too large to keep (over 16 MiB) or unreadable";
                    result.notes.push(format!("{why}: {}.", named(&too_large)));
                }
                Ok(too_large.is_empty())
            }
        }
    }
}

impl Services {
    /// The places in the user's files that no run may write, although their copies in a worktree are ordinary.
    pub(super) fn guarded(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let own = self.own_folders().into_iter().filter_map(|folder| folder.canonicalize().ok());
        let inside = |place: PathBuf| place.strip_prefix(workspace.root()).ok().map(Path::to_owned);
        workspace.protected().into_iter().chain(own).filter_map(inside).collect()
    }
}
