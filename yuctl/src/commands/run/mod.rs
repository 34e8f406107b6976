//! `yuctl run`

mod image;
mod options;
pub mod task;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Event, SubmitRequest};
use yu_proto::{API_EXIT_CODE, Problem};

use crate::caller::caller;
use crate::client::connect;
use crate::error::Result;
use crate::follow::{Start, follow};
use crate::interrupts::Interrupts;
use crate::render::text::Line;
use crate::terminal::{Console, Format};
pub use options::{Options, Routing};

#[derive(Debug, PartialEq, clap::Args)]
pub struct Run {
    #[command(flatten)]
    pub task: task::Task,
    /// A file or folder of the workspace to show the agent with its task. Can be given several times
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// A picture for the model to look at: PNG, JPEG, GIF or WebP. Can be given several times
    #[arg(long = "image", value_name = "FILE")]
    pub images: Vec<PathBuf>,
    /// Work as if started in this folder
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Print the run's id and leave it going
    #[arg(long)]
    pub detach: bool,
    /// Go on with this project's most recent conversation
    #[arg(long = "continue", short = 'c')]
    latest: bool,
    /// Go on with this conversation
    #[arg(long, value_name = "ID", conflicts_with = "latest", value_parser = NonEmptyStringValueParser::new())]
    pub session: Option<String>,
    #[command(flatten)]
    pub options: Options,
}

impl Run {
    /// The same run for a command that is named after an agent type.
    pub async fn execute_as(mut self, agent: &str, console: &Console) -> Result<ExitCode> {
        if self.options.routing.agent.replace(agent.into()).is_some_and(|other| other != agent) {
            return Err(Problem::invalid(format!("--agent contradicts `yuctl {agent}`"))
                .hint("Use `yuctl run`.")
                .into());
        }
        self.execute(console).await
    }

    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let mut caller = caller(self.workspace.as_deref().unwrap_or(Path::new(".")))?;
        caller.detached = self.detach;
        let request = SubmitRequest {
            caller: Some(caller),
            // Some types have a task of their own, and the daemon knows which.
            task: if self.options.routing.agent.is_some() && self.task.is_absent() {
                String::new()
            } else {
                self.task.read()?
            },
            session: self.session,
            latest_session: self.latest,
            compact: false,
            images: image::read_all(&self.images)?,
            files: self.files,
            options: Some(self.options.into()),
            idempotency_key: String::new(),
        };
        let mut interrupts = Interrupts::listen()?;
        let mut client = interrupts.until(1, connect()).await?;
        // The run may exist from here on, so the first Ctrl-C waits for the id with which to cancel it.
        let started = interrupts.until(2, client.submit(request)).await?;
        // A run's heading and summary would bury the two lines that a new user needs.
        if matches!(&started.kind, Some(Kind::Started(started)) if started.lacks_key)
            && (self.detach || console.format() == Format::Text)
        {
            console.show(&started, Vec::new)?;
            console.problem(&Problem::no_key());
            return Ok(API_EXIT_CODE.into());
        }
        if !self.detach {
            return follow(client, Start::Submitted(Box::new(started)), interrupts, console).await;
        }
        leave_going(&started, console)
    }
}

/// Prints the first event of a run that is detached.
pub fn leave_going(first: &Event, console: &Console) -> Result<ExitCode> {
    console.show(first, || vec![Line::plain(&first.run)])?;
    if let Some(Kind::Started(started)) = &first.kind
        && let Some(held) = &started.held
    {
        console.remark(&format!("Held for the off-peak hours: starts {}.", held.until));
    }
    console.remark(&format!("Follow it with `yuctl tail {}`.", first.run));
    Ok(ExitCode::SUCCESS)
}
