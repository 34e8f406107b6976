//! A run's commands, the model's and the gate's alike: time limits, output, and what each changed.

mod admit;
mod job;
mod prepare;
mod stage;

use std::collections::VecDeque;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

pub use job::{Job, MAX_LOG_BYTES};
pub use stage::{Reach, Stage};

use crate::config::SandboxMode;
use crate::exec::{Command, ExecError, Exit, Lent, Sandbox, Spec, Stdin};
use crate::policy::{Approver, Denied};
use crate::store::{self, Change, Origin};
use crate::workspace::{Changes, Fingerprint, Overrides};

/// How many finished commands can be read again, which bounds the disk that their output takes.
const KEPT_COMMANDS: usize = 16;
const MAX_BACKGROUND_JOBS: usize = 16;
const LOOK_LIMIT: Duration = Duration::from_secs(120);
/// Long enough to see a background command fail at once.
const FIRST_LOOK: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum ShellError {
    #[error("the command could not start: {0}")]
    Start(#[from] ExecError),
    #[error("{MAX_BACKGROUND_JOBS} background jobs are running; end one with job_kill first")]
    TooManyJobs,
    #[error("this machine cannot make a command read-only; use read, grep and glob")]
    NotReadOnly,
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error("the files could not be copied: {0}")]
    Copy(#[from] std::io::Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(Exit),
    TimedOut(Duration),
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(Exit::Code(0))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(Exit::Code(code)) => write!(formatter, "exit {code}"),
            Self::Exited(Exit::Signal(signal)) => write!(formatter, "killed by signal {signal}"),
            Self::TimedOut(limit) => write!(formatter, "timed out after {} s", limit.as_secs()),
        }
    }
}

/// A command that ran to its end in the foreground.
pub struct Finished {
    pub script: String,
    pub directory: PathBuf,
    pub reach: Reach,
    pub began: SystemTime,
    pub ending: Ending,
    pub elapsed: Duration,
    /// The digest of its output.
    pub output: String,
    pub job: Arc<Job>,
    pub changes: Vec<Change>,
    /// The files as it left them.
    pub fingerprint: Fingerprint,
    /// Files changed meanwhile that are not among its changes.
    pub disturbed: bool,
}

pub struct Shell {
    stage: Arc<Stage>,
    approver: Arc<Approver>,
    changes: Arc<Changes>,
    scratch: PathBuf,
    /// Newest first.
    finished: Mutex<VecDeque<Arc<Finished>>>,
    /// Whether the user has been told that the sandbox is weak.
    announced: AtomicBool,
}

impl Shell {
    pub fn new(stage: Arc<Stage>, approver: Arc<Approver>, changes: Arc<Changes>, scratch: PathBuf) -> Self {
        Self {
            stage,
            approver,
            changes,
            scratch,
            finished: Mutex::default(),
            announced: AtomicBool::new(false),
        }
    }

