//! `yuctl tail`

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;

use crate::client::connect;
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
        let mut interrupts = Interrupts::listen()?;
        let client = interrupts.until(1, connect()).await?;
        follow(client, Start::Existing(self.run), interrupts, console).await
    }
}
