//! Picking up after a daemon that was stopped or killed.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use yu_proto::Problem;
use yu_proto::v1::{Outcome, ResumeRequest, RunKind, RunResult, RunState, StopReason};

use super::drive::conclude;
use super::{Runs, Services};
use crate::events::{Log, Stop};
use crate::workspace::Workspace;
use crate::{exec, store};

impl Services {
    /// Records what the interrupted calls had changed, and parks the runs that were active.
    ///
    /// A parked task gets no result yet: a client that was attached will resume it in a moment.
    pub(super) async fn recover(&self) -> store::Result<()> {
        for turn in self.store.read(|tables| tables.open_turns())? {
            if turn.root.is_dir() {
                let workspace = Workspace::at(&turn.root).hiding(self.own_folders());
                self.trees.get(&workspace).recover(time_of_death(&self.scratch, turn.began)).await?;
            }
        }
        self.store.write(|tables| tables.close_all_turns())?;
        for run in self
            .store
            .read(|tables| tables.runs(0))?
            .into_iter()
            .filter(|run| run.state() != RunState::Parked)
        {
            if run.kind() == RunKind::Task {
                self.store
                    .write(|tables| tables.set_run_state(&run.run, RunState::Parked, Outcome::Unspecified))?;
            } else {
                let stop = Stop::new(
                    StopReason::Internal,
                    "the daemon stopped during the run",
                    "Give the command again.",
                );
                conclude(&Log::open(self.store.clone(), run.run)?, Err(stop), RunResult::default())?;
            }
        }
        Ok(())
    }
}

impl Runs {
    /// Resumes, with the saved login, the detached runs that a stop or a crash interrupted.
    pub(super) async fn resume_unattended(self: Arc<Self>) -> Result<(), Problem> {
        for run in self.services.store.read(|tables| tables.interrupted_runs())? {
            let Some(order) = self.services.store.read(|tables| tables.order(&run))? else { continue };
            if order.caller.detached && order.may_use_login && self.services.paths.saved_key().exists() {
                let request = ResumeRequest { run, caller: Some(order.caller), ..ResumeRequest::default() };
                if let Err(problem) = self.resume(request).await {
                    tracing::warn!(%problem, "cannot resume a detached run");
                }
            }
        }
        Ok(())
    }
}

pub(super) fn interrupted() -> Stop {
    let hint = "`yuctl resume RUN` carries on. To do so by itself, a detached run needs a key saved by `yuctl login`.";
    Stop::new(StopReason::Interrupted, "the daemon stopped during the run", hint)
}

/// When the last daemon's commands were ended, as nearly as can be told. What changed later is not theirs.
fn time_of_death(scratch: &Path, turn_began: SystemTime) -> SystemTime {
    let folders = std::fs::read_dir(scratch).into_iter().flatten().flatten();
    let marked = folders.filter_map(|folder| exec::ended_at(&folder.path())).max();
    let booted = SystemTime::now() - Duration::from_secs(rustix::system::sysinfo().uptime.unsigned_abs());
    marked.into_iter().chain([booted]).find(|time| *time >= turn_began).unwrap_or_else(SystemTime::now)
}
