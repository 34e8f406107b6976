//! The pictures that came with a task.

use super::{Result, Tables};

impl Tables<'_> {
    pub fn add_picture(&self, run: &str, bytes: &[u8]) -> Result<()> {
        self.execute("INSERT INTO pictures (run, bytes) VALUES (?, ?)", (run, bytes))
    }

    /// A member's are those of its team run.
    pub fn pictures(&self, run: &str) -> Result<Vec<Vec<u8>>> {
        let sql =
            "SELECT bytes FROM pictures WHERE run = (SELECT coalesce(part_of, id) FROM runs WHERE id = ?)
                   ORDER BY number";
        self.column(sql, [run])
    }

    /// Only for a message that the API has refused.
    pub fn replace_message(&self, session: &str, old: &str, new: &str) -> Result<()> {
        self.execute("UPDATE messages SET json = ? WHERE session = ? AND json = ?", (new, session, old))
    }
}
