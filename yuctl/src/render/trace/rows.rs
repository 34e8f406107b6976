//! What the listing and the page both say of each event.

use yu_proto::v1::event::Kind;
use yu_proto::v1::{CheckStatus, FileChange, NoticeKind, Reply, RunState, ToolCall, ToolResult, Usage};

use super::timeline::{Context, Entry, Timeline};
use crate::render::run::steps::{self, label};
use crate::render::run::{phases, summary};
use crate::render::text::{self, Line, UNBOUNDED};
use crate::render::{approval, diff, theme, units};

const ERROR_LINES: usize = 3;

pub struct Row<'a> {
    pub entry: &'a Entry,
    pub depth: usize,
    pub head: Line,
    /// Follows the head, and is never cut.
    pub figures: Line,
    /// What the listing shows below the row.
    pub brief: Vec<Line>,
    /// What the page shows below it.
    pub whole: Vec<Line>,
    /// Whether the page folds that away.
    pub folded: bool,
}

pub fn rows(timeline: &Timeline) -> impl Iterator<Item = Row<'_>> {
    timeline.entries.iter().filter_map(|entry| row(timeline, entry)).map(Row::nested)
}

/// Which run this is.
pub fn facts(timeline: &Timeline) -> String {
    let run = &timeline.run;
    format!("run {} · session {} · {}", run.run, run.session, run.workspace)
}

/// How the run ended, or where it stands.
pub fn verdict(timeline: &Timeline, width: usize) -> Vec<Line> {
    let run = &timeline.run;
    let usage = run.usage.unwrap_or_default();
    let mut lines = match timeline.entries.last().and_then(|entry| entry.event.kind.as_ref()) {
        Some(Kind::Result(result)) => summary::summary(result, width),
        _ => {
            let (word, command) = match run.state() {
                RunState::Parked => (Line::styled("interrupted", theme::WARN), "resume"),
                _ => (theme::state(run), "tail"),
            };
            let figures = [vec![units::count(run.steps as usize, "step")], units::spending(usage)].concat();
            let advice = format!("`yuctl {command} {}` takes it from here.", run.run);
            let lines = vec![word.then(&dotted(&figures)), Line::plain(&advice)];
            text::hang(&Line::styled("… ", theme::DIM), lines, width)
        }
    };
    if usage != Usage::default() {
        lines.extend(text::hang(&Line::spaces(2), vec![Line::styled(&tokens(usage), theme::DIM)], width));
    }
    lines
}

pub fn tokens(usage: Usage) -> String {
    let [hit, miss, output] = [usage.hit, usage.miss, usage.output].map(units::tokens);
    format!("{hit} hit · {miss} miss · {output} out")
}

