//! Reading runs' logs as they stand, without waiting for more.

use std::collections::HashMap;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{CatchUpRequest, Event, Run, RunState, TraceRequest, TraceResponse};

use super::Runs;
use crate::context::parse;
use crate::deepseek::Message;
use crate::store::{self, Store};

const PAGE: u32 = 64;

impl Runs {
    /// With reasoning, this reads the whole conversation, and so may block.
    pub fn trace(
        &self,
        request: &TraceRequest,
    ) -> Result<impl Stream<Item = Result<TraceResponse, Problem>> + use<>, Problem> {
        let (store, mut run) = (self.services.store.clone(), self.find(&request.run)?);
        if self.inbox().holds(&run.run) {
            run.set_state(RunState::Waiting);
        }
        let thoughts = if request.reasoning { thoughts(&store, &run)? } else { HashMap::new() };
        let (events, mut run) = (stored_events(store, run.run.clone(), request.after_seq), Some(run));
        Ok(events.map_ok(move |event| {
            let reasoning = match &event.kind {
                Some(Kind::Reply(reply)) => thoughts.get(&reply.reasoning_sha256).cloned(),
                _ => None,
            };
            TraceResponse { run: run.take(), event: Some(event), reasoning }
        }))
    }

    pub fn catch_up(&self, request: CatchUpRequest) -> impl Stream<Item = Result<Event, Problem>> + use<> {
        let store = self.services.store.clone();
        stream::iter(request.after_seq).flat_map(move |(run, seq)| stored_events(store.clone(), run, seq))
    }
}

/// Ends with the first page that is not full, so a busy run cannot keep it going.
fn stored_events(store: Store, run: String, after_seq: u64) -> impl Stream<Item = Result<Event, Problem>> {
    let mut next = Some(after_seq);
    let pages = std::iter::from_fn(move || {
        let after_seq = next.take()?;
        let page = store.read(|tables| tables.events(&run, after_seq, PAGE));
        Some(page.inspect(|page| next = page.get(PAGE as usize - 1).map(|event| event.seq)))
    });
    stream::iter(pages).map_ok(|page| stream::iter(page).map(Ok)).try_flatten()
}

/// The reasoning in the messages of a run's session and its sub-agents, by the hash that a reply's event gives.
fn thoughts(store: &Store, run: &Run) -> store::Result<HashMap<String, String>> {
    let mut thoughts = HashMap::new();
    for session in store.read(|tables| tables.child_sessions(&run.run))?.iter().chain([&run.session]) {
        let mut number = 0;
        while let Some((at, json)) = store.read(|tables| tables.message_after(session, number))? {
            number = at;
            if let Message::Assistant { reasoning_content, .. } = parse(&json)? {
                thoughts.insert(format!("{:x}", Sha256::digest(&reasoning_content)), reasoning_content);
            }
        }
    }
    Ok(thoughts)
}
