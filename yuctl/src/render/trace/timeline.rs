//! A run's events, each with what only its place in the log can tell.

use std::collections::HashMap;

use serde::Serialize;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Event, Run, ToolResult, TraceResponse};

use crate::render::units;

/// Raised when a field of the record is removed or changes its meaning.
const SCHEMA_VERSION: u32 = 1;

#[derive(Default)]
pub struct Timeline {
    pub run: Run,
    pub entries: Vec<Entry>,
    /// By agent.
    threads: HashMap<String, Thread>,
}

/// Where a conversation stands.
#[derive(Default)]
struct Thread {
    context_tokens: u64,
    /// The entries of the calls that have no result yet, by id.
    open_calls: HashMap<String, usize>,
}

/// One line of the portable record.
#[derive(Serialize)]
pub struct Entry {
    schema_version: u32,
    #[serde(flatten)]
    pub event: Event,
    pub run_elapsed_ms: u64,
    #[serde(flatten)]
    pub context: Option<Context>,
    #[serde(flatten)]
    pub call: Option<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
}

/// The input of one request.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Context {
    pub context_tokens: u64,
    /// Since the same agent's request before; negative after a compaction.
    pub context_growth: i64,
}

/// Ties a call to its result. Both carry it, once there is a result.
#[derive(Clone, Copy, Serialize)]
pub struct Call {
    call_seq: u64,
    result_seq: u64,
    latency_ms: u64,
}

impl Timeline {
    pub fn add(&mut self, response: TraceResponse) {
        if let Some(run) = response.run {
            self.run = run;
        }
        let Some(event) = response.event else { return };
        let started_ms = self.entries.first().map_or(event.time_ms, |first| first.event.time_ms);
        let thread = self.threads.entry(event.agent.clone()).or_default();
        let (mut context, mut call) = (None, None);
        match &event.kind {
            Some(Kind::Reply(reply)) => {
                let context_tokens = reply.usage.map_or(0, |usage| usage.hit + usage.miss);
                let before = std::mem::replace(&mut thread.context_tokens, context_tokens);
                let context_growth = context_tokens.cast_signed() - before.cast_signed();
                context = Some(Context { context_tokens, context_growth });
            }
            Some(Kind::ToolCall(call)) => drop(thread.open_calls.insert(call.id.clone(), self.entries.len())),
            Some(Kind::ToolResult(result)) => {
                if let Some(opening) = thread.open_calls.remove(&result.id).map(|at| &mut self.entries[at]) {
                    let (call_seq, result_seq) = (opening.event.seq, event.seq);
                    call = Some(Call { call_seq, result_seq, latency_ms: result.elapsed_ms });
                    opening.call = call;
                }
            }
            _ => {}
        }
        self.entries.push(Entry {
            schema_version: SCHEMA_VERSION,
            run_elapsed_ms: units::between(started_ms, event.time_ms),
            event,
            context,
            call,
            reasoning: response.reasoning,
        });
    }

    /// The entries that follow one. Sequence numbers start at 1 and have no gaps.
    pub fn after(&self, entry: &Entry) -> impl Iterator<Item = &Entry> {
        self.entries.iter().skip(entry.event.seq as usize)
    }

    pub fn result_of(&self, call: &Entry) -> Option<&ToolResult> {
        match &self.entries.get(call.call?.result_seq as usize - 1)?.event.kind {
            Some(Kind::ToolResult(result)) => Some(result),
            _ => None,
        }
    }
}
