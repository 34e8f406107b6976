//! `yuctl run`

mod task;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;
use yu_proto::v1::{Asking, Event, RunOptions, SubmitRequest};
use yu_proto::{Paths, Problem};

use crate::caller::caller;
use crate::client::Client;
use crate::error::Result;
use crate::follow::{Start, follow};
use crate::interrupts::Interrupts;
use crate::render::text::Line;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Run {
    #[command(flatten)]
    pub task: task::Task,
    /// Work as if started in this folder
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Print the run's id and leave it going
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, PartialEq, clap::Args)]
struct Options {
    /// The model to use
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// How hard the model thinks, such as low, high or max
    #[arg(long, value_name = "EFFORT", value_parser = NonEmptyStringValueParser::new())]
    reasoning_effort: Option<String>,
    /// Turn the model's thinking off
    #[arg(long, conflicts_with = "reasoning_effort")]
    no_thinking: bool,
    /// Stop after this many steps
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// The shell command that must pass for a change to count as verified
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    check: Option<String>,
    /// The time limit for each command, and for the check
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    command_timeout: Option<u32>,
    /// How commands are confined
    #[arg(long, value_name = "MODE", value_parser = ["workspace", "read-only", "container", "off"])]
    sandbox: Option<String>,
    /// Ask before every command and every edit
    #[arg(long)]
    ask: bool,
    /// Grant the model's requests without asking; other commands stay in the sandbox
    #[arg(long, short, conflicts_with = "ask")]
    yes: bool,
    /// Work in a copy of your present files, until `yuctl apply` merges the result back
    #[arg(long)]
    worktree: bool,
}

impl Run {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let mut caller = caller(self.workspace.as_deref().unwrap_or(Path::new(".")))?;
        caller.attended |= self.detach;
        let request = SubmitRequest {
            caller: Some(caller),
            task: self.task.read()?,
            options: Some(self.options.into()),
        };
        let paths = Paths::from_env()?;
        let mut interrupts = Interrupts::listen()?;
        let mut client = interrupts.until(1, Client::connect_or_start(&paths)).await?;
        // The run may exist from here on, so the first Ctrl-C waits for the id with which to cancel it.
        let started = interrupts.until(2, submit(&mut client, request)).await?;
        if !self.detach {
            return follow(client, Start::Submitted(Box::new(started)), interrupts, console).await;
        }
        console.show(&started, || vec![Line::plain(&started.run)])?;
        console.remark(&format!("Follow it with `yuctl tail {}`.", started.run));
        Ok(ExitCode::SUCCESS)
    }
}

impl From<Options> for RunOptions {
    fn from(options: Options) -> Self {
        Self {
            model: options.model,
            reasoning_effort: if options.no_thinking {
                Some("none".into())
            } else {
                options.reasoning_effort
            },
            max_turns: options.max_turns,
            check: options.check,
            command_timeout_seconds: options.command_timeout,
            sandbox: options.sandbox,
            worktree: options.worktree,
            asking: match (options.ask, options.yes) {
                (true, _) => Asking::Always,
                (_, true) => Asking::Never,
                _ => Asking::Unspecified,
            }
            .into(),
        }
    }
}

async fn submit(client: &mut Client, request: SubmitRequest) -> Result<Event, Problem> {
    let response =
        client.call(request, |client, request| async move { client.runs().submit(request).await }).await?;
    response.started.ok_or_else(|| Problem::internal("the daemon accepted the task but named no run"))
}
