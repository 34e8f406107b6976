//! A chat's hold on its session, however the messages are typed and shown.

use std::path::PathBuf;

use yu_proto::Problem;
use yu_proto::v1::{Event, RunOptions, SubmitRequest, WatchSessionRequest};

use crate::caller;
use crate::client::{Choice, SessionFeed, choose_session, connect};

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
        let session = choose_session(&folder, choice).await?.session;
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
        let started = connect().await?.submit(request).await?;
        self.feed.expect(&started.run);
        Ok(started)
    }
}
