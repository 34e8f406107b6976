use yu_proto::v1::*;

use super::*;
use crate::render::text::{UNBOUNDED, styled, unstyled};

const RICH: Layout = Layout { answer: Surface::Rich, progress: Surface::Rich, width: 72 };
const PLAIN: Layout = Layout { answer: Surface::Plain, progress: Surface::Plain, width: 72 };
const PIPED: Layout = Layout { answer: Surface::Pipe, progress: Surface::Pipe, width: UNBOUNDED };
const USAGE: Usage = Usage { hit: 900, miss: 100, output: 50, usd: 0.0012 };
const ANSWER: &str = "Fixed **the parser**:\n\n- it kept\tthe last token";

fn event(kind: Kind) -> Event {
    Event { run: "k3f9a2".into(), kind: Some(kind), ..Event::default() }
}

fn started(task: &str) -> Kind {
    let (model, effort, workspace) = ("deepseek-flash".into(), "high".into(), "/home/ada/app".into());
    Kind::Started(Started { task: task.into(), model, effort, workspace, ..Started::default() })
}

fn reply(text: &str, calls: u32) -> Kind {
    Kind::Reply(Reply { text: text.into(), calls, usage: Some(USAGE), ..Reply::default() })
}

fn call(tool: &str, subject: &str) -> Kind {
    Kind::ToolCall(ToolCall { id: tool.into(), tool: tool.into(), subject: subject.into() })
}

/// A result with an excerpt is a failure.
fn tool_result(tool: &str, summary: &str, excerpt: &str) -> Kind {
    let (id, ok) = (tool.into(), excerpt.is_empty());
    let (tool, summary, excerpt) = (tool.into(), summary.into(), excerpt.into());
    Kind::ToolResult(ToolResult { id, tool, ok, summary, excerpt, elapsed_ms: if ok { 3 } else { 2400 } })
}

fn change(path: &str, diff: &str) -> Kind {
    let change = ChangeKind::Modified.into();
    Kind::FileChange(FileChange { path: path.into(), change, diff: diff.into(), added: 1, removed: 1 })
}

fn check(status: CheckStatus, excerpt: &str) -> Check {
    let (command, summary) = ("make test".into(), "exit 2".into());
    Check { command, status: status.into(), summary, excerpt: excerpt.into(), ..Check::default() }
}

fn result(outcome: Outcome, summary: &str) -> RunResult {
    let (outcome, summary) = (outcome.into(), summary.into());
    RunResult { outcome, summary, usage: Some(USAGE), steps: 4, elapsed_ms: 12_300, ..RunResult::default() }
}

fn a_repaired_fix() -> Vec<Kind> {
    let passed = check(CheckStatus::Passed, "");
    vec![
        started("Fix the failing test"),
        reply("I'll look at the *parser* first.", 3),
        call("read", "src/parse.rs"),
        call("grep", "fn flush"),
        tool_result("read", "120 lines", ""),
        tool_result("grep", "2 matches", ""),
        call("bash", "cargo test --workspace --all-targets --no-fail-fast -- --nocapture parser\necho done"),
        tool_result("bash", "exit 101", "1\n2\n3\n4\n\n5\n6\n7\n8\nassertion failed\n"),
        Kind::Retry(Retry { attempt: 1, delay_ms: 1500, cause: "the API is overloaded (503)".into() }),
        reply("All tests pass.", 0),
        Kind::Check(check(CheckStatus::Failed, "last_token FAILED")),
        reply("", 1),
        call("edit", "src/parse.rs"),
        tool_result("edit", "", ""),
        change("src/parse.rs", "@@ -7,2 +7,2 @@\n fn end() {\n-    drop();\n+    flush();\n"),
        Kind::Notice(Notice { level: NoticeKind::Warning.into(), text: "The Makefile changed.".into() }),
        reply(ANSWER, 0),
        Kind::Check(passed.clone()),
        Kind::Result(RunResult {
            files: vec!["Makefile".into(), "src/parse.rs".into()],
            check: Some(passed),
            ..result(Outcome::Verified, ANSWER)
        }),
    ]
}

#[derive(Debug, Default, PartialEq)]
struct Output {
    both: String,
    answer: String,
}

impl Output {
    fn record(&mut self, frame: Frame) {
        for piece in frame.lasting {
            let (text, is_answer) = match piece {
                Piece::Progress(line) => (unstyled(&[line]), false),
                Piece::Answer(line) => (unstyled(&[line]), true),
                Piece::Verbatim(text) => (text, true),
            };
            self.both += &text;
            self.answer += if is_answer { &text } else { "" };
        }
    }
}

/// Plays the events, with up to `streamed` characters of each reply arriving first as deltas.
fn play(kinds: Vec<Kind>, layout: Layout, streamed: usize) -> Output {
    let mut view = RunView::new(layout);
    let mut output = Output::default();
    for kind in kinds {
        if let Kind::Reply(reply) = &kind {
            for character in reply.text.chars().take(streamed) {
                view.delta(&Delta { text: character.into(), ..Delta::default() });
                output.record(view.frame(0));
            }
        }
        view.event(&event(kind));
        output.record(view.frame(0));
    }
    output
}

