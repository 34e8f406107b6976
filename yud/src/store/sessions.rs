//! Sessions and their messages.

use super::{Result, Tables};

impl Tables<'_> {
    pub fn add_session(&self, id: &str, workspace: &str, tools: &str) -> Result<()> {
        self.execute("INSERT INTO sessions (id, workspace, tools) VALUES (?, ?, ?)", (id, workspace, tools))?;
        Ok(())
    }

    pub fn add_message(&self, session: &str, json: &str) -> Result<()> {
        self.execute("INSERT INTO messages (session, json) VALUES (?, ?)", (session, json))?;
        Ok(())
    }
}
