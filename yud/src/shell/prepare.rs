//! The command that readies a checkout before its run's agent starts.

use std::time::Duration;

use super::{Ending, Job, Reach, Stage};
use crate::exec::{Command, ExecError, Stdin};

impl Stage {
    /// Runs `script` in the run's sandbox with the network, and gives the digest of its output.
    /// What it changes is no run's work, and nothing that it starts outlives it.
    pub async fn prepare(&self, script: &str, limit: Duration) -> Result<(Ending, String), ExecError> {
        let (sandbox, directory) = (self.sandbox(&Reach::Usual), self.spec().workspace.clone());
        let command = Command { script: script.into(), directory, network: true, stdin: Stdin::Null };
        let job = Job::spawn(self.next_job_number(), &sandbox, command, &self.spec().scratch).await?;
        let exit = tokio::time::timeout(limit, job.wait()).await;
        sandbox.close().await;
        Ok((exit.map_or(Ending::TimedOut(limit), Ending::Exited), job.take_output()))
    }
}