    /// For a sub-agent, whose commands share the run's sandboxes.
    pub fn for_child(&self, approver: Arc<Approver>, changes: Arc<Changes>) -> Self {
        let announced = AtomicBool::new(self.announced.load(Ordering::Relaxed));
        Self { announced, ..Self::new(Arc::clone(&self.stage), approver, changes, self.scratch.clone()) }
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// Runs a command until it exits or `limit` passes.
    pub async fn run(
        &self,
        origin: Origin,
        mut command: Command,
        reach: Reach,
        limit: Duration,
    ) -> store::Result<Result<Arc<Finished>, ShellError>> {
        let sandbox = match self.admit(origin, &mut command, &reach).await? {
            Ok(sandbox) => sandbox,
            Err(error) => return Ok(Err(error)),
        };
        let (script, directory) = (command.script.clone(), command.directory.clone());
        let began = SystemTime::now();
        let running = self.complete(&sandbox, command, limit);
        let (ran, changes, [before, fingerprint]) = match reach {
            // What changes meanwhile cannot be its doing.
            Reach::ReadOnly => (running.await, Vec::new(), Default::default()),
            _ => self.changes.during(origin, running).await?,
        };
        Ok(ran.map(|(job, ending, elapsed)| {
            if job.left_processes() && reach != Reach::ReadOnly {
                self.changes.work_in_background();
            }
            let output = job.take_output();
            let finished = Arc::new(Finished {
                script,
                directory,
                reach,
                began,
                disturbed: before.after(&changes) != fingerprint,
                ending,
                elapsed,
                output,
                job,
                changes,
                fingerprint,
            });
            let mut kept = self.finished.lock();
            kept.truncate(KEPT_COMMANDS - 1);
            kept.push_front(Arc::clone(&finished));
            finished
        }))
    }

    /// Runs one of the daemon's own commands, which only looks.
    pub async fn look(
        &self,
        script: &str,
        directory: &Path,
    ) -> store::Result<Result<Arc<Finished>, ShellError>> {
        let command = Command {
            script: script.into(),
            directory: directory.into(),
            network: false,
            stdin: Stdin::Null,
        };
        self.run(Origin::Check, command, Reach::ReadOnly, LOOK_LIMIT).await
    }

    /// Runs a check on a throw-away copy of the files, away from the user's tree.
    pub async fn run_aside(
        &self,
        overrides: &Overrides,
        mut command: Command,
        limit: Duration,
    ) -> store::Result<Result<Finished, ShellError>> {
        let admitted = self.admit(Origin::Check, &mut command, &Reach::Usual).await?;
        let aside = async {
            let usual = admitted?.spec().clone();
            let scratch = usual.scratch.join(format!("aside-{}", store::new_id()));
            let copy = scratch.join("copy");
            std::fs::create_dir_all(&copy)?;
            let paths = self.changes.tree().export(&copy, overrides).await?;
            let lent = if usual.lent.paths.is_empty() {
                Lent { from: usual.workspace.clone(), paths, ..usual.lent.clone() }
            } else {
                usual.lent.clone()
            };
            let mode = if usual.mode == SandboxMode::ReadOnly { SandboxMode::Workspace } else { usual.mode };
            let sandbox = Sandbox::new(Spec { mode, stand_in: Some(copy), lent, scratch, ..usual });
            let (script, directory) = (command.script.clone(), command.directory.clone());
            let began = SystemTime::now();
            let (job, ending, elapsed) = self.complete(&sandbox, command, limit).await?;
            sandbox.close().await;
            let (output, reach, changes, fingerprint) =
                (job.take_output(), Reach::Usual, Vec::new(), Fingerprint::default());
            Ok(Finished {
                script,
                directory,
                reach,
                began,
                disturbed: false,
                ending,
                elapsed,
                output,
                job,
                changes,
                fingerprint,
            })
        };
        Ok(aside.await)
    }

    /// Starts a command that runs until it exits, is killed, or the run ends.
    pub async fn start(
        &self,
        mut command: Command,
        reach: Reach,
    ) -> store::Result<Result<(Arc<Job>, Vec<Change>), ShellError>> {
        let admitted = self.admit(Origin::Call, &mut command, &reach).await?;
        let starting = async {
            let sandbox = admitted?;
            self.stage.make_room_in_background()?;
            let job = self.spawn(&sandbox, command).await?;
            self.stage.background.lock().push(Arc::clone(&job));
            let _ = tokio::time::timeout(FIRST_LOOK, job.wait()).await;
            Ok(job)
        };
        if reach == Reach::ReadOnly {
            return Ok(starting.await.map(|job| (job, Vec::new())));
        }
        let (started, changes, _) = self.changes.during(Origin::Call, starting).await?;
        if started.is_ok() {
            self.changes.work_in_background();
        }
        Ok(started.map(|job| (job, changes)))
    }

    /// The run's own sandbox.
    pub fn sandbox(&self) -> Arc<Sandbox> {
        self.stage.sandbox(&Reach::Usual)
    }

    /// The job with this number, or without one the newest.
    pub fn job(&self, number: Option<u64>) -> Option<Arc<Job>> {
        let (background, finished) = (self.stage.background.lock(), self.finished.lock());
        let mut kept = background.iter().rev().chain(finished.iter().map(|finished| &finished.job));
        kept.find(|job| number.is_none_or(|number| job.number == number)).cloned()
    }

    /// Whether anything but this agent's own foreground commands may have been at work since job `number` began:
    /// a background job, a leftover process or a sub-agent.
    pub fn others_worked_since(&self, number: u64) -> bool {
        let finished = self.finished();
        let own = finished.iter().filter(|ran| ran.job.number > number).count() as u64;
        self.stage.jobs_started() > number + own
            || !self.stage.background.lock().is_empty()
            || finished.iter().any(|ran| ran.job.left_processes())
    }

    /// The latest foreground commands, newest first.
    pub fn finished(&self) -> Vec<Arc<Finished>> {
        self.finished.lock().iter().cloned().collect()
    }

    async fn complete(
        &self,
        sandbox: &Sandbox,
        command: Command,
        limit: Duration,
    ) -> Result<(Arc<Job>, Ending, Duration), ShellError> {
        let (job, started) = (self.spawn(sandbox, command).await?, Instant::now());
        self.stage.foreground.lock().push(Arc::clone(&job));
        let ending = match tokio::time::timeout(limit, job.wait()).await {
            Ok(exit) => Ending::Exited(exit),
            Err(_) => {
                job.kill().await;
                Ending::TimedOut(limit)
            }
        };
        self.stage.foreground.lock().retain(|other| other.number != job.number);
        Ok((job, ending, started.elapsed()))
    }

    async fn spawn(&self, sandbox: &Sandbox, command: Command) -> Result<Arc<Job>, ShellError> {
        Ok(Job::spawn(self.stage.next_job_number(), sandbox, command, &self.scratch).await?)
    }
}
