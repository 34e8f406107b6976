//! Runs and their events.

use prost::Message;
use rusqlite::Row;
use yu_proto::v1::{Event, Outcome, Run, RunState, Usage};

use super::{Result, Tables, count, decode, now_ms};

const TITLE_CHARS: usize = 120;

macro_rules! select_runs {
    ($rest:literal) => {
        concat!("SELECT runs.*, workspace FROM runs JOIN sessions ON sessions.id = session ", $rest)
    };
}

impl Tables<'_> {
    pub fn add_run(&self, id: &str, session: &str, task: &str) -> Result<()> {
        let title: String =
            task.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect();
        self.execute(
            "INSERT INTO runs (id, session, state, title, started_ms) VALUES (?, ?, ?, ?, ?)",
            (id, session, RunState::Running as i32, title, now_ms()),
        )?;
        Ok(())
    }

    pub fn end_run(&self, id: &str, outcome: Outcome) -> Result<()> {
        let ended = RunState::Ended as i32;
        self.execute("UPDATE runs SET state = ?, outcome = ? WHERE id = ?", (ended, outcome as i32, id))?;
        Ok(())
    }

    pub fn add_usage(&self, run: &str, usage: Usage) -> Result<()> {
        self.execute(
            "UPDATE runs SET hit = hit + ?, miss = miss + ?, output = output + ?, usd = usd + ? WHERE id = ?",
            (usage.hit.cast_signed(), usage.miss.cast_signed(), usage.output.cast_signed(), usage.usd, run),
        )?;
        Ok(())
    }

    /// The runs whose id starts with `prefix`; two are enough to call it ambiguous.
    pub fn runs_named(&self, prefix: &str) -> Result<Vec<Run>> {
        self.all(select_runs!("WHERE runs.id >= ?1 AND runs.id < ?1 || '~' LIMIT 2"), [prefix], read_run)
    }

    /// The runs that have not ended and the newest `ended` of those that have, oldest first.
    pub fn runs(&self, ended: u32) -> Result<Vec<Run>> {
        let sql = select_runs!(
            "WHERE number IN (SELECT number FROM runs WHERE state < ?1 OR state > ?1)
                OR number IN (SELECT number FROM runs WHERE state = ?1 ORDER BY number DESC LIMIT ?2)
             ORDER BY number"
        );
        self.all(sql, (RunState::Ended as i32, ended), read_run)
    }

    pub fn add_event(&self, event: &Event) -> Result<()> {
        let row = (&event.run, event.seq.cast_signed(), event.encode_to_vec());
        self.execute("INSERT INTO events (run, seq, body) VALUES (?, ?, ?)", row)?;
        Ok(())
    }

    pub fn events(&self, run: &str, after_seq: u64, limit: u32) -> Result<Vec<Event>> {
        let sql = "SELECT body FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?";
        self.all(sql, (run, i64::try_from(after_seq).unwrap_or(i64::MAX), limit), |row| decode(row, "body"))
    }

    pub fn last_seq(&self, run: &str) -> Result<u64> {
        let sql = "SELECT seq FROM events WHERE run = ? ORDER BY seq DESC LIMIT 1";
        Ok(self.first(sql, [run], |row| count(row, "seq"))?.unwrap_or(0))
    }
}

fn read_run(row: &Row) -> Result<Run> {
    Ok(Run {
        run: row.get("id")?,
        kind: row.get("kind")?,
        state: row.get("state")?,
        outcome: row.get("outcome")?,
        session: row.get("session")?,
        title: row.get("title")?,
        workspace: row.get("workspace")?,
        started_ms: row.get("started_ms")?,
        usage: Some(Usage {
            hit: count(row, "hit")?,
            miss: count(row, "miss")?,
            output: count(row, "output")?,
            usd: row.get("usd")?,
        }),
    })
}
