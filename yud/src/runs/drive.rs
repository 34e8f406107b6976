//! Taking one admitted run to its result, whatever happens on the way.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{NoticeKind, Outcome, RunResult, RunState, StopReason};

use super::admit::Admission;
use super::{Services, Slot, scratch};
use crate::agent::{Agent, Fit, Model};
use crate::context::prompt::Opening;
use crate::events::{Log, Stop, elapsed_ms};
use crate::shell::Stage;
use crate::store;
use crate::task::Task;
use crate::tools::Toolbox;
use crate::verify::Gate;
use crate::workspace::History;

pub enum Errand {
    Task(String),
    /// Go on with the stored task.
    Resume,
    Compact,
}

pub struct Driver {
    pub services: Arc<Services>,
    pub admission: Admission,
    pub slot: Slot,
}

impl Driver {
    pub async fn drive(self, errand: Errand) -> store::Result<()> {
        let (started, mut result) = (Instant::now(), RunResult::default());
        let ended = self.work(errand, &mut result).await;
        if let Some(worktree) = &self.admission.worktree {
            // A run that failed may be resumed, and needs its worktree then.
            let has_failed = ended.as_ref().is_err_and(|stop| stop.reason != StopReason::Cancelled);
            if !has_failed || self.services.has_work(worktree).await? {
                result.notes.extend(self.services.tidy_worktree(worktree).await?);
            }
        }
        result.elapsed_ms = elapsed_ms(started);
        conclude(&self.slot.log, ended, result)
    }

    async fn work(&self, errand: Errand, result: &mut RunResult) -> Result<Outcome, Stop> {
        let Self { services, admission, slot: Slot { log, session, .. } } = self;
        let endpoint = admission.endpoint.clone().ok_or_else(|| {
            Stop::new(
                StopReason::NoKey,
                "there is no API key",
                "Set DEEPSEEK_API_KEY, or save a key with `yuctl login`.",
            )
        })?;
        admission.warnings.iter().try_for_each(|warning| log.notice(NoticeKind::Warning, warning))?;
        self.unless_halted(self.wait_for_session()).await?;
        self.unless_halted(self.wait_for_off_peak()).await?;

        let stage = self.stage().await;
        let (desk, toolbox) = (Arc::new(self.desk(Arc::clone(&stage))), Toolbox::default());
        let check = admission.recipe.as_ref().map(|recipe| recipe.typed.as_str());
        let opening = Opening::new("coding", &admission.workspace, &toolbox.capabilities(), check);
        let model = Model::new(
            Arc::clone(&services.client),
            Arc::clone(&services.warmth),
            endpoint,
            Arc::clone(&admission.settings),
            self.budget(),
            "coding",
        );
        let agent = Agent::open(session, opening, model, toolbox, Arc::clone(&desk))?;
        let gate = Gate::new(
            admission.recipe.clone(),
            Arc::clone(&desk.shell),
            Arc::clone(&desk.changes),
            Arc::clone(log),
        );
        let (diagnostics, steering) = (Arc::clone(&desk.diagnostics), Arc::clone(&self.slot.steering));
        let mut task = Task { agent, gate, diagnostics, steering };

        let working = async {
            match errand {
                Errand::Compact => return task.agent.compact(Fit::Fits).await.map(|()| Outcome::Done),
                Errand::Task(words) => task.agent.begin(&words)?,
                Errand::Resume if !task.agent.has_begun()? => task.agent.begin(&log.task()?)?,
                Errand::Resume => {}
            }
            task.run(result).await
        };
        let ended = self.unless_halted(working).await;
        stage.end_foreground().await;
        if !services.audiences.keep_stage(session, &stage) {
            scratch::strike(&stage).await;
        }
        desk.changes.settle().await?;
        Ok(task.gate.confirm(ended?, result).await?)
    }

    /// Drops `work` where it stands if the run is cancelled or the daemon stops. A panic ends only this run.
    async fn unless_halted<T>(&self, work: impl Future<Output = Result<T, Stop>>) -> Result<T, Stop> {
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

    /// The sandbox that a chat has kept, if it is what this run would make; otherwise a new one.
    async fn stage(&self) -> Arc<Stage> {
        let spec = self.spec();
        if let Some(kept) = self.services.audiences.take_stage(&self.slot.session) {
            if kept.serves(&spec) {
                return kept;
            }
            scratch::strike(&kept).await;
        }
        Arc::new(Stage::new(spec))
    }
}

/// Ends a run's log with its result. The files, the steps and the bill are taken from the store.
pub fn conclude(log: &Log, ended: Result<Outcome, Stop>, mut result: RunResult) -> store::Result<()> {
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
    result.files = History(changes).files().iter().map(|path| path.to_string_lossy().into()).collect();
    result.files.sort();
    log.append_with(Kind::Result(result), |tables| tables.end_run(log.run(), outcome, reason)).map(drop)
}
