//! `yuctl team`

mod board;
mod mail;
mod standing;

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;

use super::run::Run;
use crate::error::Result;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Subcommand)]
pub enum Team {
    /// Research a task, code its modules in parallel, review them and integrate them
    Run(Box<Run>),
    /// Make a standing team, whose members work when they get mail
    Create(Box<standing::Create>),
    /// List the standing teams
    List,
    /// Show what a team's members are doing
    Status(Name),
    /// Write to a member, or to all, which wakes those who are idle
    Send(mail::Send),
    /// Show a team's mail and its members' answers, and follow them
    Tail(mail::Tail),
    /// Read and change a team's task board
    Task(board::Board),
    /// Let the members finish their step, and take no more mail
    Shutdown(Name),
    /// Remove a team that is shut down, with its mail and its board; its work stays
    Delete(Name),
}

#[derive(Debug, PartialEq, clap::Args)]
pub struct Name {
    /// The team's name or id
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    team: String,
}

impl Team {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        match self {
            Self::Run(run) => return run.execute_as("team", console).await,
            Self::Create(create) => create.execute(console).await?,
            Self::List => standing::list(console).await?,
            Self::Status(name) => standing::status(name.team, console).await?,
            Self::Send(send) => send.execute(console).await?,
            Self::Tail(tail) => tail.execute(console).await?,
            Self::Task(board) => board.execute(console).await?,
            Self::Shutdown(name) => standing::shut_down(name.team, console).await?,
            Self::Delete(name) => standing::delete(name.team, console).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
