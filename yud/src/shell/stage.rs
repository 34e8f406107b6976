//! The sandboxes of a run and what runs in them. A chat keeps one stage for all its runs.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::future::join_all;
use parking_lot::Mutex;

use super::{Job, MAX_BACKGROUND_JOBS, ShellError};
use crate::config::SandboxMode;
use crate::exec::{Sandbox, Spec};

/// How far beyond the run's sandbox a command asks to reach.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Reach {
    #[default]
    Usual,
    /// It may also write this folder.
    Folder(PathBuf),
    Unsandboxed,
    /// It may write none of the user's files, whatever the run's mode.
    ReadOnly,
    /// The user's own command, such as a commit with its hooks: unconfined, and approved by being asked for.
    AsUser,
}

pub struct Stage {
    spec: Spec,
    /// Kept from the model's commands, but a commit may be signed with it.
    ssh_agent: Option<OsString>,
    sandboxes: Mutex<HashMap<Reach, Arc<Sandbox>>>,
    started: AtomicU64,
    pub(super) foreground: Mutex<Vec<Arc<Job>>>,
    pub(super) background: Mutex<Vec<Arc<Job>>>,
}

impl Stage {
    pub fn new(spec: Spec, ssh_agent: Option<OsString>) -> Self {
        let (foreground, background) = Default::default();
        Self {
            spec,
            ssh_agent,
            sandboxes: Mutex::default(),
            started: AtomicU64::new(0),
            foreground,
            background,
        }
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Whether a run that wants `spec` would be confined just the same here.
    pub fn serves(&self, spec: &Spec) -> bool {
        Spec { scratch: self.spec.scratch.clone(), ..spec.clone() } == self.spec
    }

    /// Ends the commands that a run was still waiting for when it was stopped.
    pub async fn end_foreground(&self) {
        let jobs = std::mem::take(&mut *self.foreground.lock());
        join_all(jobs.iter().filter(|job| job.exit().is_none()).map(|job| job.kill())).await;
    }

    /// Returns once every process is gone.
    pub async fn close(&self) {
        let open: Vec<_> = self.sandboxes.lock().values().cloned().collect();
        join_all(open.iter().map(|sandbox| sandbox.close())).await;
    }

    pub(super) fn sandbox(&self, reach: &Reach) -> Arc<Sandbox> {
        let mut sandboxes = self.sandboxes.lock();
        let sandbox = sandboxes.entry(reach.clone()).or_insert_with(|| {
            let mut spec = self.spec.clone();
            match reach {
                Reach::Usual => {}
                Reach::Folder(folder) => spec.writable.push(folder.clone()),
                Reach::Unsandboxed => spec.mode = SandboxMode::Off,
                Reach::ReadOnly => (spec.mode, spec.writable) = (SandboxMode::ReadOnly, Vec::new()),
                Reach::AsUser => {
                    let signing = self.ssh_agent.iter().map(|socket| ("SSH_AUTH_SOCK", socket.as_os_str()));
                    (spec.mode, spec.environment) =
                        (SandboxMode::Off, self.spec.environment.iter().chain(signing).collect());
                }
            }
            Arc::new(Sandbox::new(spec))
        });
        Arc::clone(sandbox)
    }

    pub(super) fn jobs_started(&self) -> u64 {
        self.started.load(Ordering::Relaxed)
    }

    pub(super) fn next_job_number(&self) -> u64 {
        self.started.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(super) fn make_room_in_background(&self) -> Result<(), ShellError> {
        let mut jobs = self.background.lock();
        if jobs.len() >= MAX_BACKGROUND_JOBS {
            let oldest_ended = jobs.iter().position(|job| job.exit().is_some());
            jobs.remove(oldest_ended.ok_or(ShellError::TooManyJobs)?);
        }
        Ok(())
    }
}
