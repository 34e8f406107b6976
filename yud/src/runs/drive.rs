//! Taking one admitted run to its result, whatever happens on the way.

use std::os::unix::ffi::OsStrExt;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use sha2::{Digest, Sha256};
use tokio::sync::SetOnce;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{NoticeKind, Outcome, RunResult, StopReason};

use super::admit::Admission;
use super::{Services, scratch};
use crate::agent::{Agent, Model};
use crate::code::Diagnostics;
use crate::context::Conversation;
use crate::events::{Log, Stop, elapsed_ms};
use crate::exec::Spec;
use crate::policy::Approver;
use crate::shell::{Sandboxes, Shell};
use crate::store;
use crate::task::Task;
use crate::tools::{Desk, Toolbox};
use crate::verify::Gate;
use crate::workspace::{Changes, Files, History};

pub struct Driver {
    pub services: Arc<Services>,
    pub admission: Admission,
    pub conversation: Conversation,
    pub toolbox: Toolbox,
    pub log: Arc<Log>,
    /// Set from outside to end the run.
    pub halt: Arc<SetOnce<Stop>>,
}

impl Driver {
    pub async fn drive(self) -> store::Result<()> {
        let (log, started) = (Arc::clone(&self.log), Instant::now());
        let scratch = self.services.scratch.join(log.run());
        let mut result = RunResult::default();
        let (services, worktree) = (Arc::clone(&self.services), self.admission.worktree.clone());
        let ended = self.work(&scratch, &mut result).await;
        if let Some(worktree) = &worktree {
            result.notes.extend(services.tidy_worktree(worktree).await?);
        }
        result.elapsed_ms = elapsed_ms(started);
        let concluded = conclude(&log, ended, result);
        tokio::task::spawn_blocking(move || scratch::remove(&scratch));
        concluded
    }

    async fn work(mut self, scratch: &Path, result: &mut RunResult) -> Result<Outcome, Stop> {
        let endpoint = self.admission.endpoint.take().ok_or_else(|| {
            let hint = "Set DEEPSEEK_API_KEY, or save a key with `yuctl login`.";
            Stop::new(StopReason::NoKey, "there is no API key", hint)
        })?;
        self.admission
            .warnings
            .iter()
            .try_for_each(|warning| self.log.notice(NoticeKind::Warning, warning))?;
        let desk = Arc::new(self.desk(scratch.into()));
        let model = Model::new(Arc::clone(&self.services.client), endpoint, self.admission.settings);
        let agent = Agent::new(model, self.conversation, self.toolbox, Arc::clone(&desk));
        let gate = Gate::new(
            self.admission.recipe,
            Arc::clone(&desk.shell),
            Arc::clone(&desk.changes),
            Arc::clone(&self.log),
        );
        let mut task = Task { agent, gate, diagnostics: Arc::clone(&desk.diagnostics) };

        let ended = tokio::select! {
            biased;
            stop = self.halt.wait() => Err(stop.clone()),
            ended = AssertUnwindSafe(task.run(result)).catch_unwind() => ended.unwrap_or_else(|_panic| {
                let hint = format!("This is a bug in yu; the details are in {}.", self.services.paths.log().display());
                Err(Stop::new(StopReason::Internal, "the run crashed", hint))
            }),
        };
        result.steps = task.agent.steps();
        desk.shell.close().await;
        desk.changes.settle().await?;
        Ok(task.gate.confirm(ended?, result).await?)
    }

    fn desk(&self, scratch: PathBuf) -> Desk {
        let Admission { workspace, settings, environment, umask, .. } = &self.admission;
        let paths = &self.services.paths;
        let project =
            format!("{:.16x}", Sha256::digest(self.admission.project.root().as_os_str().as_bytes()));
        let spec = Spec {
            program: "/proc/self/exe".into(),
            mode: settings.sandbox,
            container: settings.container.clone(),
            stand_in: None,
            lent: self.admission.lent(),
            workspace: workspace.root().into(),
            git_dirs: workspace.git_dirs(),
            environment: environment.clone(),
            umask: Some(*umask),
            scratch: scratch.clone(),
            homes: paths.cache.join("homes").join(project),
            hidden: self.services.own_folders(),
            readable: settings.readable.clone(),
            writable: settings.writable.clone(),
        };
        let approver = Arc::new(Approver {
            inbox: Arc::clone(&self.services.inbox),
            log: Arc::clone(&self.log),
            session: self.conversation.session().into(),
            project: self.admission.project.root().to_string_lossy().into(),
            asking: self.admission.asking,
            attended: self.admission.attended,
        });
        let changes = Arc::new(Changes::new(self.services.trees.get(workspace), Arc::clone(&self.log)));
        let diagnostics = Arc::new(Diagnostics::new(
            Arc::clone(&self.services.language_servers),
            &settings.language_servers,
            &spec,
            Arc::clone(&changes),
            Arc::clone(&self.log),
        ));
        let sandboxes = Sandboxes::new(spec, Arc::clone(&approver));
        Desk {
            workspace: workspace.clone(),
            settings: Arc::clone(settings),
            files: Files::new(workspace.clone()).with_umask(*umask),
            shell: Arc::new(Shell::new(sandboxes, Arc::clone(&changes), self.services.scratch.clone())),
            approver,
            changes,
            diagnostics,
            log: Arc::clone(&self.log),
        }
    }
}

/// Ends a run's log with its result. The files and the bill are taken from the store.
pub fn conclude(log: &Log, ended: Result<Outcome, Stop>, mut result: RunResult) -> store::Result<()> {
    let (outcome, reason) = match ended {
        Ok(outcome) => (outcome, StopReason::Finished),
        Err(Stop { reason, cause, hint }) => {
            (result.cause, result.hint) = (cause, hint);
            (if reason == StopReason::Cancelled { Outcome::Cancelled } else { Outcome::Failed }, reason)
        }
    };
    result.set_outcome(outcome);
    result.set_reason(reason);
    let (runs, changes) =
        log.store().read(|tables| Ok((tables.runs_named(log.run())?, tables.changes(log.run())?)))?;
    if let Some(run) = runs.into_iter().next() {
        (result.session, result.usage) = (run.session, run.usage);
    }
    result.files = History(changes).files().iter().map(|path| path.to_string_lossy().into()).collect();
    result.files.sort();
    log.append_with(Kind::Result(result), |tables| tables.end_run(log.run(), outcome)).map(drop)
}
