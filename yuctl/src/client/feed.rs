//! A run's events, without gap or repeat, across broken connections and daemon restarts.

use std::time::Duration;

use tokio::sync::mpsc;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{ResumeRequest, WatchRequest};

use super::Client;

/// How many connections in a row may break without bringing an event.
pub(super) const MAX_BREAKS: u32 = 5;
pub(super) const BACKOFF: Duration = Duration::from_millis(100);
pub(super) const QUEUED_ITEMS: usize = 64;

impl Client {
    /// The last item is the run's result, or a problem. A run that was resumed has earlier results too.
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
            // A restarted daemon has no key, so the run goes on with this client's. If it cannot, its log will say so.
            let (run, caller) = (self.request.run.clone(), Some(crate::caller::without_directory()));
            self.client
                .resume(ResumeRequest { run, caller, options: None, only_after_crash: true })
                .await
                .ok();
        }
    }

    async fn relay(&mut self) -> Result<(), Problem> {
        let watch = |client: Client, request| async move { client.runs().watch(request).await };
        let mut stream = self.client.call(self.request.clone(), watch).await?;
        let mut has_ended = false;
        while let Some(response) = stream.message().await.map_err(|status| self.client.explain(status))? {
            let Some(item) = response.item else { continue };
            has_ended = match &item {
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
        if has_ended {
            return Ok(());
        }
        Err(Problem::unavailable("the daemon stopped sending the run's events")
            .hint(format!("Try `yuctl tail {}`.", self.request.run)))
    }
}
