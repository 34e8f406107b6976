//! `bash`: one command in the run's sandbox.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;

use super::{Access, Arguments, Desk, Observation, Tool, ToolError, jobs, lenient, parse, printed, text_of};
use crate::exec::{Blocked, Command, Stdin};
use crate::shell::{Ending, Reach};
use crate::store::Origin;

const DEFAULT_LIMIT: Duration = Duration::from_secs(300);
const MAX_LIMIT: Duration = Duration::from_secs(3600);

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
    writable: Option<String>,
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
        let reach = match args.writable.as_deref().filter(|folder| !folder.is_empty()) {
            None if !desk.rights.may_write() && !args.unsandboxed => Reach::ReadOnly,
            _ if !desk.rights.may_write() => return Err(ToolError::refused("Your commands can only read.")),
            _ if args.unsandboxed => Reach::Unsandboxed,
            Some(folder) => further_folder(desk, Path::new(folder))?,
            None => Reach::Usual,
        };
        let directory = desk.workspace.directory().into();
        let command = Command { script: args.command, directory, network: args.network, stdin: Stdin::Null };
        if args.run_in_background {
            let (job, changes) = desk.shell.start(command, reach).await??;
            return Ok(jobs::report(desk, &job, &changes));
        }

        let finished =
            desk.shell.run(Origin::Call, command, reach, limit(desk, args.timeout, DEFAULT_LIMIT)).await??;
        desk.note_command(&finished.changes, &finished.output);
        let advice = match finished.ending {
            Ending::TimedOut(_) => "; give a longer timeout, or use run_in_background",
            Ending::Exited(_) => "",
        };
        let excerpt = finished
            .ending
            .is_success()
            .then(|| printed::as_excerpt(&desk.files, &finished.script, &finished.output))
            .flatten();
        let mut text = with_status(
            excerpt.as_ref().unwrap_or(&finished.output),
            &format!("{}{advice}", finished.ending),
        );
        if !finished.ending.is_success() && !args.unsandboxed {
            let is_granted =
                |blocked: &Blocked| args.network && matches!(blocked, Blocked::Network | Blocked::Loopback);
            text.extend(
                blocked(desk, &finished.output).filter(|blocked| !is_granted(blocked)).map(how_to_ask),
            );
        }
        Ok(Observation {
            failed: !finished.ending.is_success(),
            ..Observation::new(text, finished.ending.to_string())
        })
    }
}

pub(super) fn with_status(output: &str, status: &str) -> String {
    if output.is_empty() { format!("[{status}]") } else { format!("{output}\n[{status}]") }
}

/// An agent that may only read has nothing to ask for.
pub(super) fn blocked(desk: &Desk, output: &str) -> Option<Blocked> {
    desk.rights.may_write().then(|| desk.shell.sandbox().blocked_by(output))?
}

pub(super) fn how_to_ask(blocked: Blocked) -> String {
    let (cause, request) = match blocked {
        Blocked::Network => ("it has no network".into(), "`network: true`"),
        Blocked::Loopback => {
            ("it reaches only servers that were started inside it".into(), "`network: true`")
        }
        Blocked::Write => ("that path is read-only in it".into(), r#"`writable: "/abs/folder"`"#),
        Blocked::Protected => ("it protects git's hooks and settings, and .yu".into(), "`unsandboxed: true`"),
        Blocked::Access => (
            "it closes most paths outside the workspace, and all sockets".into(),
            r#"`writable: "/abs/folder"`, `network: true` or `unsandboxed: true`"#,
        ),
        Blocked::Hidden(path) => (format!("it hides {}", path.display()), "`unsandboxed: true`"),
    };
    format!(
        "\n[The sandbox may be the cause: {cause}. If the task needs it, ask the user by repeating the call with {request}.]"
    )
}

/// Links are resolved here, so that the user approves the folder that will really be written.
fn further_folder(desk: &Desk, asked: &Path) -> Result<Reach, ToolError> {
    let sandbox = desk.shell.sandbox();
    let home = sandbox
        .spec()
        .environment
        .home()
        .and_then(|home| home.canonicalize().ok())
        .unwrap_or_else(|| "/".into());
    let folder = asked
        .strip_prefix("~")
        .map_or_else(|_| desk.workspace.directory().join(asked), |rest| home.join(rest));
    match folder.canonicalize() {
        Ok(real) if home.starts_with(&real) => {
            Err(ToolError::refused("`writable` cannot hold the home folder. Name a narrower one."))
        }
        Ok(real) if real.is_dir() => Ok(Reach::Folder(real)),
        _ => Err(ToolError::refused("`writable` must name a folder that exists.")),
    }
}

/// The seconds that the model asked for, within what the user allows.
pub(super) fn limit(desk: &Desk, asked: Option<u64>, default: Duration) -> Duration {
    within(desk.settings.command_limit(), asked, default)
}

fn within(configured: Option<Duration>, asked: Option<u64>, default: Duration) -> Duration {
    let asked = asked.filter(|seconds| *seconds > 0).map(Duration::from_secs);
    asked.or(configured).unwrap_or(default).min(configured.unwrap_or(MAX_LIMIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_gets_an_hour_at_most_or_what_the_user_allows() {
        let cases = [
            (None, None),
            (None, Some(3601)),
            (Some(9), None),
            (Some(9), Some(10)),
            (Some(4000), Some(3601)),
        ];
        let seconds = |(configured, asked): (Option<u64>, _)| {
            within(configured.map(Duration::from_secs), asked, DEFAULT_LIMIT).as_secs()
        };
        assert_eq!(cases.map(seconds), [300, 3600, 9, 9, 3601]);
    }
}
