//! What recent tasks have read, and the lines that were pooled because of it.

use std::ops::RangeInclusive;

use rusqlite::Row;

use super::{Result, Tables, count, now_ms};

const REMEMBERED_TASKS: u32 = 20;
/// As long as the API keeps a prefix. A pool that is used less often is missed each time.
const REMEMBERED_MS: i64 = 72 * 60 * 60 * 1000;
/// A task that reads more is long, and what it reads late is not worth carrying from its start.
const READINGS_OF_A_TASK: u32 = 100;

pub struct PastTask {
    pub focus: Option<String>,
    pub steps: u32,
    pub readings: Vec<LinesRead>,
    pub pooled: Vec<LinesPooled>,
    /// The API had dropped its pool from the cache.
    pub found_expired: bool,
}

/// What hints at a task's focus.
pub struct Cue {
    pub title: String,
    /// The time between the project's previous task and this one.
    pub pause_ms: RangeInclusive<i64>,
}

pub struct LinesRead {
    /// As the model was shown it.
    pub name: String,
    pub span: RangeInclusive<u64>,
    pub step: u32,
}

/// Lines that a task started with.
pub struct LinesPooled {
    pub name: String,
    pub span: RangeInclusive<u64>,
    /// How many times it paid for them as a miss.
    pub misses: f64,
}

