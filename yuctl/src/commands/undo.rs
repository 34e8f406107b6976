//! `yuctl undo` and `yuctl apply`. Each is a run of its own, and is shown as one.

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use yu_proto::v1::{ApplyRequest, Event, UndoRequest};

use crate::client::{Client, call, connect, first_event};
use crate::error::Result;
use crate::follow::{Start, follow};
use crate::interrupts::Interrupts;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Target {
    /// The run's id, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    run: String,
}

impl Target {
    pub async fn undo(self, console: &Console) -> Result<ExitCode> {
        let mut client = connect().await?;
        let started = call!(client, changes.undo(UndoRequest { run: self.run })).await?.started;
        show(client, started, console).await
    }

    pub async fn apply(self, console: &Console) -> Result<ExitCode> {
        let mut client = connect().await?;
        let started = call!(client, changes.apply(ApplyRequest { run: self.run })).await?.started;
        show(client, started, console).await
    }
}

async fn show(client: Client, started: Option<Event>, console: &Console) -> Result<ExitCode> {
    follow(client, Start::Submitted(Box::new(first_event(started)?)), Interrupts::listen()?, console).await
}
