//! `yuctl steer`

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;

use crate::client::connect;
use crate::error::Result;
use crate::render::text::Line;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Steer {
    /// The run's id, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    run: String,
    /// What to tell the model
    #[arg(required = true)]
    text: Vec<String>,
}

impl Steer {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let run = connect().await?.steer(self.run, self.text.join(" ")).await?;
        console.show(&run, || {
            vec![Line::plain(&format!("Run {} will hear it with its next request.", run.run))]
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
