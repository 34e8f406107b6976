//! A run's events, without gap or repeat, across broken connections and daemon restarts.

use std::time::Duration;

use tokio::sync::mpsc;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{Caller, WatchRequest};

use super::Client;

/// How many connections in a row may break without bringing an event.
pub(super) const MAX_BREAKS: u32 = 5;
pub(super) const BACKOFF: Duration = Duration::from_millis(100);
pub(super) const QUEUED_ITEMS: usize = 64;

impl Client {
    /// The last item is the run's result, or a problem. A run that was resumed has earlier results too.
    pub fn watch(self, request: WatchRequest) -> mpsc::Receiver<Result<Item, Problem>> {
        self.watch_as(crate::caller::without_directory(), request)
    }

    /// `caller` is what the run goes on with after a crash of the daemon.
    pub fn watch_as(self, caller: Caller, request: WatchRequest) -> mpsc::Receiver<Result<Item, Problem>> {
        let (items, receiver) = mpsc::channel(QUEUED_ITEMS);
        tokio::spawn(async move {
            let mut feed = Feed {
                first_daemon: self.status.started_ms,
                client: self,
                caller,
                request,
                items,
                breaks: 0,
                has_ended: false,
            };
            if let Err(problem) = feed.relay_to_the_end().await {
                feed.items.send(Err(problem)).await.ok();
            }
        });
        receiver
    }
}

struct Feed {
    client: Client,
    caller: Caller,
    /// When it started. Any other daemon is its successor.
    first_daemon: i64,
    /// Always asks for what has not been relayed yet.
    request: WatchRequest,
    items: mpsc::Sender<Result<Item, Problem>>,
    /// Broken connections since the last event.
    breaks: u32,
    /// Whether the last item was a result. A connection can break between that and the stream's end.
    has_ended: bool,
}

impl Feed {
    async fn relay_to_the_end(&mut self) -> Result<(), Problem> {
        loop {
            match self.relay().await {
                Err(problem) if problem.code == tonic::Code::Unavailable && self.breaks < MAX_BREAKS => {}
                ended => return ended,
            }
            tokio::time::sleep(BACKOFF * self.breaks).await;
            self.breaks += 1;
        }
    }

    async fn relay(&mut self) -> Result<(), Problem> {
        if self.breaks > 0 {
            self.client = Client::connect_or_start(&self.client.paths).await?;
        }
        let (first_daemon, caller) = (self.first_daemon, &self.caller);
        let watch = |client: Client, request: WatchRequest| async move {
            if client.status.started_ms != first_daemon {
                client.revive(request.run.clone(), caller).await;
            }
            client.runs().watch(request).await
        };
        let mut stream = self.client.call(self.request.clone(), watch).await?;
        while let Some(response) = stream.message().await.map_err(|status| self.client.explain(status))? {
            let Some(item) = response.item else { continue };
            self.has_ended = match &item {
                // Deltas have no position, so after a break they would not join those already relayed.
                Item::Delta(_) if self.breaks > 0 => continue,
                Item::Delta(_) => false,
                Item::Event(event) => {
                    self.request.run.clone_from(&event.run);
                    self.request.after_seq = event.seq;
                    self.breaks = 0;
                    matches!(event.kind, Some(Kind::Result(_)))
                }
            };
            if self.items.send(Ok(item)).await.is_err() {
                return Ok(());
            }
        }
        if self.has_ended {
            return Ok(());
        }
        Err(Problem::unavailable("the daemon stopped sending the run's events")
            .hint(format!("Try `yuctl tail {}`.", self.request.run)))
    }
}