#[test]
fn a_run_reads_well_on_each_surface() {
    let narrow = Layout { width: 36, ..RICH };
    for (name, layout) in [("rich", RICH), ("narrow", narrow), ("plain", PLAIN), ("piped", PIPED)] {
        insta::assert_snapshot!(name, play(a_repaired_fix(), layout, 0).both);
    }
}

#[test]
fn a_live_run_leaves_the_same_text_as_its_replay() {
    for layout in [RICH, PLAIN, PIPED] {
        for streamed in [9, usize::MAX] {
            assert_eq!(play(a_repaired_fix(), layout, streamed), play(a_repaired_fix(), layout, 0));
        }
    }
}

#[test]
fn a_pipe_gets_the_final_answer_and_nothing_else() {
    let layout = Layout { answer: Surface::Pipe, ..RICH };
    assert_eq!(play(a_repaired_fix(), layout, usize::MAX).answer, format!("{ANSWER}\n"));
}

#[test]
fn text_that_a_retry_voids_is_not_joined_to_the_next_reply() {
    let mut view = RunView::new(RICH);
    view.delta(&Delta { text: "Half a sen".into(), ..Delta::default() });
    view.event(&event(Kind::Retry(Retry { attempt: 1, delay_ms: 500, cause: "cut".into() })));
    view.event(&event(reply("Half a sentence.", 0)));
    let mut output = Output::default();
    output.record(view.frame(0));
    assert_eq!(output.both, "\nHalf a sen\n\n↻ Retry 1 in 0.5s: cut\n\nHalf a sentence.\n");
}

#[test]
fn control_sequences_stay_text_wherever_they_come_from() {
    const EVIL: &str = "a\x1b[2J\x07\r\u{9b}\u{202e}b";
    let kinds = vec![
        started(EVIL),
        reply(EVIL, 2),
        call(EVIL, EVIL),
        tool_result(EVIL, EVIL, EVIL),
        change(EVIL, EVIL),
        Kind::Retry(Retry { cause: EVIL.into(), ..Retry::default() }),
        Kind::Notice(Notice { text: EVIL.into(), ..Notice::default() }),
        call("bash", EVIL),
        Kind::Result(RunResult {
            files: vec![EVIL.into()],
            cause: EVIL.into(),
            hint: EVIL.into(),
            check: Some(Check { command: EVIL.into(), summary: EVIL.into(), ..Check::default() }),
            ..result(Outcome::Failed, EVIL)
        }),
    ];
    for layout in [RICH, PLAIN, PIPED] {
        let shown = play(kinds.clone(), Layout { width: 160, ..layout }, 3).both;
        assert_eq!(shown.matches("a␛[2J␇␍\\u{9b}\\u{202e}b").count(), 17, "{shown}");
        assert_eq!(visible(&shown), shown);
    }
}

#[test]
fn the_live_lines_follow_the_activity() {
    let mut view = RunView::new(RICH);
    let mut after = |kind: Option<Kind>, text: &str| {
        match kind {
            Some(kind) => view.event(&event(kind)),
            None => view.delta(&Delta { text: text.into(), ..Delta::default() }),
        }
        unstyled(&view.frame(3200).live)
    };
    assert_eq!(after(Some(started("Fix")), ""), "\n⠹ Thinking · 3.2s\n");
    assert_eq!(after(None, "Let me **look**"), "\nLet me look\n\n⠹ Writing · 3.2s\n");
    after(Some(reply("Let me **look**.", 1)), "");
    assert_eq!(after(Some(call("bash", "make")), ""), "\n⠹ Running make · 3.2s · $0.0012 · 90% cached\n");
    assert_eq!(after(Some(Kind::Result(result(Outcome::Cancelled, ""))), ""), "");
}

#[test]
fn a_narrow_live_line_drops_whole_figures() {
    let mut view = RunView::new(Layout { width: 44, ..RICH });
    for kind in [started("Fix"), reply("", 1), call("bash", "cargo test --workspace")] {
        view.event(&event(kind));
    }
    assert_eq!(unstyled(&view.frame(0).live), "\n⠋ Running cargo test --… · 0.0s · $0.0012\n");
}

#[test]
fn without_a_live_line_a_slow_call_is_announced_once() {
    let mut view = RunView::new(PIPED);
    view.event(&event(call("bash", "make")));
    let shown = [1999, 2000, 9000].map(|now_ms| {
        let mut output = Output::default();
        output.record(view.frame(now_ms));
        output.both
    });
    assert_eq!(shown, ["", "\n… Running make\n", ""]);
}

#[test]
fn a_failure_is_red_and_names_its_cause_and_remedy() {
    let failed = RunResult {
        cause: "no API key".into(),
        hint: "Run `yuctl login`.".into(),
        ..result(Outcome::Failed, "")
    };
    insta::assert_snapshot!(styled(&summary::summary(&failed, 72)).replace('\x1b', "␛"));
}
