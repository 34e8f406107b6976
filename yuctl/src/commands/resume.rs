//! `yuctl resume`

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use yu_proto::v1::{Caller, ResumeRequest};

use super::run::{Options, leave_going};
use crate::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::follow::{Start, follow};
use crate::interrupts::Interrupts;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Resume {
    /// The run's id, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    run: String,
    /// Leave it going
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    options: Options,
}

impl Resume {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let caller = Some(Caller { detached: self.detach, ..caller::without_directory() });
        let request = ResumeRequest {
            run: self.run,
            caller,
            options: Some(self.options.into()),
            only_after_crash: false,
        };
        let mut interrupts = Interrupts::listen()?;
        let mut client = interrupts.until(1, connect()).await?;
        let response = interrupts.until(2, call!(client, runs.resume(request))).await?;
        match response.resumed {
            Some(resumed) if self.detach => leave_going(&resumed, console),
            Some(resumed) => follow(client, Start::Submitted(Box::new(resumed)), interrupts, console).await,
            None => {
                console.remark("The run is active or has finished, and is left as it is.");
                if self.detach {
                    return Ok(ExitCode::SUCCESS);
                }
                follow(client, Start::Existing(response.run), interrupts, console).await
            }
        }
    }
}
