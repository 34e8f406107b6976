//! Sessions as a whole: finding, copying and deleting them.

use rusqlite::Row;
use yu_proto::v1::Session;

use super::runs::usage;
use super::{LastUse, Result, Tables, count, now_ms};

const SNIPPET_BEFORE: u32 = 40;
const SNIPPET_CHARS: u32 = 160;

/// Describes the sessions that `$chosen` selects. They are chosen first, so that only their runs are summed.
macro_rules! describe_sessions {
    ($chosen:expr) => {
        concat!(
            "SELECT chosen.*, count(runs.id) AS runs, total(usd) AS usd,
                    ifnull(sum(hit), 0) AS hit, ifnull(sum(miss), 0) AS miss, ifnull(sum(output), 0) AS output,
                    (SELECT id FROM runs WHERE session = chosen.id ORDER BY number DESC) AS last_run
             FROM (SELECT id, workspace, title, used_ms, model, effort, tokens FROM sessions WHERE ",
            $chosen,
            ") AS chosen LEFT JOIN runs ON session = chosen.id GROUP BY chosen.id ORDER BY used_ms DESC, chosen.id DESC"
        )
    };
}

impl Tables<'_> {
    pub fn add_session(&self, id: &str, workspace: &str) -> Result<()> {
        self.execute(
            "INSERT INTO sessions (id, workspace, used_ms) VALUES (?, ?, ?)",
            (id, workspace, now_ms()),
        )
    }

    /// The sessions whose id starts with `prefix`; two are enough to call it ambiguous.
    pub fn sessions_named(&self, prefix: &str) -> Result<Vec<Session>> {
        self.all(
            describe_sessions!("id >= ?1 AND id < ?1 || '~' AND run IS NULL LIMIT 2"),
            [prefix],
            read_session,
        )
    }

    /// The sessions that were given a task and in which each of `words` was said, the most recently used first.
    /// Those of a team's members are left out, so that `--continue` never takes one.
    pub fn sessions(
        &self,
        workspace: Option<&str>,
        words: &[String],
        after: Option<LastUse>,
        limit: u32,
    ) -> Result<Vec<Session>> {
        let sql = describe_sessions!(
            "title != '' AND id NOT IN (SELECT session FROM members) AND (?1 IS NULL OR workspace = ?1) AND NOT EXISTS (
                 SELECT 1 FROM json_each(?2) AS word WHERE NOT EXISTS (
                     SELECT 1 FROM remarks WHERE session = sessions.id AND instr(lower(text), lower(word.value))))
               AND (?4 IS NULL OR (used_ms, id) < (?4, ?5))
             ORDER BY used_ms DESC, id DESC LIMIT ?3"
        );
        let (used_ms, id) = after.unzip();
        let mut sessions = self.all(
            sql,
            (workspace, serde_json::json!(words).to_string(), limit, used_ms, id),
            read_session,
        )?;
        if let Some(word) = words.first() {
            for session in &mut sessions {
                session.snippet = self.snippet(&session.session, word)?.unwrap_or_default();
            }
        }
        Ok(sessions)
    }

    fn snippet(&self, session: &str, word: &str) -> Result<Option<String>> {
        let sql = "SELECT substr(text, max(1, place - ?3), ?4)
                   FROM (SELECT text, instr(lower(text), lower(?2)) AS place FROM remarks WHERE session = ?1) WHERE place";
        self.value(sql, (session, word, SNIPPET_BEFORE, SNIPPET_CHARS))
    }

    /// Copies the conversation, and none of the runs or approvals.
    pub fn fork_session(&self, from: &str, to: &str) -> Result<()> {
        let session = "INSERT INTO sessions (id, used_ms, workspace, title, pool, epoch, instructions, seen, model, effort, tokens)
                       SELECT ?2, ?3, workspace, title, pool, epoch, instructions, seen, model, effort, tokens
                       FROM sessions WHERE id = ?1";
        self.execute(session, (from, to, now_ms()))?;
        for (table, columns) in
            [("messages", "epoch, json"), ("remarks", "run, role, text"), ("failures", "command, output")]
        {
            let sql = format!(
                "INSERT INTO {table} (session, {columns}) SELECT ?2, {columns} FROM {table} WHERE session = ?1 ORDER BY number"
            );
            self.execute(&sql, (from, to))?;
        }
        self.execute(
            "INSERT INTO found_addresses SELECT ?2, address FROM found_addresses WHERE session = ?1",
            (from, to),
        )?;
        self.set_working_state(to, &self.working_state(from)?)
    }

    /// The lines of files that it may have brought into a pool go too, unless another session starts with them.
    pub fn delete_session(&self, id: &str) -> Result<()> {
        let workspace = self.thread(id)?.workspace;
        self.drop_files_pooled_for(id, &workspace)?;
        self.execute("DELETE FROM sessions WHERE id = ?", [id])?;
        let sql = "DELETE FROM pools WHERE workspace = ? AND NOT EXISTS (SELECT 1 FROM sessions WHERE pool = pools.id)";
        self.execute(sql, [workspace])
    }
}

fn read_session(row: &Row) -> Result<Session> {
    Ok(Session {
        session: row.get("id")?,
        workspace: row.get("workspace")?,
        title: row.get("title")?,
        model: row.get("model")?,
        effort: row.get("effort")?,
        used_ms: row.get("used_ms")?,
        runs: row.get("runs")?,
        usage: Some(usage(row)?),
        last_run: row.get::<_, Option<_>>("last_run")?.unwrap_or_default(),
        context_tokens: count(row, "tokens")?,
        snippet: String::new(),
    })
}
