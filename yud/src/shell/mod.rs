//! A run's commands, the model's and the gate's alike: time limits, output, and what each changed.

mod job;

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use job::{Job, MAX_LOG_BYTES};

use crate::exec::{Command, ExecError, Exit, Sandbox};
use crate::store::{self, Change, Origin};
use crate::workspace::{Changes, Fingerprint};

/// How many finished commands can be read again, which bounds the disk that their output takes.
const KEPT_COMMANDS: usize = 16;
const MAX_BACKGROUND_JOBS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum ShellError {
    #[error("the command could not start: {0}")]
    Start(#[from] ExecError),
    #[error("{MAX_BACKGROUND_JOBS} background jobs are running; end one with job_kill first")]
    TooManyJobs,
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
    pub ending: Ending,
    pub elapsed: Duration,
    /// The digest of its output.
    pub output: String,
    pub job: Arc<Job>,
    pub changes: Vec<Change>,
    /// The files as it left them.
    pub fingerprint: Fingerprint,
}

pub struct Shell {
    sandbox: Sandbox,
    changes: Arc<Changes>,
    scratch: PathBuf,
    jobs: Mutex<Jobs>,
}

#[derive(Default)]
struct Jobs {
    started: u64,
    /// Newest first.
    finished: VecDeque<Arc<Finished>>,
    background: Vec<Arc<Job>>,
}

impl Shell {
    pub fn new(sandbox: Sandbox, changes: Arc<Changes>, scratch: PathBuf) -> Self {
        Self { sandbox, changes, scratch, jobs: Mutex::default() }
    }

    /// Runs a command until it exits or `limit` passes.
    pub async fn run(
        &self,
        origin: Origin,
        command: Command,
        limit: Duration,
    ) -> store::Result<Result<Arc<Finished>, ShellError>> {
        let (script, directory) = (command.script.clone(), command.directory.clone());
        let running = async {
            let (job, started) = (self.spawn(command).await?, Instant::now());
            let ending = match tokio::time::timeout(limit, job.wait()).await {
                Ok(exit) => Ending::Exited(exit),
                Err(_) => {
                    job.kill().await;
                    Ending::TimedOut(limit)
                }
            };
            Ok((job, ending, started.elapsed()))
        };
        let (ran, changes, fingerprint) = self.changes.during(origin, running).await?;
        Ok(ran.map(|(job, ending, elapsed)| {
            let output = job.take_output();
            let finished =
                Arc::new(Finished { script, directory, ending, elapsed, output, job, changes, fingerprint });
            let mut jobs = self.jobs.lock();
            jobs.finished.truncate(KEPT_COMMANDS - 1);
            jobs.finished.push_front(Arc::clone(&finished));
            finished
        }))
    }

    /// Starts a command that runs until it exits, is killed, or the run ends.
    pub async fn start(&self, command: Command) -> Result<Arc<Job>, ShellError> {
        {
            let background = &mut self.jobs.lock().background;
            if background.len() >= MAX_BACKGROUND_JOBS {
                let oldest_ended = background.iter().position(|job| job.exit().is_some());
                background.remove(oldest_ended.ok_or(ShellError::TooManyJobs)?);
            }
        }
        let job = self.spawn(command).await?;
        self.changes.work_in_background();
        self.jobs.lock().background.push(Arc::clone(&job));
        Ok(job)
    }

    /// The job with this number, or without one the newest.
    pub fn job(&self, number: Option<u64>) -> Option<Arc<Job>> {
        let jobs = self.jobs.lock();
        let mut kept = jobs.background.iter().rev().chain(jobs.finished.iter().map(|finished| &finished.job));
        kept.find(|job| number.is_none_or(|number| job.number == number)).cloned()
    }

    /// The latest foreground commands, newest first.
    pub fn finished(&self) -> Vec<Arc<Finished>> {
        self.jobs.lock().finished.iter().cloned().collect()
    }

    /// Returns once every process is gone.
    pub async fn close(&self) {
        self.sandbox.close().await;
    }

    async fn spawn(&self, command: Command) -> Result<Arc<Job>, ShellError> {
        let process = self.sandbox.spawn(command).await?;
        let mut jobs = self.jobs.lock();
        jobs.started += 1;
        Ok(Job::start(jobs.started, process, &self.scratch))
    }
}
