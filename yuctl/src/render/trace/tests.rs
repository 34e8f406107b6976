use serde_json::{Value, json};
use yu_proto::v1::event::Kind;
use yu_proto::v1::*;

use super::*;
use crate::render::text::unstyled;

fn timeline(state: RunState, kinds: Vec<Kind>) -> Timeline {
    timeline_of_agents(state, kinds.into_iter().map(|kind| ("", kind)).collect())
}

/// Its events are half a second apart.
fn timeline_of_agents(state: RunState, kinds: Vec<(&str, Kind)>) -> Timeline {
    let (run, session, workspace) = ("k3f9a2".into(), "s81b".into(), "/home/ada/app".into());
    let run = Run {
        run,
        session,
        workspace,
        state: state.into(),
        steps: 2,
        usage: Some(usage(9000, 3000)),
        ..Run::default()
    };
    let mut timeline = Timeline::default();
    for (seq, (agent, kind)) in (1..).zip(kinds) {
        let event = Event {
            run: run.run.clone(),
            seq,
            time_ms: 500 * seq as i64,
            agent: agent.into(),
            kind: Some(kind),
        };
        timeline.add(TraceResponse { run: Some(run.clone()), event: Some(event), reasoning: None });
    }
    timeline
}

fn usage(hit: u64, miss: u64) -> Usage {
    Usage { hit, miss, output: 50, usd: miss as f64 / 1e6 }
}

fn started(task: &str) -> Kind {
    Kind::Started(Started {
        task: task.into(),
        model: "deepseek-flash".into(),
        effort: "high".into(),
        ..Started::default()
    })
}

fn reply(step: u32, text: &str, hit: u64, miss: u64) -> Kind {
    Kind::Reply(Reply {
        step,
        text: text.into(),
        usage: Some(usage(hit, miss)),
        elapsed_ms: 1200,
        ..Reply::default()
    })
}

fn call(id: &str, subject: &str) -> Kind {
    Kind::ToolCall(ToolCall { id: id.into(), tool: "bash".into(), subject: subject.into() })
}

/// A result with an excerpt is a failure.
fn result(id: &str, excerpt: &str, elapsed_ms: u64) -> Kind {
    let (ok, summary) = (excerpt.is_empty(), format!("exit {}", u8::from(!excerpt.is_empty())));
    Kind::ToolResult(ToolResult {
        id: id.into(),
        tool: "bash".into(),
        ok,
        summary,
        excerpt: excerpt.into(),
        elapsed_ms,
    })
}

fn checking() -> Kind {
    Kind::CheckStarted(CheckStarted { command: "make test".into() })
}

fn eventful() -> Timeline {
    let check = Check { command: "make test".into(), status: CheckStatus::Passed.into(), ..Check::default() };
    let kinds = vec![
        started("Fix the parser\nand the lexer"),
        Kind::Retry(Retry { attempt: 1, delay_ms: 500, cause: "503 busy".into() }),
        reply(1, "Looking.", 0, 4000),
        call("a", &"cargo test ".repeat(20)),
        call("b", "curl example.com"),
        Kind::Question(Question {
            command: "curl example.com".into(),
            permissions: vec!["network".into()],
            ..Question::default()
        }),
        Kind::Answer(Answer { decision: Decision::Once.into(), ..Answer::default() }),
        result("a", "one\ntwo\n\nthree\n\x1b[31mfour\n", 2400),
        result("b", "", 30),
        Kind::FileChange(FileChange {
            path: "src/a.rs".into(),
            added: 2,
            removed: 1,
            ..FileChange::default()
        }),
        Kind::Notice(Notice {
            level: NoticeKind::Nudge.into(),
            text: "That repeats an earlier call.".into(),
        }),
        reply(2, "", 0, 5200),
        Kind::CacheMiss(CacheMiss {
            detail: "the cache had expired".into(),
            lost_tokens: 4000,
            ..CacheMiss::default()
        }),
        call("a", "sleep 600"),
        Kind::Resumed(Resumed::default()),
        Kind::Steered(Steered { text: "Be brief.".into() }),
        Kind::Compaction(Compaction {
            before_tokens: 5200,
            summary: "So far…".into(),
            usage: Some(usage(5100, 100)),
        }),
        reply(3, "Done.", 900, 300),
        checking(),
        Kind::Check(check.clone()),
        Kind::Result(RunResult {
            outcome: Outcome::Verified.into(),
            check: Some(check),
            steps: 3,
            ..RunResult::default()
        }),
    ];
    timeline(RunState::Ended, kinds)
}

#[test]
fn the_listing_has_a_line_for_each_thing_that_happened() {
    insta::assert_snapshot!(unstyled(&listing(&eventful(), 90)));
}

#[test]
fn an_interrupted_run_shows_what_never_ended() {
    let timeline = timeline(RunState::Parked, vec![started("Fix it"), reply(1, "Done.", 0, 10), checking()]);
    insta::assert_snapshot!(unstyled(&listing(&timeline, 90)));
}

#[test]
fn sub_agents_are_nested_and_keep_their_own_calls_and_contexts() {
    let began = |task: &str| {
        Kind::AgentStarted(AgentStarted {
            agent_type: "search".into(),
            task: task.into(),
            ..AgentStarted::default()
        })
    };
    let ended = AgentEnded { ok: true, summary: "In a.rs".into(), steps: 1, elapsed_ms: 2000 };
    let kinds = vec![
        ("", started("Fix it")),
        ("", reply(1, "", 0, 4000)),
        ("", call("a", "the parent's")),
        ("1", began("Find the parser")),
        ("1", reply(1, "Looking.", 4000, 200)),
        ("1", call("a", "the child's")),
        ("1.2", began("Read it")),
        ("1", result("a", "", 7)),
        ("1", Kind::AgentEnded(ended)),
        ("", result("a", "", 3000)),
        ("", reply(2, "", 4000, 100)),
    ];
    insta::assert_snapshot!(unstyled(&listing(&timeline_of_agents(RunState::Running, kinds), 100)));
}

#[test]
fn the_record_gives_context_growth_and_ties_each_call_to_its_own_result() {
    let record = serde_json::to_value(eventful().entries).unwrap();
    let fields = |kind: &str, names: &[&str]| -> Value {
        let lines = record.as_array().unwrap().iter().filter(|line| line["type"] == kind);
        lines.map(|line| names.iter().map(|name| line[name].clone()).collect::<Value>()).collect()
    };
    assert_eq!(
        fields("reply", &["run_elapsed_ms", "context_tokens", "context_growth"]),
        json!([[1000, 4000, 4000], [5500, 5200, 1200], [8500, 1200, -4000]])
    );
    assert_eq!(fields("tool_call", &["result_seq", "latency_ms"]), json!([[8, 2400], [9, 30], [null, null]]));
    assert_eq!(fields("tool_result", &["call_seq", "latency_ms"]), json!([[4, 2400], [5, 30]]));
}

#[test]
fn the_plot_scales_each_panel_by_itself_and_keeps_its_ticks_few() {
    let page = page(&timeline(
        RunState::Ended,
        (1..=200).map(|step| reply(step, "", 1000 * u64::from(step), 10)).collect(),
    ));
    let count = |text| page.matches(text).count();
    let tallest = [r#"height="64.0" class="good""#, r#"height="64.0" class="warn""#];
    assert_eq!((count("<a href"), tallest.map(count), count("text-anchor=\"middle\"")), (200, [1, 200], 10));
}
