//! A run's events, without gap or repeat, across broken connections and daemon restarts.

use std::time::Duration;

use tokio::sync::mpsc;
use yu_proto::Problem;
use yu_proto::v1::WatchRequest;
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;

use super::Client;

/// How many connections in a row may break without bringing an event.
const MAX_BREAKS: u32 = 5;
const BACKOFF: Duration = Duration::from_millis(100);
const QUEUED_ITEMS: usize = 64;

impl Client {
    /// The last item is the run's result, or a problem.
    pub fn watch(self, request: WatchRequest) -> mpsc::Receiver<Result<Item, Problem>> {
        let (items, receiver) = mpsc::channel(QUEUED_ITEMS);
        tokio::spawn(async move {
            let mut feed = Feed { client: self, request, items, breaks: 0 };
            if let Err(problem) = feed.relay_to_the_end().await {
                feed.items.send(Err(problem)).await.ok();
            }
        });
        receiver
    }
}

struct Feed {
    client: Client,
    /// Always asks for what has not been relayed yet.
    request: WatchRequest,
    items: mpsc::Sender<Result<Item, Problem>>,
    /// Broken connections since the last event.
    breaks: u32,
}

impl Feed {
    async fn relay_to_the_end(&mut self) -> Result<(), Problem> {
        loop {
            match self.relay().await {
                Err(problem) if problem.code == tonic::Code::Unavailable && self.breaks < MAX_BREAKS => {}
                ended => return ended,
            }
            self.breaks += 1;
            tokio::time::sleep(BACKOFF * self.breaks).await;
            self.client = Client::connect_or_start(&self.client.paths).await?;
        }
    }

    async fn relay(&mut self) -> Result<(), Problem> {
        let watch = |client: Client, request| async move { client.runs().watch(request).await };
        let mut stream = self.client.call(self.request.clone(), watch).await?;
        while let Some(response) = stream.message().await.map_err(|status| self.client.explain(status))? {
            let Some(item) = response.item else { continue };
            let is_last = match &item {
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
            if self.items.send(Ok(item)).await.is_err() || is_last {
                return Ok(());
            }
        }
        Err(Problem::unavailable("the daemon stopped sending the run's events")
            .hint(format!("Try `yuctl tail {}`.", self.request.run)))
    }
}
