//! Shipments, and all that they need to go on after a crash.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use rusqlite::Row;
use serde::{Deserialize, Serialize};
use yu_proto::v1::{RunResult, Shipment, ShippedFile};

use super::{Result, StoreError, Tables, decode};

/// All that is stored of one shipment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Docket {
    pub shipment: Shipment,
    /// What the gate found of the work that was committed last.
    pub verdict: RunResult,
    pub progress: Progress,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// As the user gave it.
    pub repo_name: String,
    /// The commit that the present run builds on.
    pub tip: String,
    /// The commit or tree that its files started as.
    pub start: String,
    /// The base's commit, if the run is to merge that in, and the files that conflict.
    pub merging: Option<String>,
    pub conflicts: Vec<String>,
    /// The commit that is to be pushed, and the last one below it that the agent made itself.
    pub commit: String,
    pub agents_head: Option<String>,
    /// The pull request's text, exactly as it is scanned.
    pub description: String,
    /// The issue with its discussion, and the tasks of the runs before this one.
    pub history: Vec<String>,
    /// The obstacles that the user has allowed.
    pub allowed: BTreeSet<String>,
    /// The secrets that the last scan found in each file, by their ids.
    pub secrets: BTreeMap<String, Vec<String>>,
    /// What happened on the pull request and was dealt with, and what the present run deals with.
    pub handled: BTreeSet<String>,
    pub pending: BTreeSet<String>,
    /// The last reaction failed in a way that another may not.
    pub may_try_again: bool,
    /// The forge's host, if its token came from the client's environment and so is lost with the daemon.
    pub token_lent_for: Option<String>,
}

impl Tables<'_> {
    pub fn save_docket(&self, Docket { shipment, verdict, progress }: &Docket) -> Result<()> {
        let checkout = Some(&shipment.checkout).filter(|checkout| !checkout.is_empty());
        let progress = serde_json::to_string(progress).map_err(damaged)?;
        let (body, is_final) = (shipment.encode_to_vec(), shipment.state().is_final());
        self.execute(
            "INSERT INTO shipments (session, is_final, checkout, body, verdict, progress) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT (session) DO UPDATE SET is_final = ?2, checkout = ?3, body = ?4, verdict = ?5, progress = ?6",
            (&shipment.session, is_final, checkout, body, verdict.encode_to_vec(), progress),
        )?;
        if is_final || !shipment.pushed.is_empty() {
            self.execute("DELETE FROM shipped_files WHERE session = ?", [&shipment.session])?;
        }
        Ok(())
    }

    pub fn docket(&self, session: &str) -> Result<Option<Docket>> {
        self.first("SELECT * FROM shipments WHERE session = ?", [session], read_docket)
    }

    /// Those that are in no final state, oldest first.
    pub fn shipments_under_way(&self) -> Result<Vec<Shipment>> {
        self.all("SELECT body FROM shipments WHERE NOT is_final ORDER BY number", [], |row| {
            decode(row, "body")
        })
    }

    /// The newest shipments whose numbers are below `before`, with those numbers.
    pub fn shipments(&self, with_final: bool, before: i64, limit: u32) -> Result<Vec<(i64, Shipment)>> {
        let sql = "SELECT number, body FROM shipments WHERE (? OR NOT is_final) AND number < ? ORDER BY number DESC LIMIT ?";
        self.all(sql, (with_final, before, limit), |row| Ok((row.get("number")?, decode(row, "body")?)))
    }

    pub fn is_checkout_taken(&self, folder: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM shipments WHERE checkout = ?", [folder])
    }

    pub fn add_shipped_file(&self, session: &str, file: &ShippedFile) -> Result<()> {
        self.execute("INSERT INTO shipped_files VALUES (?, ?, ?)", (session, &file.path, &file.content))
    }

    pub fn shipped_files(&self, session: &str) -> Result<Vec<ShippedFile>> {
        self.all("SELECT * FROM shipped_files WHERE session = ? ORDER BY path", [session], |row| {
            Ok(ShippedFile { path: row.get("path")?, content: row.get("content")? })
        })
    }
}

fn read_docket(row: &Row) -> Result<Docket> {
    let progress = serde_json::from_str(&row.get::<_, String>("progress")?).map_err(damaged)?;
    Ok(Docket { shipment: decode(row, "body")?, verdict: decode(row, "verdict")?, progress })
}

fn damaged(error: serde_json::Error) -> StoreError {
    StoreError::Damaged(error.to_string())
}
