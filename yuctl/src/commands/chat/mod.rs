//! `yuctl chat`

mod complete;
mod conversation;
mod lines;
mod repl;
mod slash;
mod transcript;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;

use super::run::Options;
use crate::client::Choice;
use crate::error::Result;
use crate::terminal::{Console, Editor};
use conversation::Conversation;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Chat {
    /// Work as if started in this folder
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Go on with this project's most recent conversation
    #[arg(long = "continue", short = 'c')]
    pub latest: bool,
    /// Go on with this conversation
    #[arg(long, value_name = "ID", conflicts_with = "latest", value_parser = NonEmptyStringValueParser::new())]
    pub session: Option<String>,
    #[command(flatten)]
    pub options: Options,
}

impl Chat {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let choice = match self.session {
            Some(id) => Choice::Named(id),
            None if self.latest => Choice::Latest,
            None => Choice::New,
        };
        let folder = self.workspace.unwrap_or_else(|| ".".into());
        let conversation = Conversation::open(folder, self.options.into(), choice).await?;
        if Editor::is_possible(console.format()) {
            repl::chat(conversation, console).await
        } else {
            lines::chat(conversation, console).await
        }
    }
}
