//! Removing old records of changes, and unused caches. It happens when a run ends, at most once a day.

use std::time::Duration;

use tokio::task::block_in_place;
use yu_proto::v1::{RunKind, RunState};

use super::Services;
use super::worktrees::IfEmpty;
use crate::exec::prune_homes;
use crate::store::{self, Store, Tables};
use crate::workspace::{Script, Trees};

pub const KEPT_DAYS: i64 = 30;
const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// A run that starts meanwhile waits for one batch at most.
const BATCH_BLOBS: usize = 64;

impl Services {
    pub async fn prune_if_due(&self) -> store::Result<()> {
        let now_ms = store::now_ms();
        if now_ms - self.store.read(|tables| tables.last_pruning_ms())? < DAY_MS {
            return Ok(());
        }
        self.prune_worktrees(now_ms - KEPT_DAYS * DAY_MS).await?;
        block_in_place(|| {
            prune_homes(
                &self.paths.cache.join("homes"),
                Duration::from_millis((KEPT_DAYS * DAY_MS).unsigned_abs()),
            );
            prune(&self.store, &self.trees, now_ms)
        })?;
        self.prune_papers()
    }

    /// Removes the worktrees that a crash left behind with no work in them.
    async fn prune_worktrees(&self, before_ms: i64) -> store::Result<()> {
        let _transferring = self.transferring.lock().await;
        for worktree in self.store.read(|tables| tables.worktrees_before(before_ms))? {
            match self.store.read(|tables| tables.runs_named(&worktree.id))?.pop() {
                None => self.delete_worktree(&worktree)?,
                // Its team run is parked, or has had to leave it.
                Some(run) if run.kind() == RunKind::Part => {}
                Some(run) if run.state() == RunState::Ended => {
                    _ = self.tidy_worktree(&worktree, IfEmpty::Remove).await?
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

/// A tree in memory may need blobs that no table names yet, so this gives way as soon as there is one.
/// It then returns `None`, and starts again when the next run ends.
fn prune(store: &Store, trees: &Trees, now_ms: i64) -> store::Result<Option<()>> {
    let before_ms = now_ms - KEPT_DAYS * DAY_MS;
    trees.drop_idle();
    let forget = |tables: &Tables| {
        for task in tables.tasks_before(before_ms)? {
            if !holds_unapplied_work(tables, &task)? {
                tables.prune_task(&task)?;
            }
        }
        tables.prune_trees(before_ms)?;
        tables.prune_pools(now_ms)?;
        tables.unused_blobs()
    };
    let Some(unused) = trees.while_none(|| store.write(forget)).transpose()? else { return Ok(None) };
    for batch in unused.chunks(BATCH_BLOBS) {
        let remove = |tables: &Tables| batch.iter().try_for_each(|id| tables.remove_blob(*id));
        if trees.while_none(|| store.write(remove)).transpose()?.is_none() {
            return Ok(None);
        }
    }
    store.write(|tables| tables.set_last_pruning(now_ms)).map(Some)
}

fn holds_unapplied_work(tables: &Tables, task: &str) -> store::Result<bool> {
    let Some(worktree) = tables.worktree_of(task)? else { return Ok(false) };
    Ok(!worktree.removed
        || (tables.moves(task)?.len() % 2 == 0 && Script::replaying(tables, task)?.changes_files()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use git2::{ObjectType, Oid};
    use yu_proto::v1::{Outcome, StopReason};

    use super::*;
    use crate::store::Worktree;
    use crate::workspace::Workspace;

    #[tokio::test(flavor = "multi_thread")]
    async fn old_changes_go_with_their_bytes_but_never_under_a_run_or_before_they_are_applied() {
        const RUNS: [&str; 3] = ["old", "active", "unapplied"];
        let (folder, store) = (tempfile::tempdir().unwrap(), Store::with_runs(&RUNS));
        let (root, trees) =
            (folder.path().canonicalize().unwrap(), Trees::new(store.clone(), folder.path().into()));
        let tree = trees.get(&Workspace::at(&root));
        for run in RUNS {
            tree.write(run, &[run.into()], || fs::write(root.join(run), run).unwrap()).await.unwrap();
        }
        let (id, origin) = ("unapplied".into(), root.clone());
        let worktree =
            Worktree { id, root: "/copy".into(), origin, base: None, lent: Vec::new(), removed: true };
        let prepare = |tables: &Tables| {
            tables.save_worktree(&worktree)?;
            tables.assign_worktree("unapplied", "unapplied")?;
            ["old", "unapplied"]
                .iter()
                .try_for_each(|run| tables.end_run(run, Outcome::Verified, StopReason::Finished))
        };
        store.write(prepare).unwrap();
        let kept_after = |days| {
            prune(&store, &trees, store::now_ms() + days * DAY_MS).unwrap();
            RUNS.map(|run| {
                let blob = Oid::hash_object(ObjectType::Blob, run.as_bytes()).unwrap();
                let kept =
                    store.read(|tables| Ok((!tables.is_pruned(run)?, tables.has_blob(blob)?))).unwrap();
                assert_eq!(kept.0, kept.1);
                kept.0
            })
        };

        assert_eq!(kept_after(KEPT_DAYS + 1), [true; 3]);
        drop(tree);
        assert_eq!(kept_after(KEPT_DAYS - 1), [true; 3]);
        assert_eq!(kept_after(KEPT_DAYS + 1), [false, true, true]);
    }
}
