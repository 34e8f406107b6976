//! The calls on sessions, and a session's events across broken connections and daemon restarts.

use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tonic::{Code, Streaming};
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{
    Caller, GetSessionRequest, ListSessionsRequest, Remark, Run, RunState, Session, WatchSessionRequest,
    WatchSessionResponse,
};

use super::feed::{BACKOFF, MAX_BREAKS, QUEUED_ITEMS};
use super::{Client, call};

/// How often an idle viewer looks whether a daemon is back.
const LOOKOUT: Duration = Duration::from_secs(1);

impl Client {
    pub async fn list_sessions(&mut self, request: ListSessionsRequest) -> Result<Vec<Session>, Problem> {
        Ok(call!(self, sessions.list_sessions(request)).await?.sessions)
    }

    /// The session, and what was said in it.
    pub async fn session(&mut self, session: &str) -> Result<(Session, Vec<Remark>), Problem> {
        let response =
            call!(self, sessions.get_session(GetSessionRequest { session: session.into() })).await?;
        Ok((response.session.unwrap_or_default(), response.remarks))
    }

    /// Without what was said in the active runs, which a feed tells from their start.
    pub async fn settled_session(&mut self, session: &str) -> Result<(Session, Vec<Remark>), Problem> {
        let (session, mut remarks) = self.session(session).await?;
        let mut active = self.runs_of(&session.session, 0).await?;
        active.retain(|run| run.state() != RunState::Parked);
        remarks.retain(|remark| active.iter().all(|run| run.run != remark.run));
        Ok((session, remarks))
    }

    /// The session's active runs and those among the `ended` newest of all, oldest first.
    pub async fn runs_of(&mut self, session: &str, ended: u32) -> Result<Vec<Run>, Problem> {
        let mut runs = self.all_runs(ended).await?;
        runs.retain(|run| run.session == session);
        Ok(runs)
    }

    /// Returns once the daemon counts this viewer, so that no later run is missed.
    pub async fn watch_session(self, request: WatchSessionRequest) -> Result<SessionFeed, Problem> {
        self.watch_session_as(crate::caller::without_directory(), request).await
    }

    /// `caller` is what a run goes on with after a crash of the daemon.
    pub async fn watch_session_as(
        self,
        caller: Caller,
        request: WatchSessionRequest,
    ) -> Result<SessionFeed, Problem> {
        let (sender, items) = mpsc::channel(QUEUED_ITEMS);
        let (submitted, expected) = watch::channel(String::new());
        let mut relay = Relay {
            client: self,
            caller,
            request,
            items: sender.clone(),
            expected,
            mid_run: false,
            breaks: 0,
        };
        let stream = relay.open().await?;
        tokio::spawn(async move {
            tokio::select! {
                () = sender.closed() => {}
                Err(problem) = relay.relay_for_ever(stream) => drop(sender.send(Err(problem)).await),
            }
        });
        Ok(SessionFeed { items, submitted })
    }
}

/// The items of a session's runs, one run after another, until it is dropped.
pub struct SessionFeed {
    items: mpsc::Receiver<Result<Item, Problem>>,
    submitted: watch::Sender<String>,
}

impl SessionFeed {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Item, Problem> {
        self.items.recv().await.unwrap_or_else(|| Err(Problem::internal("the session's events have ended")))
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Names a run that was just started, perhaps on a daemon that the feed has yet to find.
    pub fn expect(&self, run: &str) {
        self.submitted.send_replace(run.into());
    }
}

struct Relay {
    client: Client,
    caller: Caller,
    /// Always asks for what has not been relayed yet.
    request: WatchSessionRequest,
    items: mpsc::Sender<Result<Item, Problem>>,
    expected: watch::Receiver<String>,
    mid_run: bool,
    /// Broken connections in the middle of a run, since the last event.
    breaks: u32,
}

impl Relay {
    /// Not through `Client::call`, which would replace a daemon that the user is stopping.
    async fn open(&mut self) -> Result<Streaming<WatchSessionResponse>, Problem> {
        let opened = self.client.sessions().watch_session(self.request.clone()).await;
        opened.map(tonic::Response::into_inner).map_err(|status| self.client.explain(status))
    }

    async fn relay_for_ever(&mut self, first: Streaming<WatchSessionResponse>) -> Result<(), Problem> {
        let mut ended = self.relay(first).await;
        loop {
            match ended {
                Err(problem) if problem.code != Code::Unavailable || self.breaks >= MAX_BREAKS => {
                    return Err(problem);
                }
                _ => self.reconnect().await?,
            }
            ended = match self.open().await {
                Ok(stream) => self.relay(stream).await,
                Err(problem) => Err(problem),
            };
        }
    }

    async fn relay(&mut self, mut stream: Streaming<WatchSessionResponse>) -> Result<(), Problem> {
        while let Some(response) = stream.message().await.map_err(|status| self.client.explain(status))? {
            let Some(item) = response.of_run.and_then(|response| response.item) else { continue };
            match &item {
                // Deltas have no position, so after a break they would not join those already relayed.
                Item::Delta(_) if self.breaks > 0 => continue,
                Item::Delta(_) => {}
                Item::Event(event) => {
                    self.request.after_run.clone_from(&event.run);
                    (self.request.after_seq, self.breaks) = (event.seq, 0);
                    self.mid_run = !matches!(event.kind, Some(Kind::Result(_)));
                }
            }
            self.items.send(Ok(item)).await.ok();
        }
        Ok(())
    }

    /// Only an unfinished run is reason to start a daemon: `yuctl daemon stop` must hold beside an idle chat.
    async fn reconnect(&mut self) -> Result<(), Problem> {
        let paths = self.client.paths.clone();
        self.client = if self.mid_run {
            self.breaks += 1;
            tokio::time::sleep(BACKOFF * self.breaks).await;
            Client::connect_or_start(&paths).await?
        } else {
            loop {
                tokio::time::timeout(LOOKOUT, self.expected.changed()).await.ok();
                if let Some(client) = Client::connect(&paths).await? {
                    break client;
                }
            }
        };
        let expected = self.expected.borrow().clone();
        if self.request.after_run.is_empty() {
            self.request.after_run.clone_from(&expected);
        }
        for run in [self.request.after_run.clone(), expected].into_iter().filter(|run| !run.is_empty()) {
            self.client.revive(run, &self.caller).await;
        }
        Ok(())
    }
}
