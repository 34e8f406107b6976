//! The commit flow: the model writes the message, and the daemon commits what is staged.

use std::time::Duration;

use serde_json::json;
use yu_proto::v1::{Outcome, RunResult, StopReason};

use super::Task;
use super::briefing::look;
use crate::agent::asks_only_for_message;
use crate::config::SandboxMode;
use crate::context::excerpt;
use crate::events::Stop;
use crate::exec::{Command, Stdin};
use crate::shell::Reach;
use crate::store::Origin;

/// Hooks may run a whole test suite.
const DEFAULT_LIMIT: Duration = Duration::from_secs(1800);
const STAGED: &str = "git diff --cached --no-ext-diff --no-relative --raw --no-abbrev";

impl Task {
    pub(super) async fn commit(&mut self, result: &mut RunResult) -> Result<Outcome, Stop> {
        let script = format!(
            "git rev-parse --git-dir >/dev/null && if [ -n \"$({STAGED})\" ]; then {STAGED} | git hash-object --stdin; fi"
        );
        let staged = look(&self.desk, &script).await?;
        if staged.is_empty() {
            result.summary = match self.agent.has_begun()? {
                true => "Nothing is staged any more: `git log` shows whether the commit was made before the interruption.",
                false => "Nothing is staged. Stage changes with `git add`, and try again.",
            }
            .into();
            return Ok(Outcome::Answered);
        }
        self.begin().await?;
        let answer = self.agent.answer().await?;
        result.summary = unfenced(&answer.text).into();
        if asks_only_for_message(&self.desk.log.task()?) {
            result.notes.push("Nothing was committed: `yuctl commit` does that.".into());
            result.report =
                Some(json!({ "commit": null, "message": result.summary, "files": [] }).to_string());
            return Ok(Outcome::Answered);
        }
        let refused = |cause: String| {
            Stop::new(
                StopReason::CheckFailed,
                format!("nothing was committed: {cause}"),
                "Your changes are still staged.",
            )
        };
        if self.desk.settings.sandbox == SandboxMode::ReadOnly {
            return Err(refused("this run is read-only".into()));
        }
        let message = shlex::try_quote(&result.summary).map_err(|error| refused(error.to_string()))?;
        let script = format!(
            "[ \"$({STAGED} | git hash-object --stdin)\" = {staged} ] || {{ echo 'what is staged has changed meanwhile'; exit 1; }}\n\
             printf '%s\\n' {message} | git commit --quiet --cleanup=whitespace --file=-"
        );
        let command = Command {
            script,
            directory: self.desk.workspace.root().into(),
            network: true,
            stdin: Stdin::Null,
        };
        let limit = self.desk.settings.command_limit().unwrap_or(DEFAULT_LIMIT);
        let ran = self.desk.shell.run(Origin::Call, command, Reach::AsUser, limit).await?;
        self.desk.changes.report()?;
        let ran = ran.map_err(|error| refused(error.to_string()))?;
        if !ran.ending.is_success() {
            return Err(refused(format!("{}\n{}", ran.ending, excerpt(&ran.output))));
        }
        let made = look(
            &self.desk,
            "git -c core.quotepath=off show --no-show-signature --no-relative --name-only --format=%H",
        )
        .await?;
        let mut lines = made.lines().filter(|line| !line.is_empty());
        let (commit, files) = (lines.next().unwrap_or_default(), lines.collect::<Vec<_>>());
        result.notes.push(format!("Committed as {commit:.10}."));
        result.report =
            Some(json!({ "commit": commit, "message": result.summary, "files": files }).to_string());
        Ok(Outcome::Answered)
    }
}

/// Models often put the message in a code fence, sometimes after a line that announces it.
fn unfenced(reply: &str) -> &str {
    let is_announcement =
        |text: &str| text.is_empty() || (text.ends_with([':', '：']) && !text.contains('\n'));
    let fenced = reply.split_once("```").filter(|(before, _)| is_announcement(before.trim()));
    fenced.and_then(|(_, rest)| Some(rest.split_once('\n')?.1.rsplit_once("```")?.0)).unwrap_or(reply).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fence_around_the_whole_message_is_removed() {
        assert_eq!(unfenced("```text\nfix: a\n\nBody.\n```\n"), "fix: a\n\nBody.");
        assert_eq!(unfenced("Here it is:\n\n```\nfix: a\n```\nDone."), "fix: a");
        assert_eq!(unfenced("fix: a\n\n```\ncode\n```"), "fix: a\n\n```\ncode\n```");
    }
}
