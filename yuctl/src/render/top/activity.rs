//! What a run and its sub-agents are doing, from as much of its log as has been read.

use yu_proto::v1::event::Kind;
use yu_proto::v1::{AgentStarted, Event};

use crate::render::run::Status;

#[derive(Default)]
pub struct Activity {
    /// The last event that was read.
    pub seq: u64,
    pub status: Status,
    /// Those at work, each after its parent.
    pub agents: Vec<Agent>,
}

#[derive(Default)]
pub struct Agent {
    pub path: String,
    pub started: AgentStarted,
    pub started_ms: i64,
    pub steps: u32,
    pub usd: f64,
    pub status: Status,
}

impl Activity {
    pub fn event(&mut self, event: &Event) {
        self.seq = event.seq;
        let Some(kind) = &event.kind else { return };
        match kind {
            Kind::Resumed(_) => self.agents.clear(),
            Kind::AgentEnded(_) => self.agents.retain(|agent| agent.path != event.agent),
            Kind::AgentStarted(started) => {
                let (path, started) = (event.agent.clone(), started.clone());
                let at = self.agents.partition_point(|agent| agent.path < path);
                self.agents
                    .insert(at, Agent { path, started, started_ms: event.time_ms, ..Agent::default() });
            }
            _ => {}
        }
        if event.agent.is_empty() {
            self.status.event(kind, event.time_ms);
        } else if let Some(agent) = self.agents.iter_mut().find(|agent| agent.path == event.agent) {
            agent.status.event(kind, event.time_ms);
            if let Kind::Reply(reply) = kind {
                agent.steps = reply.step;
                agent.usd += reply.usage.unwrap_or_default().usd;
            }
        }
    }
}