fn row<'a>(timeline: &'a Timeline, entry: &'a Entry) -> Option<Row<'a>> {
    let row = |mark, style, name, subject| Row::new(entry, label(mark, style, name, subject));
    Some(match entry.event.kind.as_ref()? {
        Kind::Started(started) => row("›", theme::ACCENT, "task", &started.task)
            .noting(&[&started.model, &started.effort])
            .quoting(&started.task)
            .outermost(),
        Kind::Resumed(resumed) => {
            row("›", theme::ACCENT, "resumed", "").noting(&[&resumed.model, &resumed.effort]).outermost()
        }
        Kind::Held(held) => {
            row("·", theme::DIM, "held", "").noting(&[format!("until {}", held.until)]).outermost()
        }
        Kind::Routed(routed) => {
            row("·", theme::DIM, "routed", &format!("to {}: {}", routed.agent_type, routed.reason))
                .noting(&[&routed.model, &routed.effort, &routed.model_reason])
                .outermost()
        }
        Kind::AgentStarted(started) => {
            row("›", theme::ACCENT, &started.agent_type, &started.task).quoting(&started.task).outermost()
        }
        Kind::AgentEnded(ended) => {
            let (mark, style) = if ended.ok { ("✓", theme::GOOD) } else { ("✗", theme::BAD) };
            let figures = [units::count(ended.steps as usize, "step"), latency(ended.elapsed_ms)];
            row(mark, style, "ended", &ended.summary).noting(&figures).quoting(&ended.summary).outermost()
        }
        Kind::TeamMoved(moved) => {
            row("◆", theme::ACCENT, phases::phase_name(moved.phase()), &moved.detail).outermost()
        }
        Kind::ModuleMoved(moved) => {
            let (word, style) = phases::state_look(moved.state());
            row("◇", style, word, &moved.detail).quoting(&moved.detail).outermost()
        }
        Kind::Steered(steered) => {
            row("›", theme::ACCENT, "steered", &steered.text).quoting(&steered.text).outermost()
        }
        Kind::Reply(reply) => request(entry, reply),
        Kind::ToolCall(call) => tool_call(entry, call, timeline.result_of(entry)),
        // Each is shown with its call.
        Kind::ToolResult(_) => return None,
        Kind::FileChange(change) => file_change(entry, change),
        Kind::Retry(retry) => row("↻", theme::WARN, "retry", &retry.cause)
            .noting(&[format!("attempt {}", retry.attempt), format!("waits {}", latency(retry.delay_ms))])
            .quoting(&retry.cause)
            .outermost(),
        Kind::Notice(notice) => match notice.level() {
            NoticeKind::Warning => row("!", theme::WARN, "warning", &notice.text),
            NoticeKind::Nudge => row("→", theme::WARN, "nudge", &notice.text),
            NoticeKind::Info | NoticeKind::Unspecified => row("·", theme::DIM, "note", &notice.text),
        }
        .quoting(&notice.text),
        Kind::CacheMiss(miss) => row("!", theme::WARN, "cache miss", &miss.detail)
            .noting(&[format!("{} tokens", units::tokens(miss.lost_tokens))]),
        Kind::Compaction(compaction) => {
            let before = format!("from {} tokens", units::tokens(compaction.before_tokens));
            let usage = compaction.usage.unwrap_or_default();
            let row = row("≡", theme::ACCENT, "compacted", "").outermost();
            row.noting(&[before, tokens(usage), units::dollars(usage.usd)]).folding(&compaction.summary)
        }
        Kind::Question(question) => row("?", theme::WARN, "asked", &question.command)
            .noting(&[question.permissions.join(", ")])
            .quoting(&question.command),
        Kind::Answer(answer) => Row::new(entry, Line::spaces(2).then(&approval::decision(answer.decision()))),
        Kind::CheckStarted(check) => {
            // Its finding has a row, unless the check is still running or was interrupted.
            let mut later = timeline.after(entry).filter_map(|entry| entry.event.kind.as_ref());
            let end = later.find(|kind| matches!(kind, Kind::Check(_) | Kind::Resumed(_) | Kind::Result(_)));
            if let Some(Kind::Check(_)) = end {
                return None;
            }
            row("■", theme::WARN, "check", &check.command).noting(&["no result"])
        }
        Kind::Check(check) => {
            let look = steps::check_look(check);
            let row = row(look.mark, look.style, "check", &check.command)
                .noting(&[steps::verdict(check), latency(check.elapsed_ms)])
                .folding(&check.excerpt);
            if check.status() == CheckStatus::Passed { row } else { row.failing(&check.excerpt) }
        }
        Kind::Result(result) => {
            let look = theme::outcome(result.outcome());
            row(look.mark, look.style, look.word, &result.cause).quoting(&result.cause).outermost()
        }
    })
}

