//! Routing decisions, and the sessions of sub-agents.

use super::{Result, Tables, now_ms};

impl Tables<'_> {
    pub fn route(&self, task_digest: &[u8]) -> Result<Option<String>> {
        self.value("SELECT agent FROM routes WHERE task = ?", [task_digest])
    }

    pub fn set_route(&self, task_digest: &[u8], agent: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO routes VALUES (?, ?)", (task_digest, agent))
    }

    /// It holds only the sub-agent's own messages: those before them are its parent's.
    pub fn add_child_session(&self, id: &str, parent: &str, run: &str) -> Result<()> {
        let sql = "INSERT INTO sessions (id, run, used_ms, workspace, pool, instructions)
                   SELECT ?, ?, ?, workspace, pool, instructions FROM sessions WHERE id = ?";
        self.execute(sql, (id, run, now_ms(), parent))
    }

    pub fn child_sessions(&self, run: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE run IN (SELECT id FROM runs WHERE id = ?1 OR part_of = ?1)";
        self.column(sql, [run])
    }

    pub fn add_child_answer(&self, parent: &str, arguments: &str, answer: &str) -> Result<()> {
        self.execute("INSERT INTO child_answers VALUES (?, ?, ?)", (parent, arguments, answer))
    }

    pub fn child_answer(&self, parent: &str, arguments: &str) -> Result<Option<String>> {
        let sql = "SELECT answer FROM child_answers WHERE session = ? AND arguments = ?";
        self.value(sql, (parent, arguments))
    }

    pub fn clear_child_answers(&self, parent: &str) -> Result<()> {
        self.execute("DELETE FROM child_answers WHERE session = ?", [parent])
    }

    pub fn child_count(&self, run: &str) -> Result<u32> {
        Ok(self.value("SELECT count(*) FROM sessions WHERE run = ?", [run])?.unwrap_or(0))
    }
}
