//! Putting what a backend does in the run's log, as the events that yu's own agent would cause.

use std::collections::HashMap;
use std::time::Instant;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Reply, ToolCall, ToolResult, Usage};

use crate::context::excerpt;
use crate::events::{Log, elapsed_ms};
use crate::store;

pub struct Scribe<'a> {
    log: &'a Log,
    /// The reply that is being written, since when, and what was spent since the last one.
    draft: String,
    since: Instant,
    usage: Usage,
    /// By id: the tool, and when it was called.
    calls: HashMap<String, (String, Instant)>,
}

impl<'a> Scribe<'a> {
    pub fn new(log: &'a Log) -> Self {
        let (draft, usage, calls) = Default::default();
        Self { log, draft, since: Instant::now(), usage, calls }
    }

    pub fn text(&mut self, text: &str) {
        self.draft += text;
    }

    pub fn spent(&mut self, usage: Usage) -> store::Result<()> {
        self.usage += usage;
        self.log.store().write(|tables| tables.add_usage(self.log.run(), usage))
    }

    /// A call that is told of again while it runs is logged once.
    pub fn called(&mut self, call: ToolCall) -> store::Result<()> {
        if self.calls.contains_key(&call.id) {
            return Ok(());
        }
        if self.calls.is_empty() {
            self.reply(1)?;
        }
        self.calls.insert(call.id.clone(), (call.tool.clone(), Instant::now()));
        self.log
            .append(Kind::ToolCall(ToolCall { subject: excerpt(&self.log.masked(&call.subject)), ..call }))
            .map(drop)
    }

    pub fn returned(&mut self, id: String, ok: bool, output: &str) -> store::Result<()> {
        let Some((tool, began)) = self.calls.remove(&id) else { return Ok(()) };
        let (summary, excerpt) =
            (if ok { "done" } else { "failed" }.into(), excerpt(&self.log.masked(output)));
        self.since = Instant::now();
        let result = ToolResult { id, tool, ok, summary, excerpt, elapsed_ms: elapsed_ms(began) };
        self.log.append(Kind::ToolResult(result)).map(drop)
    }

    /// Ends the draft as one step, and gives its text as it was written, for the scan to judge.
    pub fn reply(&mut self, calls: u32) -> store::Result<String> {
        let (run, text) = (self.log.run(), std::mem::take(&mut self.draft).trim().to_owned());
        let steps = self.log.store().read(|tables| tables.runs_named(run))?.pop().map_or(0, |run| run.steps);
        let reply = Reply {
            step: steps + 1,
            text: text.clone(),
            calls,
            usage: Some(std::mem::take(&mut self.usage)),
            elapsed_ms: elapsed_ms(self.since),
            ..Reply::default()
        };
        self.log.append_with(Kind::Reply(reply), |tables| tables.count_step(run))?;
        Ok(text)
    }
}
