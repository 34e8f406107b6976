//! The lines for each thing that happens in a run.

use anstyle::Style;
use yu_proto::v1::{
    CacheMiss, ChangeKind, Check, CheckStatus, Compaction, FileChange, Held, Notice, NoticeKind, Resumed,
    Retry, Routed, Started, Steered, ToolCall, ToolResult,
};

use crate::render::text::{self, Line};
use crate::render::theme::{self, Look};
use crate::render::{diff, units};

const DIFF_LINES: usize = 24;
/// How many lines of an excerpt's start, and of its end, are shown.
const EXCERPT_HEAD: usize = 2;
const EXCERPT_TAIL: usize = 5;
const DETAIL_INDENT: usize = 4;
/// Anything quicker is not worth a figure.
const NOTABLE_MS: u64 = 1000;

pub fn started(run: &str, started: &Started, width: usize) -> Vec<Line> {
    let effort = if started.effort == "none" { "no thinking" } else { &started.effort };
    let facts = [&format!("run {run}"), &started.model, effort, &started.workspace];
    let facts: Vec<&str> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    vec![
        Line::styled("› ", theme::ACCENT).then(&Line::headline(&started.task, theme::BOLD)).clip(width),
        Line::spaces(2).with(&facts.join(" · "), theme::DIM).clip(width),
    ]
}

pub fn resumed(run: &str, resumed: &Resumed, width: usize) -> Vec<Line> {
    let Resumed { title, model, effort, .. } = resumed.clone();
    started(
        run,
        &Started { task: title, model, effort, workspace: "resumed".into(), ..Started::default() },
        width,
    )
}

/// The usual choice is not worth a line.
pub fn routed(routed: &Routed, width: usize) -> Vec<Line> {
    let Routed { agent_type, model, effort, reason, model_reason } = routed;
    let agent = (agent_type != "coding").then(|| format!("{agent_type} agent: {reason}"));
    let model = (!model_reason.is_empty()).then(|| format!("{model} at {effort}: {model_reason}"));
    agent.into_iter().chain(model).map(|text| Line::spaces(2).with(&text, theme::DIM).clip(width)).collect()
}

pub fn steered(steered: &Steered, width: usize) -> Vec<Line> {
    vec![Line::styled("› ", theme::ACCENT).then(&Line::headline(&steered.text, theme::BOLD)).clip(width)]
}

pub fn compaction(compaction: &Compaction, width: usize) -> Vec<Line> {
    remark(format!("Compacted the conversation, which had about {} tokens.", compaction.before_tokens), width)
}

pub fn cache_miss(miss: &CacheMiss, width: usize) -> Vec<Line> {
    remark(format!("{} tokens missed the cache: {}.", miss.lost_tokens, miss.detail), width)
}

fn remark(text: String, width: usize) -> Vec<Line> {
    notice(&Notice { level: NoticeKind::Info.into(), text }, width)
}

pub fn tool_result(subject: &str, result: &ToolResult, width: usize) -> Vec<Line> {
    let (mark, style) = if result.ok { ("•", theme::GOOD) } else { ("✗", theme::BAD) };
    let note = timed(&result.summary, result.elapsed_ms);
    let mut lines = vec![item(label(mark, style, &result.tool, subject), &note, width)];
    if !result.ok {
        lines.extend(excerpt(&result.excerpt, width));
    }
    lines
}

/// A call that was still running when the run ended.
pub fn unfinished(call: &ToolCall, width: usize) -> Line {
    item(label("■", theme::WARN, &call.tool, &call.subject), "not finished", width)
}

pub fn file_change(change: &FileChange, width: usize) -> Vec<Line> {
    let verb = match change.change() {
        ChangeKind::Created => "created",
        ChangeKind::Deleted => "deleted",
        ChangeKind::Modified | ChangeKind::Unspecified => "changed",
    };
    let mut counts = Line::default();
    for (sign, count, style) in [('+', change.added, theme::GOOD), ('-', change.removed, theme::BAD)] {
        if count > 0 {
            counts.push(&format!(" {sign}{count}"), style);
        }
    }
    let title = Line::styled(&format!("  {verb} "), theme::DIM).with(&change.path, theme::PLAIN);
    let mut lines = vec![title.clip(width.saturating_sub(counts.width())).then(&counts)];
    if change.change() != ChangeKind::Deleted {
        let hunks = diff::hunks(&change.diff, DIFF_LINES, width.saturating_sub(DETAIL_INDENT));
        lines.extend(text::indent(hunks, DETAIL_INDENT));
    }
    lines
}

