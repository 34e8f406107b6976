//! What a run is doing at this moment, and the live line that says so.

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Delta, TeamPhase, ToolCall, Usage};

use super::phases::phase_name;
use crate::render::text::Line;
use crate::render::{theme, units};

/// How long the spinner shows each of its frames.
pub const FRAME_MS: u64 = 100;
pub const CANCELLING: &str = "Cancelling (Ctrl-C again to leave)";

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

/// Without a live line, a call or a check that takes this long is announced.
const SLOW_MS: u64 = 2000;

/// The figures give way before the activity is cut shorter than this.
const MIN_ACTIVITY: usize = 24;

#[derive(Default)]
enum Phase {
    #[default]
    Thinking,
    Writing,
    Retrying,
    Held,
    Checking(String),
    /// The model has asked to finish.
    Finishing,
    Team(TeamPhase),
}

#[derive(Default)]
pub struct Status {
    /// Set from the run's first event until its last.
    started_ms: Option<i64>,
    phase: Phase,
    /// The calls that have no result yet.
    calls: Vec<ToolCall>,
    usage: Usage,
    cancelling: bool,
    /// An answer may be typed, so the live line keeps out of the way.
    waiting: bool,
    /// When the present call or check began, until it has been announced.
    unannounced_ms: Option<i64>,
}

impl Status {
    pub fn event(&mut self, kind: &Kind, time_ms: i64) {
        match kind {
            Kind::Started(_) => self.started_ms = Some(time_ms),
            Kind::Reply(reply) => {
                self.usage += reply.usage.unwrap_or_default();
                self.phase = if reply.calls == 0 { Phase::Finishing } else { Phase::Thinking };
            }
            Kind::ToolCall(call) => {
                self.calls.push(call.clone());
                self.unannounced_ms = Some(time_ms);
            }
            Kind::ToolResult(result) => {
                if let Some(index) = self.calls.iter().position(|call| call.id == result.id) {
                    self.calls.remove(index);
                }
                self.unannounced_ms = (!self.calls.is_empty()).then_some(time_ms);
            }
            Kind::Held(_) => self.phase = Phase::Held,
            Kind::Retry(_) => self.phase = Phase::Retrying,
            Kind::CheckStarted(check) => {
                self.phase = Phase::Checking(check.command.clone());
                self.unannounced_ms = Some(time_ms);
            }
            Kind::Check(_) => (self.phase, self.unannounced_ms) = (Phase::Thinking, None),
            Kind::Question(_) => (self.waiting, self.unannounced_ms) = (true, None),
            Kind::Answer(_) => self.waiting = false,
            Kind::Resumed(resumed) => {
                *self = Self {
                    started_ms: Some(time_ms),
                    usage: resumed.usage.unwrap_or_default(),
                    ..Self::default()
                };
            }
            Kind::Compaction(compaction) => self.usage += compaction.usage.unwrap_or_default(),
            Kind::TeamMoved(moved) => self.phase = Phase::Team(moved.phase()),
            Kind::Routed(_)
            | Kind::ModuleMoved(_)
            | Kind::AgentStarted(_)
            | Kind::AgentEnded(_)
            | Kind::Steered(_)
            | Kind::CacheMiss(_)
            | Kind::FileChange(_)
            | Kind::Notice(_) => {}
            Kind::Result(_) => *self = Self::default(),
        }
    }

    /// A sub-agent's spending and questions are the run's too.
    pub fn child_event(&mut self, kind: &Kind) {
        match kind {
            Kind::Reply(reply) => self.usage += reply.usage.unwrap_or_default(),
            Kind::Compaction(_) | Kind::Question(_) | Kind::Answer(_) => self.event(kind, 0),
            _ => {}
        }
    }

    pub fn delta(&mut self, delta: &Delta) {
        if !delta.text.is_empty() {
            self.phase = Phase::Writing;
        } else if !matches!(self.phase, Phase::Writing) {
            self.phase = Phase::Thinking;
        }
    }

    pub fn cancelling(&mut self) {
        self.cancelling = true;
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.calls.iter()
    }

    pub fn subject(&self, call_id: &str) -> &str {
        self.calls().find(|call| call.id == call_id).map_or("", |call| &call.subject)
    }

    pub fn line(&self, now_ms: i64, width: usize) -> Option<Line> {
        let elapsed = units::between(self.started_ms.filter(|_| !self.waiting)?, now_ms);
        let spinner = SPINNER[(elapsed / FRAME_MS) as usize % SPINNER.len()];
        let activity = Line::styled(spinner, theme::ACCENT).with(" ", theme::PLAIN).then(&self.activity());
        // The terminal echoes "^C" after the line, and that must not wrap.
        let width = width.saturating_sub(3);
        let room = width.saturating_sub(activity.width().min(MIN_ACTIVITY));
        let mut figures = Line::default();
        for figure in std::iter::once(units::duration(elapsed)).chain(units::spending(self.usage)) {
            let longer = figures.clone().with(&format!(" · {figure}"), theme::DIM);
            if longer.width() > room {
                break;
            }
            figures = longer;
        }
        Some(activity.clip(width - figures.width()).then(&figures))
    }

    /// Says once that something is taking a while.
    pub fn newly_slow(&mut self, now_ms: i64, width: usize) -> Option<Line> {
        self.unannounced_ms.take_if(|since| units::between(*since, now_ms) >= SLOW_MS)?;
        Some(Line::plain("… ").then(&self.activity()).clip(width))
    }

    pub fn activity(&self) -> Line {
        let doing = |verb: &str, subject| Line::plain(verb).then(&Line::headline(subject, theme::PLAIN));
        match (self.calls.first(), &self.phase) {
            _ if self.cancelling => Line::styled(CANCELLING, theme::WARN),
            (Some(call), _) if call.tool == "bash" => doing("Running ", &call.subject),
            (Some(call), _) => doing(&format!("Running {} ", call.tool), &call.subject),
            (None, Phase::Checking(command)) => doing("Checking with ", command),
            (None, Phase::Thinking) => Line::plain("Thinking"),
            (None, Phase::Writing) => Line::plain("Writing"),
            (None, Phase::Held) => Line::plain("Waiting for the off-peak hours"),
            (None, Phase::Retrying) => Line::plain("Retrying"),
            (None, Phase::Team(phase)) => Line::plain(phase_name(*phase)),
            (None, Phase::Finishing) => Line::plain("Finishing"),
        }
    }
}
