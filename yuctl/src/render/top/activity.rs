//! What a run and its sub-agents are doing, from as much of its log as has been read.

use yu_proto::v1::Event;

use crate::render::run::{Roster, Status};

#[derive(Default)]
pub struct Activity {
    /// The last event that was read.
    pub seq: u64,
    pub status: Status,
    pub roster: Roster,
}

impl Activity {
    pub fn event(&mut self, event: &Event) {
        self.seq = event.seq;
        self.roster.event(event);
        if let Some(kind) = event.kind.as_ref().filter(|_| event.agent.is_empty()) {
            self.status.event(kind, event.time_ms);
        }
    }
}