pub fn retry(retry: &Retry, width: usize) -> Vec<Line> {
    let text = format!("Retry {} in {}: {}", retry.attempt, units::duration(retry.delay_ms), retry.cause);
    text::hang(&Line::styled("↻ ", theme::WARN), Line::each(&text, theme::WARN), width)
}

pub fn notice(notice: &Notice, width: usize) -> Vec<Line> {
    let (mark, style) = match notice.level() {
        NoticeKind::Warning => ("! ", theme::WARN),
        NoticeKind::Nudge => ("→ ", theme::DIM),
        NoticeKind::Info | NoticeKind::Unspecified => ("· ", theme::DIM),
    };
    text::hang(&Line::styled(mark, style), Line::each(&notice.text, style), width)
}

pub fn held(held: &Held, now_ms: i64, width: usize) -> Vec<Line> {
    let wait = units::duration(units::between(now_ms, held.until_ms));
    remark(format!("Held for the off-peak hours: starts {}, in {wait}.", held.until), width)
}

pub fn check(check: &Check, width: usize) -> Vec<Line> {
    let look = check_look(check);
    let note = timed(&verdict(check), check.elapsed_ms);
    let mut lines = vec![item(label(look.mark, look.style, "check", &check.command), &note, width)];
    if check.status() != CheckStatus::Passed {
        lines.extend(excerpt(&check.excerpt, width));
    }
    lines
}

/// A check's finding in a few words.
pub fn verdict(check: &Check) -> String {
    let word = check_look(check).word;
    match check.status() {
        CheckStatus::Passed if check.reused => "already passed on these files".into(),
        CheckStatus::Passed => word.into(),
        _ if check.summary.is_empty() => word.into(),
        _ => format!("{word}: {}", check.summary),
    }
}

pub fn check_look(check: &Check) -> Look {
    let (mark, word, style) = match check.status() {
        CheckStatus::Passed => ("✓", "passed", theme::GOOD),
        CheckStatus::Failed => ("✗", "failed", theme::BAD),
        CheckStatus::Unknown | CheckStatus::Unspecified => ("?", "unknown", theme::WARN),
    };
    Look { mark, word, style }
}

/// What happened, and to what.
pub fn label(mark: &str, style: Style, name: &str, subject: &str) -> Line {
    let label = Line::styled(mark, style).with(" ", theme::PLAIN).with(name, theme::BOLD);
    if subject.is_empty() {
        label
    } else {
        label.with(" ", theme::PLAIN).then(&Line::headline(subject, theme::PLAIN))
    }
}

/// One line. A long subject is cut before the note is, down to half of the width.
fn item(head: Line, note: &str, width: usize) -> Line {
    if note.is_empty() {
        return head.clip(width);
    }
    let note = Line::styled(" · ", theme::DIM).then(&Line::headline(note, theme::DIM));
    head.clip(width.saturating_sub(note.width()).max(width / 2)).then(&note).clip(width)
}

fn timed(note: &str, elapsed_ms: u64) -> String {
    match (note, elapsed_ms) {
        (_, ..NOTABLE_MS) => note.into(),
        ("", _) => units::duration(elapsed_ms),
        _ => format!("{note} · {}", units::duration(elapsed_ms)),
    }
}

fn excerpt(text: &str, width: usize) -> Vec<Line> {
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    if lines.len() > EXCERPT_HEAD + 1 + EXCERPT_TAIL {
        lines.splice(EXCERPT_HEAD..lines.len() - EXCERPT_TAIL, ["…"]);
    }
    lines.iter().map(|line| Line::spaces(DETAIL_INDENT).with(line, theme::DIM).clip(width)).collect()
}
