//! A run as a person sees it: events in, frames out.

mod children;
pub mod phases;
mod reply;
mod roster;
mod status;
pub mod steps;
pub mod summary;
#[cfg(test)]
mod tests;

use std::mem::{replace, take};

use yu_proto::v1::event::Kind;
use yu_proto::v1::{CheckStatus, Delta, Event, Reply, RunResult};

use super::text::{Line, visible};
use super::{Frame, Layout, Piece, Surface, approval, markdown, theme};
use children::Children;
use reply::Draft;

pub use roster::{Agent, Roster};
pub use status::{FRAME_MS, Status};

/// The most that a one-line item takes, however wide the output is.
const MAX_WIDTH: usize = 160;

/// A blank line parts one section from the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Header,
    Steps,
    Prose,
    Summary,
}

pub struct RunView {
    layout: Layout,
    section: Section,
    lasting: Vec<Piece>,
    status: Status,
    /// The reply that is being written, when standard output is a terminal.
    draft: Draft,
    /// The last reply that asked to finish.
    answer: String,
    /// Whether `answer` is unshown, because it may yet be the one that goes to a pipe.
    withheld: bool,
    /// Whether the answer is lines for an editor, which must not be reflowed.
    is_report: bool,
    children: Children,
    roster: Roster,
}