fn request<'a>(entry: &'a Entry, reply: &Reply) -> Row<'a> {
    let Context { context_tokens, context_growth } = entry.context.unwrap_or_default();
    let (sign, usage) = (if context_growth < 0 { '-' } else { '+' }, reply.usage.unwrap_or_default());
    let [context, growth] = [context_tokens, context_growth.unsigned_abs()].map(units::tokens);
    let figures = [
        format!("context {context} ({sign}{growth})"),
        tokens(usage),
        units::dollars(usage.usd),
        latency(reply.elapsed_ms),
    ];
    let head = Line::styled(&format!("step {}", reply.step), theme::ACCENT.bold());
    let thought = Line::each(entry.reasoning.as_deref().unwrap_or_default().trim(), theme::DIM.italic());
    let said = reply.text.trim();
    let gist = (!said.is_empty()).then(|| Line::headline(said, theme::PLAIN).clip(super::MAX_WIDTH));
    Row {
        brief: thought.iter().cloned().chain(gist).collect(),
        whole: [thought, Line::each(said, theme::PLAIN)].concat(),
        ..Row::new(entry, head).noting(&figures).outermost()
    }
}

fn tool_call<'a>(entry: &'a Entry, call: &ToolCall, result: Option<&ToolResult>) -> Row<'a> {
    let row =
        |mark, style| Row::new(entry, label(mark, style, &call.tool, &call.subject)).quoting(&call.subject);
    let Some(result) = result else { return row("■", theme::WARN).noting(&["no result"]) };
    let row = if result.ok { row("•", theme::GOOD) } else { row("✗", theme::BAD) };
    let row = row.noting(&[&result.summary, &latency(result.elapsed_ms)]).folding(&result.excerpt);
    if result.ok { row } else { row.failing(&result.excerpt) }
}

fn file_change<'a>(entry: &'a Entry, change: &FileChange) -> Row<'a> {
    let head = steps::file_change(change, UNBOUNDED).into_iter().next().unwrap_or_default();
    Row { whole: diff::patch(&change.diff), ..Row::new(entry, head) }
}

impl<'a> Row<'a> {
    fn new(entry: &'a Entry, head: Line) -> Self {
        let (figures, brief, whole) = Default::default();
        Self { entry, depth: 1, head, figures, brief, whole, folded: false }
    }

    /// It is no part of a step.
    fn outermost(self) -> Self {
        Self { depth: self.depth - 1, ..self }
    }

    /// Sub-agents' rows interleave, so each names its agent.
    fn nested(self) -> Self {
        let agent = &self.entry.event.agent;
        if agent.is_empty() {
            return self;
        }
        let margin =
            Line::styled(&format!("{agent} │ "), theme::DIM).then(&Line::spaces(self.depth * super::INDENT));
        let brief = self.brief.iter().map(|line| Line::spaces(margin.width()).then(line)).collect();
        Self { depth: agent.split('.').count() + 1, head: margin.then(&self.head), brief, ..self }
    }

    fn noting(self, figures: &[impl AsRef<str>]) -> Self {
        Self { figures: dotted(figures), ..self }
    }

    /// Gives the page all of a text whose first line is in the head.
    fn quoting(mut self, text: &str) -> Self {
        if text.trim().contains('\n') {
            self.whole.extend(Line::each(text.trim(), theme::PLAIN));
        }
        self
    }

    fn folding(mut self, output: &str) -> Self {
        self.whole.extend(Line::each(output.trim_end(), theme::DIM));
        Self { folded: true, ..self }
    }

    /// The listing gets the end of the output, where the error usually is.
    fn failing(self, output: &str) -> Self {
        let last = output.lines().rev().filter(|line| !line.trim().is_empty()).take(ERROR_LINES);
        let mut brief: Vec<Line> =
            last.map(|line| Line::styled(line, theme::DIM).clip(super::MAX_WIDTH)).collect();
        brief.reverse();
        Self { brief, folded: false, ..self }
    }
}

fn dotted(figures: &[impl AsRef<str>]) -> Line {
    let figures = figures.iter().map(AsRef::as_ref).filter(|figure| !figure.is_empty());
    figures.fold(Line::default(), |line, figure| {
        line.with(" · ", theme::DIM).then(&Line::headline(figure, theme::DIM))
    })
}

fn latency(ms: u64) -> String {
    if ms < 1000 { format!("{ms}ms") } else { units::duration(ms) }
}
