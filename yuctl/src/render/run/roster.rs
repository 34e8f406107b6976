//! The sub-agents and team members that are at work, and the live rows of the members.

use std::collections::HashMap;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{AgentStarted, Event};

use super::Status;
use crate::render::text::Line;
use crate::render::{table, theme, units};

const MAX_ROWS: usize = 12;
const MARGIN: usize = 2;

#[derive(Default)]
pub struct Roster {
    /// Each after its parent.
    pub agents: Vec<Agent>,
    /// A member may be called on again, and its figures go on from these.
    resting: HashMap<String, Agent>,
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

impl Roster {
    pub fn event(&mut self, event: &Event) {
        let Some(kind) = &event.kind else { return };
        match kind {
            Kind::Resumed(_) | Kind::Result(_) => self.dismiss(|_| true),
            Kind::AgentEnded(_) => self.dismiss(|agent| agent.path == event.agent),
            Kind::AgentStarted(started) => {
                let Agent { steps, usd, .. } = self.resting.remove(&event.agent).unwrap_or_default();
                let (path, started, status) = (event.agent.clone(), started.clone(), Status::default());
                let at = self.agents.partition_point(|agent| agent.path < path);
                self.agents
                    .insert(at, Agent { path, started, started_ms: event.time_ms, steps, usd, status });
            }
            _ => {}
        }
        if let Some(agent) = self.agents.iter_mut().find(|agent| agent.path == event.agent) {
            agent.status.event(kind, event.time_ms);
            if let Kind::Reply(reply) = kind {
                agent.steps = reply.step;
                agent.usd += reply.usage.unwrap_or_default().usd;
            }
        }
    }

    pub fn member_rows(&self, width: usize) -> Vec<Line> {
        let row = |member: &Agent| {
            vec![
                Line::styled(&member.path, theme::BOLD),
                Line::plain(&member.started.phase),
                Line::plain(&member.steps.to_string()),
                Line::plain(&units::dollars(member.usd)),
                member.status.activity(),
            ]
        };
        let rows: Vec<_> =
            self.agents.iter().filter(|agent| agent.is_member()).take(MAX_ROWS).map(row).collect();
        if rows.is_empty() {
            return Vec::new();
        }
        let lines =
            table::listing(&["MEMBER", "PHASE", "STEP", "COST", "DOING"], rows, width.saturating_sub(MARGIN));
        lines.iter().map(|line| Line::spaces(MARGIN).then(line)).collect()
    }

    fn dismiss(&mut self, is_done: impl Fn(&Agent) -> bool) {
        let members = self.agents.extract_if(.., |agent| is_done(agent)).filter(Agent::is_member);
        self.resting.extend(members.map(|member| (member.path.clone(), member)));
    }
}

impl Agent {
    fn is_member(&self) -> bool {
        !self.started.phase.is_empty()
    }

    /// A member's phase, or a sub-agent's type.
    pub fn occupation(&self) -> &str {
        if self.is_member() { &self.started.phase } else { &self.started.agent_type }
    }
}
