//! Finding and removing the records of changes that are no longer needed.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::Oid;
use yu_proto::v1::RunState;

use super::snapshots::oid;
use super::{Result, Tables};

impl Tables<'_> {
    pub fn last_pruning_ms(&self) -> Result<i64> {
        Ok(self.value("SELECT done_ms FROM pruning", [])?.unwrap_or(0))
    }

    pub fn set_last_pruning(&self, time_ms: i64) -> Result<()> {
        self.execute("UPDATE pruning SET done_ms = ?", [time_ms])
    }

    pub fn is_pruned(&self, run: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM runs WHERE id = ? AND pruned", [run])
    }

    /// The ended tasks that, like all their transfers, began before `time_ms`, and whose changes are still kept.
    pub fn tasks_before(&self, time_ms: i64) -> Result<Vec<String>> {
        let sql = "SELECT id FROM runs AS task
            WHERE target IS NULL AND part_of IS NULL AND NOT pruned AND state = ?2 AND started_ms < ?1
              AND NOT EXISTS (SELECT 1 FROM runs WHERE target = task.id AND started_ms >= ?1)";
        self.column(sql, (time_ms, RunState::Ended as i32))
    }

    /// Forgets the changes of a task, its transfers and its parts. Their events stay.
    pub fn prune_task(&self, task: &str) -> Result<()> {
        for sql in [
            "DELETE FROM changes WHERE run IN (SELECT id FROM runs WHERE id = ?1 OR target = ?1 OR part_of = ?1)",
            "DELETE FROM folder_changes WHERE run IN (SELECT id FROM runs WHERE id = ?1 OR target = ?1 OR part_of = ?1)",
            "UPDATE runs SET pruned = 1 WHERE id = ?1 OR target = ?1 OR part_of = ?1",
        ] {
            self.execute(sql, [task])?;
        }
        Ok(())
    }

    /// Forgets the trees that were last used before `time_ms`. A worktree's is kept exactly as long as its folder.
    pub fn prune_trees(&self, time_ms: i64) -> Result<()> {
        let sql = "DELETE FROM trees
            WHERE (used_ms < ? OR root IN (SELECT root FROM worktrees))
              AND root NOT IN (SELECT root FROM worktrees WHERE NOT removed)";
        self.execute(sql, [time_ms])?;
        self.prune_knowledge()
    }

    pub fn forget_tree(&self, root: &Path) -> Result<()> {
        self.execute("DELETE FROM trees WHERE root = ?", [root.as_os_str().as_bytes()])
    }

    pub fn unused_blobs(&self) -> Result<Vec<Oid>> {
        let sql = "SELECT id FROM blobs EXCEPT SELECT blob FROM tree_files
            EXCEPT SELECT before_blob FROM changes EXCEPT SELECT after_blob FROM changes";
        self.all(sql, [], |row| oid(&row.get::<_, Vec<u8>>(0)?))
    }

    pub fn remove_blob(&self, id: Oid) -> Result<()> {
        self.execute("DELETE FROM blobs WHERE id = ?", [id.as_bytes()])
    }
}
