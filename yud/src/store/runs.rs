//! Runs and their events.

use prost::Message;
use rusqlite::Row;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Event, Outcome, Run, RunKind, RunResult, RunState, StopReason, Usage};

use super::{Result, Tables, count, decode, now_ms};

const TITLE_CHARS: usize = 120;

macro_rules! select_runs {
    ($rest:literal) => {
        concat!("SELECT runs.*, workspace FROM runs JOIN sessions ON sessions.id = session ", $rest)
    };
}

impl Tables<'_> {
    pub fn add_run(&self, id: &str, session: &str, kind: RunKind, task: &str) -> Result<()> {
        let title: String =
            task.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect();
        self.execute(
            "INSERT INTO runs (id, session, kind, state, title, started_ms) VALUES (?, ?, ?, ?, ?, ?)",
            (id, session, kind as i32, RunState::Running as i32, &title, now_ms()),
        )?;
        let sql = "UPDATE sessions SET title = iif(title = '', ?, title), used_ms = ? WHERE id = ? AND ?";
        self.execute(sql, (title, now_ms(), session, kind == RunKind::Task))
    }

    pub fn set_run_state(&self, id: &str, state: RunState, outcome: Outcome) -> Result<()> {
        let sql = "UPDATE runs SET state = ?, outcome = ?, reason = 0 WHERE id = ?";
        self.execute(sql, (state as i32, outcome as i32, id))
    }

    /// A task that only circumstances have stopped is parked, and so stays in view.
    pub fn end_run(&self, id: &str, outcome: Outcome, reason: StopReason) -> Result<()> {
        let may_park = matches!(reason, StopReason::Interrupted | StopReason::Outage);
        let sql =
            "UPDATE runs SET state = iif(?1 AND kind = ?2, ?3, ?4), outcome = ?5, reason = ?6 WHERE id = ?7";
        let (task, parked, ended) = (RunKind::Task as i32, RunState::Parked as i32, RunState::Ended as i32);
        self.execute(sql, (may_park, task, parked, ended, outcome as i32, reason as i32, id))
    }

    /// The session's runs from `run` on, oldest first.
    pub fn runs_from(&self, session: &str, run: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM runs WHERE session = ? AND number >= (SELECT number FROM runs WHERE id = ?) ORDER BY number";
        self.column(sql, (session, run))
    }

    pub fn add_usage(&self, run: &str, usage: Usage) -> Result<()> {
        self.execute(
            "UPDATE runs SET hit = hit + ?, miss = miss + ?, output = output + ?, usd = usd + ? WHERE id = ?",
            (usage.hit.cast_signed(), usage.miss.cast_signed(), usage.output.cast_signed(), usage.usd, run),
        )
    }

    /// The runs whose id starts with `prefix`; two are enough to call it ambiguous.
    pub fn runs_named(&self, prefix: &str) -> Result<Vec<Run>> {
        self.all(select_runs!("WHERE runs.id >= ?1 AND runs.id < ?1 || '~' LIMIT 2"), [prefix], read_run)
    }

    /// The runs that have not ended and the newest `ended` of those that have, oldest first.
    pub fn runs(&self, ended: u32) -> Result<Vec<Run>> {
        Ok(self.runs_after(ended, None, u32::MAX)?.into_iter().map(|(_, run)| run).collect())
    }

    /// Some of `runs`, each with its number.
    pub fn runs_after(&self, ended: u32, number: Option<i64>, limit: u32) -> Result<Vec<(i64, Run)>> {
        let sql = select_runs!(
            "WHERE +number > ?3 AND (number IN (SELECT number FROM runs WHERE state < ?1 OR state > ?1)
                OR number IN (SELECT number FROM runs WHERE state = ?1 AND part_of IS NULL ORDER BY number DESC LIMIT ?2))
             ORDER BY number LIMIT ?4"
        );
        let read = |row: &Row| Ok((row.get("number")?, read_run(row)?));
        self.all(sql, (RunState::Ended as i32, ended, number.unwrap_or(0), limit), read)
    }

    pub fn add_event(&self, event: &Event) -> Result<()> {
        let row = (&event.run, event.seq.cast_signed(), event.encode_to_vec());
        self.execute("INSERT INTO events (run, seq, body) VALUES (?, ?, ?)", row)
    }

    pub fn events(&self, run: &str, after_seq: u64, limit: u32) -> Result<Vec<Event>> {
        let sql = "SELECT body FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?";
        self.all(sql, (run, i64::try_from(after_seq).unwrap_or(i64::MAX), limit), |row| decode(row, "body"))
    }

    /// The result that the run's log ends with, unless the run has gone on since.
    pub fn result(&self, run: &str) -> Result<Option<RunResult>> {
        let last = self.events(run, self.last_seq(run)?.saturating_sub(1), 1)?.pop();
        Ok(match last.and_then(|event| event.kind) {
            Some(Kind::Result(result)) => Some(result),
            _ => None,
        })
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
        steps: row.get("steps")?,
        usage: Some(usage(row)?),
    })
}

pub(super) fn usage(row: &Row) -> Result<Usage> {
    Ok(Usage {
        hit: count(row, "hit")?,
        miss: count(row, "miss")?,
        output: count(row, "output")?,
        usd: row.get("usd")?,
    })
}
