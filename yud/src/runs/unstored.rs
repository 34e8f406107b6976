//! Runs whose result the database refused, as it does on a full disk.

use std::collections::HashMap;

use parking_lot::Mutex;
use yu_proto::v1::RunResult;

use super::drive;
use crate::events::{Log, Stop};
use crate::store::{self, Store, StoreError};

/// Each is ended, as failed, when it is next asked about. Until that works, whoever asks gets the cause.
#[derive(Default)]
pub struct Unstored(Mutex<HashMap<String, Stop>>);

impl Unstored {
    pub fn add(&self, run: &str, error: StoreError) {
        tracing::error!(%error, run, "cannot store a run's result");
        self.0.lock().insert(run.into(), error.into());
    }

    pub fn conclude(&self, store: &Store, is_wanted: impl Fn(&str) -> bool) -> store::Result<()> {
        let mut runs = self.0.lock();
        while let Some((run, stop)) = runs.iter().find(|(run, _)| is_wanted(run)) {
            let log = Log::open(store.clone(), run.clone())?;
            drive::conclude(&log, Err(stop.clone()), RunResult::default())?;
            runs.remove(log.run());
        }
        Ok(())
    }
}
