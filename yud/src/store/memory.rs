//! Facts, recent runs and working states. An empty `project` is the scope of the global facts.

use prost::Message;
use rusqlite::Row;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Event, Fact, RecentRun, RunKind, RunResult, RunState, WorkingState};

use super::{Result, Tables, count, decode, now_ms};

const RECENT_CHARS: u32 = 500;
const RECENT_FILES: usize = 100;

impl Tables<'_> {
    pub fn set_fact(&self, project: &str, fact: &Fact) -> Result<()> {
        self.execute("DELETE FROM facts WHERE project = ? AND expires_ms <= ?", (project, now_ms()))?;
        let Fact { key, value, source, run, set_ms, expires_ms, global: _ } = fact;
        let row = (project, key, value, source, run, set_ms, expires_ms);
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    }

    pub fn delete_fact(&self, project: &str, key: &str) -> Result<()> {
        self.execute("DELETE FROM facts WHERE project = ? AND key = ?", (project, key))
    }

    pub fn fact(&self, project: &str, key: &str) -> Result<Option<Fact>> {
        let sql = "SELECT * FROM facts WHERE project = ? AND key = ? AND ifnull(expires_ms > ?, 1)";
        self.first(sql, (project, key, now_ms()), read_fact)
    }

    /// The project's facts and the global ones, from the key `from` on. Of two with one key, the project's is first.
    pub fn facts(&self, project: &str, from: &str, limit: u32) -> Result<Vec<Fact>> {
        let sql = "SELECT * FROM facts WHERE project IN (?, '') AND key >= ? AND ifnull(expires_ms > ?, 1)
                   ORDER BY key, project DESC LIMIT ?";
        self.all(sql, (project, from, now_ms(), limit), read_fact)
    }

    pub fn fact_count(&self, project: &str) -> Result<u64> {
        let sql = "SELECT count(*) AS facts FROM facts WHERE project = ? AND ifnull(expires_ms > ?, 1)";
        Ok(self.first(sql, (project, now_ms()), |row| count(row, "facts"))?.unwrap_or(0))
    }

    /// Newest first. They are read from the runs' own records, so they cost a run nothing and go with their session.
    pub fn recent_runs(&self, project: &str, limit: u32) -> Result<Vec<RecentRun>> {
        let sql = "SELECT id, outcome, started_ms,
                ifnull((SELECT substr(text, 1, ?5) FROM remarks
                        WHERE session = recent.session AND run = recent.id ORDER BY number), title) AS task,
                (SELECT body FROM events WHERE run = recent.id ORDER BY seq DESC) AS last_event
            FROM (SELECT runs.* FROM runs JOIN sessions ON sessions.id = session
                  WHERE workspace = ?1 AND kind = ?2 AND state = ?3 ORDER BY number DESC LIMIT ?4) AS recent
            ORDER BY number DESC";
        self.all(sql, (project, RunKind::Task as i32, RunState::Ended as i32, limit, RECENT_CHARS), |row| {
            let RunResult { files, summary, .. } = match decode::<Event>(row, "last_event")?.kind {
                Some(Kind::Result(result)) => result,
                _ => RunResult::default(),
            };
            Ok(RecentRun {
                run: row.get("id")?,
                task: row.get("task")?,
                outcome: row.get("outcome")?,
                file_count: files.len() as u32,
                files: files.into_iter().take(RECENT_FILES).collect(),
                summary: summary.chars().take(RECENT_CHARS as usize).collect(),
                started_ms: row.get("started_ms")?,
            })
        })
    }

    pub fn working_state(&self, session: &str) -> Result<WorkingState> {
        let sql = "SELECT state FROM working_states WHERE session = ?";
        Ok(self.first(sql, [session], |row| decode(row, "state"))?.unwrap_or_default())
    }

    pub fn set_working_state(&self, session: &str, state: &WorkingState) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO working_states VALUES (?, ?)";
        self.execute(sql, (session, state.encode_to_vec()))
    }
}

fn read_fact(row: &Row) -> Result<Fact> {
    Ok(Fact {
        key: row.get("key")?,
        value: row.get("value")?,
        source: row.get("source")?,
        run: row.get("run")?,
        global: row.get::<_, String>("project")?.is_empty(),
        set_ms: row.get("set_ms")?,
        expires_ms: row.get("expires_ms")?,
    })
}
