//! What the user has allowed beyond one call.

use super::{Result, Tables};

impl Tables<'_> {
    pub fn grant_for_session(&self, session: &str, permission: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO session_grants VALUES (?, ?)", (session, permission))
    }

    pub fn session_grants(&self, session: &str) -> Result<Vec<String>> {
        self.column("SELECT permission FROM session_grants WHERE session = ?", [session])
    }

    pub fn grant_for_prefix(&self, project: &str, permission: &str, prefix: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO prefix_grants VALUES (?, ?, ?)", (project, permission, prefix))
    }

    /// Each permission with the command prefix that has it.
    pub fn prefix_grants(&self, project: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT permission, prefix FROM prefix_grants WHERE project = ?";
        self.all(sql, [project], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn add_found_address(&self, session: &str, address: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO found_addresses VALUES (?, ?)", (session, address))
    }

    pub fn has_found_address(&self, session: &str, address: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM found_addresses WHERE session = ? AND address = ?";
        self.exists(sql, (session, address))
    }

    pub fn trust(&self, project: &str, digest: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO trust VALUES (?, ?)", (project, digest))
    }

    pub fn is_trusted(&self, project: &str, digest: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM trust WHERE project = ? AND digest = ?";
        self.exists(sql, (project, digest))
    }

    pub fn revoke_trust(&self, project: &str) -> Result<()> {
        self.execute("DELETE FROM trust WHERE project = ?", [project])?;
        self.execute("DELETE FROM prefix_grants WHERE project = ?", [project])
    }
}
