//! The pictures that came with a task.

use super::{Result, Tables};

impl Tables<'_> {
    pub fn add_picture(&self, run: &str, bytes: &[u8]) -> Result<()> {
        self.execute("INSERT INTO pictures (run, bytes) VALUES (?, ?)", (run, bytes)).map(drop)
    }

    pub fn pictures(&self, run: &str) -> Result<Vec<Vec<u8>>> {
        self.all("SELECT bytes FROM pictures WHERE run = ? ORDER BY number", [run], |row| Ok(row.get(0)?))
    }

    /// Only for a message that the API has refused.
    pub fn replace_message(&self, session: &str, old: &str, new: &str) -> Result<()> {
        self.execute("UPDATE messages SET json = ? WHERE session = ? AND json = ?", (new, session, old))
            .map(drop)
    }
}
