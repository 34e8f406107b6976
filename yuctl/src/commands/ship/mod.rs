//! `yuctl ship`

mod files;
mod manage;

use std::path::Path;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;
use yu_proto::v1::{Caller, ShipRequest};

use super::run::task::Task;
use super::run::{Options, leave_going};
use crate::caller::caller;
use crate::client::{call, connect, first_event};
use crate::error::Result;
use crate::follow::{Start, follow};
use crate::interrupts::Interrupts;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    disable_help_subcommand = true
)]
pub struct Ship {
    #[command(subcommand)]
    manage: Option<manage::Manage>,
    #[command(flatten)]
    task: Task,
    /// The repository: a name from your config, a URL or a path
    #[arg(long, required = true, value_parser = NonEmptyStringValueParser::new())]
    repo: Option<String>,
    /// The branch that the change is meant for, instead of the default one
    #[arg(long, value_name = "BRANCH", value_parser = NonEmptyStringValueParser::new())]
    base: Option<String>,
    /// The branch to push, instead of one named after the task
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    branch: Option<String>,
    /// Who does the work, instead of the configured backend
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    backend: Option<String>,
    /// Push the branch, and open no pull request
    #[arg(long)]
    no_pr: bool,
    /// Take the task and its discussion from this issue
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    issue: Option<u64>,
    /// Also push work that no check vouches for
    #[arg(long)]
    allow_unverified: bool,
    #[command(flatten)]
    files: files::Files,
    /// Print the run's id and leave it going
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    options: Options,
}

impl Ship {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        if let Some(manage) = self.manage {
            return manage.execute(console).await;
        }
        let request = ShipRequest {
            idempotency_key: String::new(),
            files: self.files.read()?,
            task: if self.issue.is_some() && self.task.is_absent() {
                String::new()
            } else {
                self.task.read()?
            },
            caller: Some(Caller { detached: self.detach, ..caller(Path::new("."))? }),
            options: Some(self.options.into()),
            repo: self.repo.unwrap_or_default(),
            base: self.base.unwrap_or_default(),
            branch: self.branch.unwrap_or_default(),
            backend: self.backend.unwrap_or_default(),
            no_pr: self.no_pr,
            issue: self.issue.unwrap_or_default(),
            allow_unverified: self.allow_unverified,
        };
        let mut interrupts = Interrupts::listen()?;
        let mut client = interrupts.until(1, connect()).await?;
        let ship = call!(client, ships.ship(request));
        // The run may exist from here on, so the first Ctrl-C waits for the id with which to cancel it.
        let started = first_event(interrupts.until(2, ship).await?.started)?;
        if self.detach {
            return leave_going(&started, console);
        }
        follow(client, Start::Submitted(Box::new(started)), interrupts, console).await
    }
}
