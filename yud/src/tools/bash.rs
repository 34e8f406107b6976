//! `bash`: one command in the run's sandbox.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;

use super::{Access, Arguments, Desk, Observation, Tool, ToolError, jobs, lenient, parse, text_of};
use crate::exec::{Command, Stdin};
use crate::shell::Ending;
use crate::store::Origin;

const DEFAULT_LIMIT: Duration = Duration::from_secs(300);
const MAX_LIMIT: Duration = Duration::from_secs(3600);
/// Long enough to see a background command fail at once.
const FIRST_LOOK: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
struct Args {
    #[serde(alias = "cmd")]
    command: String,
    #[serde(default, deserialize_with = "lenient::count")]
    timeout: Option<u64>,
    #[serde(default, deserialize_with = "lenient::flag")]
    run_in_background: bool,
    #[serde(default, deserialize_with = "lenient::flag")]
    network: bool,
    #[serde(default, deserialize_with = "lenient::flag")]
    unsandboxed: bool,
}

pub struct Bash;

#[async_trait]
impl Tool for Bash {
    fn name(&self) -> &str {
        "bash"
    }

    fn access(&self) -> Access {
        Access::Runs
    }

    fn subject(&self, arguments: &Arguments) -> String {
        text_of(arguments, &["command", "cmd"])
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let args: Args = parse(arguments)?;
        if args.command.trim().is_empty() || args.command.contains('\0') {
            return Err(ToolError::Refused(
                "`command` must be a shell command, without NUL characters.".into(),
            ));
        }
        if args.network || args.unsandboxed {
            return Err(ToolError::Refused(
                "Denied: commands stay in the sandbox. Do without, or say what is needed.".into(),
            ));
        }
        let directory = desk.workspace.directory().into();
        let command = Command { script: args.command, directory, network: false, stdin: Stdin::Null };
        if args.run_in_background {
            let started = async {
                let job = desk.shell.start(command).await?;
                let _ = tokio::time::timeout(FIRST_LOOK, job.wait()).await;
                Ok(job)
            };
            return jobs::watch(desk, started).await;
        }

        let finished =
            desk.shell.run(Origin::Call, command, limit(desk, args.timeout, DEFAULT_LIMIT)).await??;
        desk.note_command(&finished.changes, &finished.output);
        let advice = match finished.ending {
            Ending::TimedOut(_) => "; give a longer timeout, or use run_in_background",
            Ending::Exited(_) => "",
        };
        let text =
            format!("{}\n[{}{advice}]", finished.output, finished.ending).trim_start_matches('\n').to_owned();
        Ok(Observation { text, summary: finished.ending.to_string(), failed: !finished.ending.is_success() })
    }
}

/// The seconds that the model asked for, within what the user allows.
pub(super) fn limit(desk: &Desk, asked: Option<u64>, default: Duration) -> Duration {
    let configured = desk.settings.command_limit();
    let asked = asked.filter(|seconds| *seconds > 0).map(Duration::from_secs);
    asked.or(configured).unwrap_or(default).min(configured.unwrap_or(MAX_LIMIT))
}