impl RunView {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            section: Section::Header,
            lasting: Vec::new(),
            status: Status::default(),
            draft: Draft::default(),
            answer: String::new(),
            withheld: false,
            is_report: false,
            children: Children::default(),
            roster: Roster::default(),
        }
    }

    pub fn resize(&mut self, layout: Layout) {
        self.layout = layout;
    }

    pub fn event(&mut self, event: &Event) {
        // A newer daemon may send kinds that this client does not know.
        let Some(kind) = &event.kind else { return };
        self.roster.event(event);
        if !event.agent.is_empty() {
            return self.child_event(&event.agent, kind);
        }
        if !matches!(kind, Kind::Reply(_)) {
            self.end_draft();
        }
        let width = self.layout.width;
        let narrow = width.min(MAX_WIDTH);
        match kind {
            Kind::Started(started) => {
                self.progress(Section::Header, steps::started(&event.run, started, narrow))
            }
            Kind::Routed(routed) => self.progress(Section::Header, steps::routed(routed, narrow)),
            Kind::AgentStarted(_) | Kind::AgentEnded(_) | Kind::ModuleMoved(_) => {}
            Kind::TeamMoved(moved) => self.step(phases::team_moved(moved, width)),
            Kind::Reply(reply) if reply.is_report => self.is_report = true,
            Kind::Reply(reply) => self.reply(reply),
            Kind::ToolCall(_) | Kind::CheckStarted(_) => {}
            Kind::ToolResult(result) => {
                self.step(steps::tool_result(self.status.subject(&result.id), result, narrow))
            }
            Kind::FileChange(change) => self.step(steps::file_change(change, narrow)),
            Kind::Retry(retry) => self.step(steps::retry(retry, width)),
            Kind::Notice(notice) => self.step(steps::notice(notice, width)),
            Kind::Check(check) => {
                if check.status() == CheckStatus::Failed {
                    self.release_answer();
                }
                self.step(steps::check(check, narrow));
            }
            Kind::Question(question) => self.step(approval::question(question, width)),
            Kind::Answer(answer) => {
                self.step(vec![Line::spaces(2).then(&approval::decision(answer.decision()))])
            }
            Kind::Resumed(resumed) => {
                self.progress(Section::Header, steps::resumed(&event.run, resumed, narrow))
            }
            Kind::Held(held) => self.step(steps::held(held, event.time_ms, width)),
            Kind::Steered(steered) => self.step(steps::steered(steered, narrow)),
            Kind::Compaction(compaction) => self.step(steps::compaction(compaction, width)),
            Kind::CacheMiss(miss) => self.step(steps::cache_miss(miss, width)),
            Kind::Result(result) => self.result(result),
        }
        self.status.event(kind, event.time_ms);
    }

    pub fn delta(&mut self, delta: &Delta) {
        self.status.delta(delta);
        if self.layout.answer != Surface::Pipe {
            self.draft.receive(&delta.text);
        }
    }

    /// The user has asked for the run to end.
    pub fn cancelling(&mut self) {
        self.status.cancelling();
        if self.layout.progress != Surface::Rich {
            self.end_draft();
            self.step(vec![Line::plain(status::CANCELLING)]);
        }
    }

    /// All that is new since the last frame, and the live lines.
    pub fn frame(&mut self, now_ms: i64) -> Frame {
        let pieces = self.draft.advance(self.layout);
        self.add(Section::Prose, pieces);
        if self.layout.progress != Surface::Rich {
            let slow = self.status.newly_slow(now_ms, self.layout.width.min(MAX_WIDTH));
            self.step(slow.into_iter().collect());
        }
        let mut live = self.draft.preview().to_vec();
        if !live.is_empty() && self.section != Section::Prose {
            live.insert(0, Line::default());
        }
        if let Some(status) = self.status.line(now_ms, self.layout.width) {
            live.push(Line::default());
            live.extend(self.roster.member_rows(self.layout.width));
            live.push(status);
        }
        Frame { lasting: take(&mut self.lasting), live }
    }

    fn child_event(&mut self, agent: &str, kind: &Kind) {
        let lines = self.children.event(agent, kind, self.layout.width.min(MAX_WIDTH));
        self.step(lines);
        self.status.child_event(kind);
    }

    fn reply(&mut self, reply: &Reply) {
        self.release_answer();
        match self.layout.answer {
            Surface::Rich | Surface::Plain => self.complete_draft(&reply.text),
            Surface::Pipe if reply.calls == 0 => self.withheld = true,
            Surface::Pipe => self.aside(&reply.text),
        }
        if reply.calls == 0 {
            self.answer.clone_from(&reply.text);
        }
    }

    fn result(&mut self, result: &RunResult) {
        let width = self.layout.width;
        self.step(self.status.calls().map(|call| steps::unfinished(call, width.min(MAX_WIDTH))).collect());
        let is_last_answer = result.summary.trim() == self.answer.trim();
        if !is_last_answer {
            self.release_answer();
        }
        match self.layout.answer {
            _ if result.summary.is_empty() => {}
            Surface::Rich | Surface::Plain if is_last_answer => {}
            Surface::Rich | Surface::Plain if !self.is_report => self.complete_draft(&result.summary),
            Surface::Rich | Surface::Plain | Surface::Pipe => {
                let end = if result.summary.ends_with('\n') { "" } else { "\n" };
                self.add(Section::Prose, vec![Piece::Verbatim(visible(&result.summary) + end)]);
            }
        }
        self.progress(Section::Summary, summary::summary(result, width));
    }

    /// Shows what the deltas have not yet brought of a reply's text.
    fn complete_draft(&mut self, text: &str) {
        if !text.starts_with(self.draft.received()) {
            self.end_draft();
        }
        self.draft.receive(&text[self.draft.received().len()..]);
        self.end_draft();
    }

    fn end_draft(&mut self) {
        let pieces = take(&mut self.draft).finish(self.layout);
        self.add(Section::Prose, pieces);
    }

    fn release_answer(&mut self) {
        if take(&mut self.withheld) {
            self.aside(&self.answer.clone());
        }
    }

    /// Shows the model's words as progress, because standard output takes only the final answer.
    fn aside(&mut self, text: &str) {
        let lines = match self.layout.progress {
            Surface::Rich => markdown::render(text, self.layout.width),
            Surface::Plain | Surface::Pipe => Line::each(text.trim(), theme::PLAIN),
        };
        self.progress(Section::Prose, lines);
    }

    fn step(&mut self, lines: Vec<Line>) {
        self.progress(Section::Steps, lines);
    }

    fn progress(&mut self, section: Section, lines: Vec<Line>) {
        self.add(section, lines.into_iter().map(Piece::Progress).collect());
    }

    fn add(&mut self, section: Section, pieces: Vec<Piece>) {
        if !pieces.is_empty() && replace(&mut self.section, section) != section {
            self.lasting.push(Piece::Progress(Line::default()));
        }
        self.lasting.extend(pieces);
    }
}