impl Tables<'_> {
    /// Adds the session to its project's tasks of this variant, and returns the earlier ones, oldest first.
    pub fn join_pool(&self, session: &str, variant: &str) -> Result<Vec<PastTask>> {
        let workspace = self.thread(session)?.workspace;
        let sql = "DELETE FROM pool_tasks WHERE workspace = ?1 AND variant = ?2 AND (joined_ms < ?3 OR session = ?5 OR number <= (
                       SELECT number FROM pool_tasks WHERE workspace = ?1 AND variant = ?2 ORDER BY number DESC LIMIT 1 OFFSET ?4))";
        self.execute(sql, (&workspace, variant, now_ms() - REMEMBERED_MS, REMEMBERED_TASKS, session))?;
        let sql = "SELECT number, focus, found_expired, (SELECT sum(steps) FROM runs WHERE session = pool_tasks.session) AS steps
                   FROM pool_tasks WHERE workspace = ? AND variant = ? AND steps > 0 ORDER BY number";
        let tasks = self.all(sql, (&workspace, variant), |row| self.past_task(row))?;
        let sql = "INSERT OR REPLACE INTO pool_tasks (session, workspace, variant, joined_ms, since_ms)
                   SELECT ?1, ?2, ?3, ?4, coalesce(max(used_ms), 0) FROM sessions
                   WHERE id IN (SELECT session FROM pool_tasks WHERE workspace = ?2)";
        self.execute(sql, (session, &workspace, variant, now_ms())).map(|()| tasks)
    }

    /// `None` once the task has a focus, and for a session that has joined no pool.
    pub fn cue(&self, session: &str) -> Result<Option<Cue>> {
        let sql = "SELECT title, since_ms, joined_ms FROM pool_tasks JOIN sessions ON id = session
                   WHERE session = ? AND focus IS NULL";
        self.first(sql, [session], |row| Ok(Cue { title: row.get(0)?, pause_ms: row.get(1)?..=row.get(2)? }))
    }

    pub fn set_focus(&self, session: &str, name: &str) -> Result<()> {
        self.execute("UPDATE pool_tasks SET focus = ? WHERE session = ?", [name, session])
    }

    pub fn add_lines_read(&self, session: &str, LinesRead { name, span, step }: &LinesRead) -> Result<()> {
        let sql = "INSERT INTO readings SELECT number, ?2, ?3, ?4, ?5 FROM pool_tasks
                   WHERE session = ?1 AND (SELECT count(*) FROM readings WHERE task = number) < ?6";
        self.execute(
            sql,
            (session, name, span.start().cast_signed(), span.end().cast_signed(), step, READINGS_OF_A_TASK),
        )
    }

    /// Does nothing if the session has read lines of that file.
    pub fn count_pooled_lines_as_read(&self, session: &str, name: &str, step: u32) -> Result<()> {
        let sql = "INSERT INTO readings SELECT task, name, first, last, ?3 FROM pooled_lines JOIN pool_tasks ON number = task
                   WHERE session = ?1 AND name = ?2
                     AND NOT EXISTS (SELECT 1 FROM readings WHERE task = number AND name = ?2)";
        self.execute(sql, (session, name, step))
    }

    pub fn add_lines_pooled(
        &self,
        session: &str,
        LinesPooled { name, span, misses }: &LinesPooled,
    ) -> Result<()> {
        let sql = "INSERT INTO pooled_lines SELECT number, ?2, ?3, ?4, ?5 FROM pool_tasks WHERE session = ?1";
        self.execute(sql, (session, name, span.start().cast_signed(), span.end().cast_signed(), misses))
    }

    /// Notes that a session's first request missed a pool that was in use. A pool's second use does not count, since Pro
    /// has not stored it by then.
    pub fn found_pool_expired(&self, session: &str, pool: &str) -> Result<()> {
        let sql = "UPDATE pool_tasks SET found_expired = 1
                   WHERE session = ?1 AND (SELECT count(*) FROM sessions WHERE pool = ?2) > 2";
        self.execute(sql, [session, pool])
    }

    /// The part of the session's pool that is for tasks with this focus, or with an empty one for all.
    pub fn pooled_files(&self, session: &str, focus: &str) -> Result<Option<String>> {
        let sql = "SELECT excerpts FROM pooled_files JOIN pool_tasks USING (workspace, variant)
                   WHERE session = ? AND pooled_files.focus = ?";
        self.value(sql, (session, focus))
    }

    /// The size of all the parts for a focus.
    pub fn focused_bytes(&self, session: &str) -> Result<u32> {
        let sql = "SELECT coalesce(sum(octet_length(excerpts)), 0) FROM pooled_files JOIN pool_tasks USING (workspace, variant)
                   WHERE session = ? AND pooled_files.focus != ''";
        Ok(self.value(sql, [session])?.unwrap_or(0))
    }

    /// The parts for a focus follow the one for all, so they lose their cache, and go, when that changes.
    pub fn set_pooled_files(&self, session: &str, focus: &str, excerpts: &str) -> Result<()> {
        let sql = "DELETE FROM pooled_files WHERE ?2 IN ('', focus)
                   AND (workspace, variant) = (SELECT workspace, variant FROM pool_tasks WHERE session = ?1)";
        self.execute(sql, (session, focus))?;
        let sql =
            "INSERT INTO pooled_files SELECT workspace, variant, ?2, ?3 FROM pool_tasks WHERE session = ?1";
        self.execute(sql, (session, focus, excerpts))
    }

    /// Forgets the tasks that are too old to learn from, their pooled files, and the pools that no session starts with.
    pub fn prune_pools(&self, now_ms: i64) -> Result<()> {
        self.execute("DELETE FROM pool_tasks WHERE joined_ms < ?", [now_ms - REMEMBERED_MS])?;
        let sql = "DELETE FROM pooled_files AS part WHERE NOT EXISTS (SELECT 1 FROM pool_tasks
                   WHERE (workspace, variant) = (part.workspace, part.variant) AND part.focus IN ('', focus))";
        self.execute(sql, [])?;
        let sql = "DELETE FROM pools WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE pool = pools.id)";
        self.execute(sql, [])
    }

    /// Drops the parts that may owe lines to the session: those with a file that it has read, or that no other task has.
    pub(super) fn drop_files_pooled_for(&self, session: &str, workspace: &str) -> Result<()> {
        let sql = "DELETE FROM pooled_files AS part WHERE workspace = ?2 AND EXISTS (
                       SELECT 1 FROM json_each(excerpts) AS excerpt WHERE (
                           SELECT coalesce(max(session = ?1), true) FROM readings JOIN pool_tasks ON number = task
                           WHERE (workspace, variant) = (part.workspace, part.variant)
                             AND substr(excerpt.value, 2, length(name) + 2) = name || ': '))";
        self.execute(sql, [session, workspace])
    }

    fn past_task(&self, task: &Row) -> Result<PastTask> {
        let number: i64 = task.get("number")?;
        let span = |row: &Row| Result::Ok(count(row, "first")?..=count(row, "last")?);
        Ok(PastTask {
            focus: task.get("focus")?,
            steps: task.get("steps")?,
            readings: self.all("SELECT * FROM readings WHERE task = ? ORDER BY rowid", [number], |row| {
                Ok(LinesRead { name: row.get("name")?, span: span(row)?, step: row.get("step")? })
            })?,
            pooled: self.all("SELECT * FROM pooled_lines WHERE task = ?", [number], |row| {
                Ok(LinesPooled { name: row.get("name")?, span: span(row)?, misses: row.get("misses")? })
            })?,
            found_expired: task.get("found_expired")?,
        })
    }
}
