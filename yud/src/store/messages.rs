//! What a conversation consists of, and what its agent needs in order to go on with it.

use yu_proto::v1::Remark;

use super::pools::{LastRequest, last_request};
use super::{Result, StoreError, Tables};

/// How many failed commands a session remembers.
const OPEN_FAILURES: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    User,
    Assistant,
    /// Another member of a team, or its board.
    Teammate,
}

impl Speaker {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Teammate => "teammate",
        }
    }
}

/// Where a session stands.
pub struct Thread {
    pub workspace: String,
    pub pool: Option<String>,
    pub instructions: String,
    pub seen: String,
    pub last: LastRequest,
}

impl Tables<'_> {
    pub fn thread(&self, session: &str) -> Result<Thread> {
        let thread = self.first("SELECT * FROM sessions WHERE id = ?", [session], |row| {
            Ok(Thread {
                workspace: row.get("workspace")?,
                pool: row.get("pool")?,
                instructions: row.get("instructions")?,
                seen: row.get("seen")?,
                last: last_request(row)?,
            })
        })?;
        thread.ok_or_else(|| StoreError::Damaged(format!("session {session} is missing")))
    }

    /// Starts the conversation afresh from a pool. Earlier messages stay stored, and are no longer sent.
    pub fn begin_epoch(&self, session: &str, pool: &str) -> Result<()> {
        let sql = "UPDATE sessions SET epoch = epoch + 1, pool = ?, seen = '{}', tokens = 0 WHERE id = ?";
        self.execute(sql, (pool, session))
    }

    pub fn set_instructions(&self, session: &str, digest: &str) -> Result<()> {
        self.execute("UPDATE sessions SET instructions = ? WHERE id = ?", (digest, session))
    }

    pub fn set_seen(&self, session: &str, json: &str) -> Result<()> {
        self.execute("UPDATE sessions SET seen = ?1 WHERE id = ?2 AND seen != ?1", (json, session))
    }

    pub fn set_last_request(&self, session: &str, last: &LastRequest) -> Result<()> {
        let sql = "UPDATE sessions SET used_ms = ?, model = ?, effort = ?, tokens = ? WHERE id = ?";
        self.execute(sql, (last.time_ms, &last.model, &last.effort, last.tokens.cast_signed(), session))
    }

    pub fn add_message(&self, session: &str, json: &str) -> Result<()> {
        let sql =
            "INSERT INTO messages (session, epoch, json) SELECT id, epoch, ? FROM sessions WHERE id = ?";
        self.execute(sql, (json, session))
    }

    /// The messages of the present epoch.
    pub fn messages(&self, session: &str) -> Result<Vec<String>> {
        let sql = "SELECT json FROM messages WHERE session = ?1 AND epoch = (SELECT epoch FROM sessions WHERE id = ?1)
                   ORDER BY number";
        self.column(sql, [session])
    }

    /// The next message of any epoch, with its number.
    pub fn message_after(&self, session: &str, number: i64) -> Result<Option<(i64, String)>> {
        let sql = "SELECT number, json FROM messages
                   WHERE number = (SELECT min(number) FROM messages WHERE session = ? AND number > ?)";
        self.first(sql, (session, number), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The message before this number, of any epoch, with its own.
    pub fn message_before(&self, session: &str, number: i64) -> Result<Option<(i64, String)>> {
        let sql = "SELECT number, json FROM messages
                   WHERE number = (SELECT max(number) FROM messages WHERE session = ? AND number < ?)";
        self.first(sql, (session, number), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn add_remark(&self, session: &str, run: &str, speaker: Speaker, text: &str) -> Result<()> {
        let sql = "INSERT INTO remarks (session, run, role, text) SELECT ?1, ?2, ?3, ?4 WHERE trim(?4) != ''";
        self.execute(sql, (session, run, speaker.name(), text))
    }

    pub fn remarks(&self, session: &str) -> Result<Vec<Remark>> {
        self.all("SELECT run, role, text FROM remarks WHERE session = ? ORDER BY number", [session], |row| {
            Ok(Remark { run: row.get(0)?, role: row.get(1)?, text: row.get(2)? })
        })
    }

    /// Notes how a command ended: with the output of its failure, or `None` if it passed.
    pub fn set_failure(&self, session: &str, command: &str, output: Option<&str>) -> Result<()> {
        self.execute("DELETE FROM failures WHERE session = ? AND command = ?", (session, command))?;
        if let Some(output) = output {
            self.execute(
                "INSERT INTO failures (session, command, output) VALUES (?, ?, ?)",
                (session, command, output),
            )?;
            let sql = "DELETE FROM failures WHERE number IN
                       (SELECT number FROM failures WHERE session = ? ORDER BY number DESC LIMIT -1 OFFSET ?)";
            self.execute(sql, (session, OPEN_FAILURES))?;
        }
        Ok(())
    }

    /// Each command with its output, oldest first.
    pub fn failures(&self, session: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT command, output FROM failures WHERE session = ? ORDER BY number";
        self.all(sql, [session], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Each member of a team run is to hear it.
    pub fn add_steering(&self, run: &str, text: &str) -> Result<()> {
        self.execute(
            "INSERT INTO steering (run, text) SELECT id, ?2 FROM runs WHERE id = ?1 OR part_of = ?1",
            (run, text),
        )
    }

    /// The oldest words that the run's model has not been given, with their number.
    pub fn steering(&self, run: &str) -> Result<Option<(i64, String)>> {
        let sql = "SELECT number, text FROM steering WHERE run = ? ORDER BY number LIMIT 1";
        self.first(sql, [run], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn all_steering(&self, run: &str) -> Result<Vec<(i64, String)>> {
        self.all("SELECT number, text FROM steering WHERE run = ? ORDER BY number", [run], |row| {
            Ok(row.try_into()?)
        })
    }

    pub fn remove_steering(&self, number: i64) -> Result<()> {
        self.execute("DELETE FROM steering WHERE number = ?", [number])
    }
}
