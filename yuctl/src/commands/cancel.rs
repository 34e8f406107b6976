//! `yuctl cancel`

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use yu_proto::v1::Outcome;

use crate::client::connect;
use crate::error::Result;
use crate::render::text::Line;
use crate::render::theme;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Cancel {
    /// The run's id, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    run: String,
}

impl Cancel {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let run = connect().await?.cancel(self.run).await?;
        console.show(&run, || {
            vec![Line::plain(&match run.outcome() {
                Outcome::Cancelled => format!("Run {} is cancelled.", run.run),
                outcome => format!("Run {} had already ended: {}.", run.run, theme::outcome(outcome).word),
            })]
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
