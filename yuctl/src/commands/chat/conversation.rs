//! A chat's hold on its session, however the messages are typed and shown.

use std::path::{Path, PathBuf};

use yu_proto::Problem;
use yu_proto::v1::{
    CreateSessionRequest, Event, ListSessionsRequest, RunOptions, Session, SubmitRequest, WatchSessionRequest,
};

use crate::caller;
use crate::client::{Client, SessionFeed, connect};
use crate::commands::run::submit;

pub enum Choice {
    New,
    Latest,
    Named(String),
}

pub struct Conversation {
    pub folder: PathBuf,
    /// For each message from now on.
    pub options: RunOptions,
    pub session: String,
    /// While it is open, the daemon keeps what the session's commands leave running.
    pub feed: SessionFeed,
}

impl Conversation {
    pub async fn open(folder: PathBuf, options: RunOptions, choice: Choice) -> Result<Self, Problem> {
        let session = choose(&folder, choice).await?.session;
        let request =
            WatchSessionRequest { session: session.clone(), keep_sandbox: true, ..Default::default() };
        let feed = connect().await?.watch_session(request).await?;
        Ok(Self { folder, options, session, feed })
    }

    /// Returns the first event of the message's run.
    pub async fn send(&self, task: String) -> Result<Event, Problem> {
        self.start(SubmitRequest { task, ..SubmitRequest::default() }).await
    }

    pub async fn compact(&self) -> Result<Event, Problem> {
        self.start(SubmitRequest { compact: true, ..SubmitRequest::default() }).await
    }

    async fn start(&self, request: SubmitRequest) -> Result<Event, Problem> {
        let request = SubmitRequest {
            caller: Some(caller::caller(&self.folder)?),
            session: Some(self.session.clone()),
            options: Some(self.options.clone()),
            ..request
        };
        let started = submit(&mut connect().await?, request).await?;
        self.feed.expect(&started.run);
        Ok(started)
    }
}

/// The project's sessions, the most recently used first.
pub async fn recent(folder: &Path) -> Result<Vec<Session>, Problem> {
    let request = ListSessionsRequest { project: Some(caller::project(folder)?), ..Default::default() };
    connect().await?.list_sessions(request).await
}

pub async fn choose(folder: &Path, choice: Choice) -> Result<Session, Problem> {
    let project = caller::project(folder)?;
    match choice {
        Choice::New => {
            let create =
                |client: Client, request| async move { client.sessions().create_session(request).await };
            let request = CreateSessionRequest { project: Some(project) };
            Ok(connect().await?.call(request, create).await?.session.unwrap_or_default())
        }
        Choice::Latest => recent(folder).await?.into_iter().next().ok_or_else(|| {
            Problem::not_found("this project has no session to continue").hint("Leave out --continue.")
        }),
        Choice::Named(name) => {
            let (session, _) = connect().await?.session(&name).await?;
            // The daemon would say so too, but only after a message has been typed.
            if !Path::new(&project.directory).starts_with(&session.workspace) {
                let cause = format!("session {} belongs to {}", session.session, session.workspace);
                return Err(Problem::invalid(cause).hint("Go to that folder, or name it with --workspace."));
            }
            Ok(session)
        }
    }
}
