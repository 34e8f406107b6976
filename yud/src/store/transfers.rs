//! Transfers: the undos and applies, which move a task's changes out of a workspace or into it.

use yu_proto::v1::Outcome;

use super::{Origin, Result, Tables};

impl Tables<'_> {
    pub fn mark_transfer(&self, run: &str, task: &str) -> Result<()> {
        self.execute("UPDATE runs SET target = ? WHERE id = ?", (task, run))
    }

    /// The task whose changes a transfer moves; for a task, itself.
    pub fn task_of(&self, run: &str) -> Result<String> {
        let target: Option<Option<String>> = self.value("SELECT target FROM runs WHERE id = ?", [run])?;
        Ok(target.flatten().unwrap_or_else(|| run.into()))
    }

    /// The runs that put a task's changes into the user's files and took them out, by turns.
    /// The first is the task itself, unless it worked in a worktree.
    pub fn moves(&self, task: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM runs
            WHERE id = ?1 AND worktree IS NULL
               OR target = ?1 AND (outcome = ?2 OR EXISTS (SELECT 1 FROM changes WHERE run = runs.id AND origin != ?3))
            ORDER BY number";
        self.column(sql, (task, Outcome::Done as i32, Origin::Contested.name()))
    }
}
