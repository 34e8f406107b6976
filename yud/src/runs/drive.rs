//! Taking one admitted run to its result, whatever happens on the way.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{NoticeKind, Outcome, RunKind, RunResult, RunState, StopReason};

use super::admit::Admission;
use super::worktrees::IfEmpty;
use super::{Active, Services, Slot, scratch};
use crate::agent::Fit;
use crate::context::excerpt;
use crate::deepseek::Endpoint;
use crate::events::{Log, Stop, elapsed_ms};
use crate::secrets;
use crate::shell::Stage;
use crate::store::{self, Tables};
use crate::webhooks::News;
use crate::workspace::History;

pub enum Errand {
    /// Start the stored task, or go on with it.
    Task,
    Compact,
}

pub struct Driver {
    pub services: Arc<Services>,
    pub admission: Admission,
    pub slot: Slot,
}

impl Driver {
    pub async fn drive(mut self, errand: Errand) -> store::Result<()> {
        let (started, mut result) = (Instant::now(), RunResult::default());
        let ended = self.work(errand, &mut result).await;
        if let Some(worktree) = &self.admission.worktree {
            // A run that failed may be resumed, and needs its worktree then.
            let has_failed = ended.as_ref().is_err_and(|stop| stop.reason != StopReason::Cancelled);
            let if_empty = if has_failed { IfEmpty::Keep } else { IfEmpty::Remove };
            result.notes.extend(self.services.tidy_worktree(worktree, if_empty).await?);
        }
        self.services.mcp_servers.drop_homeless();
        result.elapsed_ms = elapsed_ms(started);
        self.conclude(ended, result)
    }

    async fn work(&mut self, errand: Errand, result: &mut RunResult) -> Result<Outcome, Stop> {
        let endpoint = self.endpoint()?;
        self.log_warnings()?;
        self.unless_halted(self.wait_for_session()).await?;
        if matches!(errand, Errand::Task) {
            self.spare_stopped_runs()?;
        }
        self.unless_halted(self.wait_for_off_peak()).await?;
        let _clock = self.start_clock();

        let agent_type = self.agent_type(&endpoint).await?;
        if self.admission.is_team() {
            return self.drive_team(agent_type, endpoint, result).await;
        }
        let stage = self.stage().await;
        let mut task = self.task(agent_type, &endpoint, Arc::clone(&stage))?;
        let working = async {
            match errand {
                Errand::Task => task.run(result).await,
                Errand::Compact if !task.agent.can_compact() => {
                    result.notes.push("There is nothing to compact.".into());
                    Ok(Outcome::Answered)
                }
                Errand::Compact => task.agent.compact(Fit::Fits).await.map(|()| Outcome::Done),
            }
        };
        let ended = self.unless_halted(working).await;
        stage.end_foreground().await;
        if !self.services.audiences.keep_stage(&self.slot.session, &stage) {
            scratch::strike(&stage).await;
        }
        task.desk.changes.settle().await?;
        task.confirm(ended?, result).await
    }

    /// Ends the run's log, and tells the webhooks.
    pub(super) fn conclude(&self, ended: Result<Outcome, Stop>, result: RunResult) -> store::Result<()> {
        let log = &self.slot.log;
        conclude_with(log, ended, result, |tables, result| {
            let Some(mut news) = News::of_result(result) else { return Ok(()) };
            news.text = secrets::redact(&news.text, &secrets::own_values(&self.admission.environment));
            self.services.outbox.add(tables, log.run(), &news)
        })
    }

    pub(super) fn log_warnings(&self) -> store::Result<()> {
        self.admission
            .warnings
            .iter()
            .try_for_each(|warning| self.slot.log.notice(NoticeKind::Warning, warning))
    }

    pub(super) fn endpoint(&self) -> Result<Endpoint, Stop> {
        self.admission
            .endpoint
            .clone()
            .ok_or_else(|| Stop { reason: StopReason::NoKey, ..Problem::no_key().into() })
    }

