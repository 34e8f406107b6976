//! `yuctl tail`

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use yu_proto::Paths;

use crate::client::Client;
use crate::error::Result;
use crate::follow::{Start, follow};
use crate::interrupts::Interrupts;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Tail {
    /// The run's id, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    run: String,
}

impl Tail {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let paths = Paths::from_env()?;
        let mut interrupts = Interrupts::listen()?;
        let client = interrupts.until(1, Client::connect_or_start(&paths)).await?;
        follow(client, Start::Existing(self.run), interrupts, console).await
    }
}
