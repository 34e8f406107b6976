//! The stored prefixes, and the last request that used each.

use rusqlite::Row;
use yu_proto::v1::{Pool, Usage};

use super::{LastUse, Result, Tables, count, now_ms};

/// A rough rate for English and code.
pub const BYTES_PER_TOKEN: u64 = 4;

/// What the API's cache is keyed by besides the text, and when it was last used.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LastRequest {
    pub model: String,
    pub effort: String,
    pub time_ms: i64,
    pub tokens: u64,
}

pub struct StoredPool {
    pub id: String,
    /// JSON arrays.
    pub tools: String,
    pub messages: String,
}

impl Tables<'_> {
    pub fn add_pool(&self, pool: &StoredPool, workspace: &str) -> Result<()> {
        let sql =
            "INSERT OR IGNORE INTO pools (id, workspace, created_ms, tools, messages) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, (&pool.id, workspace, now_ms(), &pool.tools, &pool.messages))?;
        Ok(())
    }

    pub fn pool(&self, id: &str) -> Result<Option<StoredPool>> {
        self.first("SELECT tools, messages FROM pools WHERE id = ?", [id], |row| {
            Ok(StoredPool { id: id.into(), tools: row.get(0)?, messages: row.get(1)? })
        })
    }

    pub fn use_pool(&self, id: &str, request: &LastRequest, usage: Usage) -> Result<()> {
        let sql = "UPDATE pools SET used_ms = ?, model = ?, effort = ?, hit = hit + ?, miss = miss + ? WHERE id = ?";
        let (hit, miss) = (usage.hit.cast_signed(), usage.miss.cast_signed());
        self.execute(sql, (request.time_ms, &request.model, &request.effort, hit, miss, id))?;
        Ok(())
    }

    /// The last request that used this pool, or else another pool of its workspace, with the id of the pool it used.
    pub fn last_use_near(&self, id: &str) -> Result<Option<(String, LastRequest)>> {
        let sql = "SELECT id, used_ms, model, effort, (octet_length(tools) + octet_length(messages)) / ?2 AS tokens FROM pools
                   WHERE workspace = (SELECT workspace FROM pools WHERE id = ?1) AND used_ms > 0
                   ORDER BY id = ?1 DESC, used_ms DESC";
        self.first(sql, (id, BYTES_PER_TOKEN.cast_signed()), |row| Ok((row.get("id")?, last_request(row)?)))
    }

    /// One for each project: the revision that was used last, with the sums of them all.
    pub fn pools(&self, after: Option<LastUse>, limit: u32) -> Result<Vec<Pool>> {
        let sql = "SELECT id, workspace, used_ms, sums.*, (octet_length(tools) + octet_length(messages)) / ?1 AS tokens
                   FROM (SELECT workspace AS project, min(created_ms) AS created_ms, sum(hit) AS hit, sum(miss) AS miss,
                                sum((SELECT count(*) FROM sessions WHERE pool = pools.id)) AS sessions
                         FROM pools GROUP BY workspace) AS sums
                   JOIN pools ON id = (SELECT id FROM pools WHERE workspace = project ORDER BY used_ms DESC, id DESC)
                   WHERE ?2 IS NULL OR (used_ms, id) < (?2, ?3) ORDER BY used_ms DESC, id DESC LIMIT ?4";
        let (used_ms, id) = after.unzip();
        self.all(sql, (BYTES_PER_TOKEN.cast_signed(), used_ms, id, limit), |row| {
            let (hit, miss) = (count(row, "hit")?, count(row, "miss")?);
            Ok(Pool {
                pool: row.get("id")?,
                workspace: row.get("workspace")?,
                tokens: count(row, "tokens")?,
                created_ms: row.get("created_ms")?,
                used_ms: row.get("used_ms")?,
                sessions: row.get("sessions")?,
                hit,
                miss,
                hit_rate: hit as f64 / (hit + miss).max(1) as f64,
            })
        })
    }
}

pub(super) fn last_request(row: &Row) -> Result<LastRequest> {
    let (model, effort, time_ms) = (row.get("model")?, row.get("effort")?, row.get("used_ms")?);
    Ok(LastRequest { model, effort, time_ms, tokens: count(row, "tokens")? })
}
