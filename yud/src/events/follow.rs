//! One viewer's place in a log.
//!
//! Events are always read from the store, so replay and live viewing are the same loop, with no
//! seam for a gap or a repeat. The run only signals that there is more, so no viewer can slow it.

use std::collections::VecDeque;

use tokio::sync::watch;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{Delta, Event, WatchRequest};

use super::Live;
use crate::store::{self, Store};

const PAGE: u32 = 64;

pub struct Follower {
    store: Store,
    /// Its `after_seq` moves on with each event given out.
    request: WatchRequest,
    page: VecDeque<Event>,
    /// `None` once the run is over.
    live: Option<watch::Receiver<Live>>,
    text_sent: usize,
    reasoning_sent: usize,
}

impl Follower {
    pub fn new(store: Store, request: WatchRequest, live: Option<watch::Receiver<Live>>) -> Self {
        Self { store, request, page: VecDeque::new(), live, text_sent: 0, reasoning_sent: 0 }
    }

    /// The next item, or `None` after the last event of a run that is over.
    pub async fn next(&mut self) -> store::Result<Option<Item>> {
        loop {
            if let Some(event) = self.page.pop_front() {
                (self.request.after_seq, self.text_sent, self.reasoning_sent) = (event.seq, 0, 0);
                return Ok(Some(Item::Event(event)));
            }
            if let Some(live) = &mut self.live {
                let caught_up = {
                    let now = live.borrow_and_update();
                    let more = now.text.len() > self.text_sent || now.reasoning.len() > self.reasoning_sent;
                    if more && self.request.deltas && now.seq == self.request.after_seq {
                        let text = now.text[self.text_sent..].to_owned();
                        let reasoning = now.reasoning[self.reasoning_sent..].to_owned();
                        (self.text_sent, self.reasoning_sent) = (now.text.len(), now.reasoning.len());
                        let reasoning_bytes = now.reasoning.len() as u64;
                        return Ok(Some(Item::Delta(Delta { text, reasoning_bytes, reasoning })));
                    }
                    now.seq <= self.request.after_seq
                };
                if caught_up {
                    if live.changed().await.is_err() {
                        self.live = None;
                    }
                    continue;
                }
            }
            self.page = self
                .store
                .read(|tables| tables.events(&self.request.run, self.request.after_seq, PAGE))?
                .into();
            if self.page.is_empty() {
                return Ok(None);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use yu_proto::v1::NoticeKind;

    use super::*;
    use crate::events::Log;

    fn follow(log: &Log) -> Follower {
        let request = WatchRequest { run: log.run().into(), after_seq: 0, deltas: true };
        Follower::new(log.store().clone(), request, Some(log.subscribe()))
    }

    async fn next(follower: &mut Follower) -> Option<String> {
        follower.next().await.unwrap().map(|item| match item {
            Item::Event(event) => event.seq.to_string(),
            Item::Delta(delta) => delta.text,
        })
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn viewers_that_join_at_any_moment_see_every_event_once() {
        let log = Log::open(Store::with_runs(&["r"]), "r".into()).unwrap();
        let mut viewers = Vec::new();
        for number in 0..300 {
            if number % 50 == 0 {
                let mut follower = follow(&log);
                viewers.push(tokio::spawn(async move {
                    let mut seen = Vec::new();
                    while let Some(item) = next(&mut follower).await {
                        seen.push(item);
                    }
                    seen
                }));
            }
            log.notice(NoticeKind::Info, "x").unwrap();
        }
        drop(log);
        let all: Vec<String> = (1..=300).map(|seq: u32| seq.to_string()).collect();
        for viewer in viewers {
            assert_eq!(viewer.await.unwrap(), all);
        }
    }

    #[tokio::test]
    async fn a_late_viewer_gets_the_reply_so_far_and_then_only_what_is_new() {
        let log = Log::open(Store::with_runs(&["r"]), "r".into()).unwrap();
        log.notice(NoticeKind::Info, "x").unwrap();
        log.stream_text("你好");
        log.stream_text(", ");
        let mut follower = follow(&log);
        assert_eq!(next(&mut follower).await.unwrap(), "1");
        assert_eq!(next(&mut follower).await.unwrap(), "你好, ");
        log.stream_text("world");
        assert_eq!(next(&mut follower).await.unwrap(), "world");
    }
}
