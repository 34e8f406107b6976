//! `yuctl session`

mod export;
mod list;
mod show;

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use yu_proto::v1::{DeleteSessionRequest, ForkSessionRequest};

use super::chat::Chat;
use super::run::Run;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::Line;
use crate::terminal::{Console, Keyboard};

#[derive(Debug, PartialEq, clap::Subcommand)]
pub enum Session {
    /// List this project's conversations, the most recently used first
    List {
        #[command(flatten)]
        scope: list::Scope,
        /// Only those in which all of these words were said
        #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
        search: Option<String>,
    },
    /// Find the conversations in which all of these words were said
    Search {
        #[command(flatten)]
        scope: list::Scope,
        /// The words to look for
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Show what was said in a conversation
    Show(show::Show),
    /// Go on with a conversation: in a chat, or with one task
    Resume(Box<Resume>),
    /// Copy a conversation, and print the copy's id
    Fork(Id),
    /// Print a conversation with its tool calls, as Markdown or as the API's messages
    Export(Id),
    /// Delete a conversation and its runs, which can then no longer be undone
    Delete(Id),
}

#[derive(Debug, PartialEq, clap::Args)]
pub struct Id {
    /// The session's id, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    id: String,
}

#[derive(Debug, PartialEq, clap::Args)]
#[command(mut_args(|flag| match flag.get_id().as_str() {
    "session" | "latest" => flag.hide(true).conflicts_with("id"),
    _ => flag,
}))]
pub struct Resume {
    #[command(flatten)]
    session: Id,
    #[command(flatten)]
    run: Run,
}

impl Session {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        match self {
            Self::List { scope, search } => scope.list(search.unwrap_or_default(), console).await?,
            Self::Search { scope, words } => scope.list(words.join(" "), console).await?,
            Self::Show(show) => show.execute(console).await?,
            Self::Resume(resume) => return resume.execute(console).await,
            Self::Fork(session) => fork(session.id, console).await?,
            Self::Export(session) => export::execute(session.id, console).await?,
            Self::Delete(session) => delete(session.id, console).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Resume {
    async fn execute(self, console: &Console) -> Result<ExitCode> {
        let (mut run, session) = (self.run, Some(self.session.id));
        if run.task.is_absent() && run.images.is_empty() && !run.detach && Keyboard::is_present() {
            let Run { workspace, options, .. } = run;
            return Chat { workspace, latest: false, session, options }.execute(console).await;
        }
        run.session = session;
        run.execute(console).await
    }
}

async fn fork(session: String, console: &Console) -> Result<()> {
    let request = ForkSessionRequest { session };
    let copy = call!(connect().await?, sessions.fork_session(request)).await?.session.unwrap_or_default();
    console.show(&copy, || vec![Line::plain(&copy.session)])?;
    console.remark(&format!("Go on with it with `yuctl session resume {}`.", copy.session));
    Ok(())
}

async fn delete(session: String, console: &Console) -> Result<()> {
    let request = DeleteSessionRequest { session };
    let gone = call!(connect().await?, sessions.delete_session(request)).await?.session.unwrap_or_default();
    console.show(&gone, || vec![Line::plain(&format!("Deleted session {}.", gone.session))])
}
