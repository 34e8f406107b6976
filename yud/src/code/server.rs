//! One shared server's life: started for its first job, restarted when dead or hung, stopped when idle.

use std::path::PathBuf;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, timeout, timeout_at};

use super::Failure;
use super::comparison::Comparison;
use super::launch::Launch;
use super::lsp::Session;
use super::question::Question;
use crate::exec::Sandbox;

/// After this many in a row, the server is left alone for its idle time.
const MAX_FAILURES: usize = 4;
/// A server that keeps talking and never answers is hung after this many times its allowed silence.
const MAX_SILENCES_A_JOB: u32 = 10;

pub enum Job {
    Compare(Comparison),
    Ask(Question),
}

/// What a job does with a running server. It may be tried twice.
pub(super) trait Work: Sync {
    type Found: Send;

    fn make(&self, session: &mut Session) -> impl Future<Output = Result<Self::Found, Failure>> + Send;
}

pub struct Server {
    launch: Launch,
    sandbox: Sandbox,
    session: Option<Session>,
    /// Since the last success.
    failures: Vec<Failure>,
    last_used: Instant,
}

impl Server {
    pub fn new(launch: Launch, scratch: PathBuf) -> Self {
        let sandbox = launch.sandbox(scratch);
        Self { launch, sandbox, session: None, failures: Vec::new(), last_used: Instant::now() }
    }

    /// Takes one job at a time, because each shows the server its own texts.
    pub async fn serve(mut self, first: Job, mut queue: UnboundedReceiver<Job>) {
        let mut next = Some(first);
        while let Some(job) = next {
            match job {
                Job::Compare(job) if job.is_wanted() => {
                    let found = self.work(&job).await;
                    job.answer.upgrade().map(|answer| answer.set(found));
                }
                Job::Ask(job) if !job.answer.is_closed() => {
                    let found = self.work(&job).await;
                    _ = job.answer.send(found.flatten());
                }
                Job::Compare(_) | Job::Ask(_) => {}
            }
            next = self.rest(&mut queue).await;
        }
        self.sandbox.discard().await;
    }

    /// Waits for the next job. `None` once the server has been idle for long enough.
    async fn rest(&mut self, queue: &mut UnboundedReceiver<Job>) -> Option<Job> {
        let idle_at = self.last_used + self.launch.settings.idle;
        let listen = async {
            if let Some(session) = &mut self.session {
                session.listen().await;
            }
            std::future::pending().await
        };
        let arrived = tokio::select! {
            arrived = timeout_at(idle_at, queue.recv()) => arrived,
            never = listen => never,
        };
        arrived.unwrap_or_else(|_idle| {
            // From here on the pool starts another server, but a job may have just arrived.
            queue.close();
            queue.try_recv().ok()
        })
    }

    async fn work<W: Work>(&mut self, job: &W) -> Result<W::Found, Failure> {
        match self.attempt(job).await {
            // It may have died long ago, of something else.
            Err(Failure::Died) if self.failures.len() == 1 => self.attempt(job).await,
            found => found,
        }
    }

    async fn attempt<W: Work>(&mut self, job: &W) -> Result<W::Found, Failure> {
        if let Some(last) = self.failures.get(MAX_FAILURES - 1) {
            return Err(last.clone());
        }
        let limit = self.launch.settings.hung * MAX_SILENCES_A_JOB;
        let made = timeout(limit, async { job.make(self.started().await?).await });
        let found = made.await.unwrap_or(Err(Failure::Hung));
        match &found {
            Ok(_) => self.failures.clear(),
            Err(failure) => {
                self.failures.push(failure.clone());
                self.stop().await;
            }
        }
        self.last_used = Instant::now();
        found
    }

    async fn started(&mut self) -> Result<&mut Session, Failure> {
        let session = match self.session.take() {
            Some(session) => session,
            None => {
                let process = self.launch.spawn(&self.sandbox).await?;
                Session::start(process, self.launch.root(), self.launch.settings.hung).await?
            }
        };
        Ok(self.session.insert(session))
    }

    /// A server has nothing to save, so it is not asked to shut down.
    async fn stop(&mut self) {
        self.session = None;
        self.sandbox.close().await;
    }
}
