//! Picking up after a daemon that was stopped or killed.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use tokio::task::block_in_place;
use yu_proto::Problem;
use yu_proto::v1::{Outcome, ResumeRequest, ResumeResponse, Run, RunKind, RunResult, RunState, StopReason};

use super::drive::conclude;
use super::{Runs, Services};
use crate::events::{Log, Stop};
use crate::{exec, ship, store};

const CAUSE: &str = "the daemon stopped during the run";
/// How long the last daemon's sandboxes may take to end their processes.
const SANDBOX_PATIENCE: Duration = Duration::from_secs(10);

impl Services {
    /// Settles what the interrupted calls had changed, and parks the runs that were active.
    ///
    /// A parked task gets no result yet: a client that was attached will resume it in a moment.
    pub(super) async fn recover(&self, scratch_folders: &[PathBuf]) -> store::Result<()> {
        let ended = last_sandbox_end(scratch_folders.to_vec());
        let mut turns = self.store.read(|tables| tables.open_turns())?;
        turns.sort_by(|a, b| (&a.root, a.began).cmp(&(&b.root, b.began)));
        for turns in turns.chunk_by(|a, b| a.root == b.root).filter(|turns| turns[0].root.is_dir()) {
            let death = ended.into_iter().chain([last_boot()]).find(|time| *time >= turns[0].began);
            self.tree_at(&turns[0].root).recover(turns, death).await?;
        }
        self.store.write(|tables| tables.close_all_turns())?;
        let unfinished = self.store.read(|tables| tables.runs(0))?;
        unfinished
            .into_iter()
            .filter(|run| run.state() != RunState::Parked)
            .try_for_each(|run| self.park(run))
    }

    /// Only a task can be resumed. Any other run is over.
    fn park(&self, run: Run) -> store::Result<()> {
        if run.kind() == RunKind::Task {
            return self
                .store
                .write(|tables| tables.set_run_state(&run.run, RunState::Parked, Outcome::Unspecified));
        }
        let moves = self.store.read(|tables| tables.moves(&tables.task_of(&run.run)?))?;
        let log = Log::open(self.store.clone(), run.run.clone())?;
        if matches!(run.kind(), RunKind::Undo | RunKind::Apply) && moves.contains(&run.run) {
            let summary = format!("{}: done. `yuctl undo {}` reverses that.", run.title, run.run);
            return conclude(&log, Ok(Outcome::Done), RunResult { summary, ..RunResult::default() });
        }
        let hint = match run.kind() {
            RunKind::Refactor => format!("`yuctl undo {}` reverts what it had changed.", run.run),
            _ => "No file was changed. Give the command again.".into(),
        };
        let stop = Stop::new(StopReason::Internal, CAUSE, hint);
        conclude(&log, Err(stop), RunResult::default())
    }
}

impl Runs {
    /// Resumes a run. If it was still queued when the daemon stopped, those ahead of it go first again.
    pub async fn resume_in_order(
        self: &Arc<Self>,
        request: ResumeRequest,
    ) -> Result<ResumeResponse, Problem> {
        let run = self.find(&request.run)?;
        if request.options.as_ref().is_some_and(|options| options.worktree)
            && self.services.store.read(|tables| tables.worktree_of(&run.run))?.is_none()
        {
            return Err(Problem::precondition(format!(
                "run {} works in your files, and cannot move to a worktree",
                run.run
            ))
            .hint("Resume it without --worktree."));
        }
        let (interrupted, has_begun) = self
            .services
            .store
            .read(|tables| Ok((tables.interrupted_runs()?, tables.has_begun(&run.run)?)))?;
        let place = interrupted.iter().position(|other| *other == run.run).filter(|_| !has_begun);
        for ahead in &interrupted[..place.unwrap_or(0)] {
            if self.find(ahead)?.session == run.session {
                let request = ResumeRequest { run: ahead.clone(), options: None, ..request.clone() };
                if let Err(problem) = self.resume(self.as_detached_as_before(request)?).await {
                    tracing::warn!(%problem, "cannot resume the run ahead");
                }
            }
        }
        let request = ResumeRequest { run: run.run, ..request };
        self.resume(if request.only_after_crash { self.as_detached_as_before(request)? } else { request })
            .await
    }

    /// A client that merely lends its key does not change who answers the run's questions.
    fn as_detached_as_before(&self, mut request: ResumeRequest) -> store::Result<ResumeRequest> {
        let order = self.services.store.read(|tables| tables.order(&request.run))?;
        request.caller.get_or_insert_default().detached = order.is_some_and(|order| order.caller.detached);
        Ok(request)
    }

    /// Resumes, with the saved login, the detached runs that a stop or a crash interrupted.
    pub(super) async fn resume_unattended(self: Arc<Self>) -> Result<(), Problem> {
        for run in self.services.store.read(|tables| tables.interrupted_runs())? {
            let Some(order) = self.services.store.read(|tables| tables.order(&run))? else { continue };
            let session = self.find(&run)?.session;
            let docket = self.services.store.read(|tables| tables.docket(&session))?;
            let needs_key = docket.as_ref().is_none_or(|docket| ship::needs_key(&docket.shipment));
            let lent_for = docket.and_then(|docket| docket.progress.token_lent_for);
            let has_token = lent_for.is_none_or(|host| self.services.paths.saved_token(&host).exists());
            // A shipment that needs no key now would still take the saved one along to its reactions.
            let is_key_right =
                if self.services.paths.saved_key().exists() { order.may_use_login } else { !needs_key };
            if order.caller.detached && has_token && is_key_right {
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
    Stop::new(StopReason::Interrupted, CAUSE, hint)
}

/// Waits until the last daemon's commands are gone, and tells when that was. What changed later is not theirs.
fn last_sandbox_end(scratch_folders: Vec<PathBuf>) -> Option<SystemTime> {
    let (ended, waiting) = mpsc::channel();
    std::thread::spawn(move || {
        ended.send(scratch_folders.iter().filter_map(|folder| exec::ended_at(folder)).max())
    });
    block_in_place(|| waiting.recv_timeout(SANDBOX_PATIENCE)).ok()?
}

fn last_boot() -> SystemTime {
    SystemTime::now() - Duration::from_secs(rustix::system::sysinfo().uptime.unsigned_abs())
}
