//! `yuctl undo` and `yuctl apply`. Each is a run of its own, and is shown as one.

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use yu_proto::v1::{ApplyRequest, Event, UndoRequest};
use yu_proto::{Paths, Problem};

use crate::client::Client;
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
        let mut client = Client::connect_or_start(&Paths::from_env()?).await?;
        let undo = |client: Client, request| async move { client.changes().undo(request).await };
        let started = client.call(UndoRequest { run: self.run }, undo).await?.started;
        show(client, started, console).await
    }

    pub async fn apply(self, console: &Console) -> Result<ExitCode> {
        let mut client = Client::connect_or_start(&Paths::from_env()?).await?;
        let apply = |client: Client, request| async move { client.changes().apply(request).await };
        let started = client.call(ApplyRequest { run: self.run }, apply).await?.started;
        show(client, started, console).await
    }
}

async fn show(client: Client, started: Option<Event>, console: &Console) -> Result<ExitCode> {
    let started =
        started.ok_or_else(|| Problem::internal("the daemon accepted the request but named no run"))?;
    follow(client, Start::Submitted(Box::new(started)), Interrupts::listen()?, console).await
}