    /// Drops `work` where it stands if the run is cancelled or the daemon stops. A panic ends only this run.
    pub(super) async fn unless_halted<T>(
        &self,
        work: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Stop> {
        tokio::select! {
            biased;
            stop = self.slot.halt.wait() => Err(stop.clone()),
            ended = AssertUnwindSafe(work).catch_unwind() => ended.unwrap_or_else(|_panic| {
                let hint = format!("This is a bug in yu; the details are in {}.", self.services.paths.log().display());
                Err(Stop::new(StopReason::Internal, "the run crashed", hint))
            }),
        }
    }

    /// A session has one conversation, so its runs go one at a time, in the order they came.
    async fn wait_for_session(&self) -> Result<(), Stop> {
        let Slot { log, ahead, .. } = &self.slot;
        let Some(last) = ahead.last() else { return Ok(()) };
        let set =
            |state| log.store().write(|tables| tables.set_run_state(log.run(), state, Outcome::Unspecified));
        set(RunState::Queued)?;
        log.notice(NoticeKind::Info, format!("Queued behind run {}.", last.run))?;
        for run in ahead {
            run.ended().await;
        }
        Ok(set(RunState::Running)?)
    }

    /// A task that enters the conversation ends all resuming of those before it, which only the user may decide.
    fn spare_stopped_runs(&self) -> Result<(), Stop> {
        use StopReason::{Api, BadReplies, Budget, NoProgress, Outage, StepLimit, TimeLimit};
        for Active { run, .. } in &self.slot.ahead {
            let (stored, result) = self
                .services
                .store
                .read(|tables| Ok((tables.runs_named(run)?.pop(), tables.result(run)?)))?;
            if let Some(result) = result
                && let reason @ (Api | BadReplies | Budget | NoProgress | Outage | StepLimit | TimeLimit) =
                    result.reason()
                && stored.is_some_and(|run| run.kind() == RunKind::Task)
            {
                let cause = format!("not started, because run {run} before it has stopped: {}", result.cause);
                let hint = format!(
                    "`yuctl resume RUN` starts it, and so gives that run up unless you `yuctl resume {run}` first."
                );
                return Err(Stop::new(reason, cause, hint));
            }
        }
        Ok(())
    }

    /// The sandbox that a chat has kept, if it is what this run would make; otherwise a new one.
    async fn stage(&self) -> Arc<Stage> {
        let spec = self.spec();
        if let Some(kept) = self.services.audiences.take_stage(&self.slot.session) {
            if kept.serves(&spec) {
                return kept;
            }
            scratch::strike(&kept).await;
        }
        Arc::new(Stage::new(spec, self.admission.ssh_agent.clone()))
    }
}

/// Ends a run's log with its result. The files, the steps and the bill are taken from the store.
pub fn conclude(log: &Log, ended: Result<Outcome, Stop>, result: RunResult) -> store::Result<()> {
    conclude_with(log, ended, result, |_, _| Ok(()))
}

fn conclude_with(
    log: &Log,
    ended: Result<Outcome, Stop>,
    mut result: RunResult,
    rows: impl FnOnce(&Tables, &RunResult) -> store::Result<()>,
) -> store::Result<()> {
    let (outcome, reason) = match ended {
        Ok(outcome) => (outcome, StopReason::Finished),
        Err(Stop { reason, cause, hint }) => {
            (result.cause, result.hint) =
                (cause, hint.replace("resume RUN", &format!("resume {}", log.run())));
            (if reason == StopReason::Cancelled { Outcome::Cancelled } else { Outcome::Failed }, reason)
        }
    };
    result.set_outcome(outcome);
    result.set_reason(reason);
    let (runs, changes) =
        log.store().read(|tables| Ok((tables.runs_named(log.run())?, tables.changes(log.run())?)))?;
    if let Some(run) = runs.into_iter().next() {
        (result.session, result.usage, result.steps) = (run.session, run.usage, run.steps);
    }
    if let Some((_, words)) = log.store().read(|tables| tables.steering(log.run()))? {
        result.notes.push(format!(
            "The model has not heard your steering, and will if the run is resumed: {}",
            excerpt(&words)
        ));
    }
    result.files = History(changes).names();
    result.files.sort();
    let end =
        |tables: &Tables| tables.end_run(log.run(), outcome, reason).and_then(|()| rows(tables, &result));
    log.append_with(Kind::Result(result.clone()), end).map(drop)
}
