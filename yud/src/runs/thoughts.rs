//! A reply's whole reasoning for a viewer. Deltas alone can miss its end, or all of a quick reply's.

use sha2::{Digest, Sha256};
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{Delta, Reply};

use crate::context::parse;
use crate::deepseek::Message;
use crate::store::{self, Store};

/// A viewer that is more messages behind than this does without.
const MAX_LAG: usize = 64;

#[derive(Default)]
pub struct Thoughts {
    /// Since the last event.
    bytes_sent: usize,
}

impl Thoughts {
    /// The delta that must go before `item`, if one must.
    pub fn before(&mut self, item: &Item, store: &Store, session: &str) -> store::Result<Option<Delta>> {
        let event = match item {
            Item::Delta(delta) => {
                self.bytes_sent += delta.reasoning.len();
                return Ok(None);
            }
            Item::Event(event) => event,
        };
        let sent = std::mem::take(&mut self.bytes_sent);
        let reasoning = match &event.kind {
            Some(Kind::Reply(reply)) if event.agent.is_empty() && reply.reasoning_chars > 0 => {
                reasoning_of(reply, store, session)?
            }
            _ => return Ok(None),
        };
        let rest = reasoning.get(sent..).filter(|rest| !rest.is_empty());
        let reasoning_bytes = reasoning.len() as u64;
        Ok(rest.map(|rest| Delta { text: String::new(), reasoning_bytes, reasoning: rest.into() }))
    }
}

/// Empty for a flawed reply, which is not stored.
fn reasoning_of(reply: &Reply, store: &Store, session: &str) -> store::Result<String> {
    let mut number = i64::MAX;
    for _ in 0..MAX_LAG {
        let Some((at, json)) = store.read(|tables| tables.message_before(session, number))? else { break };
        if let Message::Assistant { reasoning_content, .. } = parse(&json)?
            && format!("{:x}", Sha256::digest(&reasoning_content)) == reply.reasoning_sha256
        {
            return Ok(reasoning_content);
        }
        number = at;
    }
    Ok(String::new())
}
