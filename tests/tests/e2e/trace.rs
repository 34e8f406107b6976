//! `yuctl trace`

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, Tether};

use crate::{CHECKED, PLAIN, assert_holds, play, run_id};

const THOUGHT: &str = "A private thought.";
const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn repaired(scene: &Scene) -> String {
    let turns = [
        Turn::error(503, "busy"),
        Turn::bash("echo three > a.txt; echo oops-$((1+1)); false").thinking(THOUGHT),
        Turn::done(),
        Turn::bash("echo two > a.txt"),
    ];
    run_id(play(scene, turns).0.exits(0))
}

#[test]
fn the_timeline_ties_requests_calls_and_errors_to_the_verdict() {
    let scene = Scene::repository(CHECKED);
    let output = scene.yuctl(&["trace", &repaired(&scene)[..4]]).finish();
    let mut rest = output.exits(0).stdout.as_str();
    for part in [
        "task",
        "retry",
        "step 1",
        " hit ",
        "✗ bash",
        "oops-2",
        "a.txt",
        "✗ check",
        "step 3",
        "✓ check",
        "verified",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("expected {part:?} next in {output}")).1;
    }
    scene.yuctl(&["trace", "nothing"]).finish().exits(2).complains(&["there is no run"]);
}

#[test]
fn the_record_extends_the_events_and_holds_reasoning_only_when_asked() {
    let scene = Scene::repository(CHECKED);
    let run = repaired(&scene);
    let (events, record) = (
        scene.yuctl(&["tail", "--json", &run]).finish().lines(),
        scene.yuctl(&["trace", "--json", &run]).finish(),
    );
    assert_eq!(events.len(), record.exits(0).lines().len());
    for (event, line) in events.iter().zip(record.lines()) {
        assert!(event.as_object().unwrap().iter().all(|(name, value)| line[name] == *value), "{line}");
        assert!(line["schema_version"] == 1 && line["run_elapsed_ms"].is_u64(), "{line}");
    }
    assert_eq!(record.fields("tool_call", "latency_ms"), record.fields("tool_result", "elapsed_ms"));
    assert_eq!(record.fields("reply", "reasoning_chars")[0], THOUGHT.len());

    for form in [&[][..], &["--json"], &["--html", "-"]] {
        let shows = |flags: &[&str]| {
            scene.yuctl(&["trace", &run]).args(form).args(flags).finish().exits(0).stdout.contains(THOUGHT)
        };
        assert_eq!((shows(&[]), shows(&["--trace-reasoning"])), (false, true), "{form:?}");
    }
}

#[test]
fn a_sub_agent_is_nested_with_its_own_reasoning() {
    let scene = Scene::folder(PLAIN);
    let parent = scene.script([Turn::call("subagent", json!({ "prompt": "Look around." }))]);
    scene.fake.script("Look around.").end_with([Turn::read("a.txt").thinking(THOUGHT)]);
    let run = run_id(scene.run(&parent).finish().exits(0));
    let output = scene.yuctl(&["trace", &run, "--trace-reasoning"]).finish();
    assert_holds(&output.exits(0).stdout, &["1 │ step 1", THOUGHT, "1 │   • read a.txt", "1 │ ✓ ended"]);
}

#[test]
fn a_log_longer_than_a_page_is_traced_whole() {
    let scene = Scene::folder(PLAIN);
    let calls = (0..70).map(|number| Turn::read(&format!("{number}.txt"))).reduce(Turn::and);
    let (output, _) = play(&scene, calls);
    let seqs = |lines: Vec<Value>| lines.iter().map(|line| line["seq"].clone()).collect::<Vec<_>>();
    assert_eq!(
        seqs(scene.yuctl(&["trace", "--json", &run_id(&output)]).finish().lines()),
        seqs(output.lines())
    );
}

#[test]
fn an_active_or_interrupted_run_is_shown_as_it_stands_and_left_so() {
    let scene = Scene::repository(PLAIN);
    let (tether, script) = (Tether::new(&scene), scene.script([Turn::bash("exec 9>tether; sleep 600")]));
    let run = run_id(&scene.run(&script).arg("--detach").finish());
    let held = tether.held();
    assert_holds(
        &scene.yuctl(&["trace", &run]).finish().exits(0).stdout,
        &["sleep 600 · no result", "running"],
    );

    let pid = scene.yuctl(&["daemon", "status", "--json"]).finish().last()["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
    held.released();
    assert_holds(&scene.yuctl(&["trace", &run]).finish().exits(0).stdout, &["interrupted", "yuctl resume"]);
    assert_eq!(scene.yuctl(&["trace", "--json", &run]).finish().last()["type"], "tool_call");

    scene.yuctl(&["resume", &run]).finish().exits(0);
    assert_holds(&scene.yuctl(&["trace", &run]).finish().stdout, &["no result", "resumed", "answered"]);
}

#[test]
fn the_page_goes_where_it_is_told_and_markup_stays_text() {
    let scene = Scene::folder(PLAIN);
    let turns = [Turn::bash(&format!("echo '{MARKUP}' | tee '{MARKUP}'; false")), Turn::say(MARKUP)];
    let task = format!("</title>{MARKUP}");
    scene.fake.script(&task).end_with(turns);
    let run = run_id(&scene.yuctl(&["run", "--json", &task]).finish());
    let html = |words: &[&str]| scene.yuctl(&["trace", &run, "--html"]).args(words).finish();

    let name = format!("yu-trace-{run}.html");
    assert_eq!(html(&[]).exits(0).stdout, format!("{name}\n"));
    let page = scene.read(name);
    assert_holds(&page, &["default-src 'none'", "<svg", "+&lt;img src=x onerror=alert(1)&gt;"]);
    assert!(!page.contains("<img") && !page.contains("<script") && !page.contains("://"), "{page}");
    assert_eq!(html(&["-"]).exits(0).stdout, page);
    assert_eq!(html(&["b.html", "--json"]).exits(0).last(), json!({ "run": run, "path": "b.html" }));
    html(&["-", "--json"]).exits(2).complains(&["only JSON"]);
    html(&["no/such.html"]).exits(2).complains(&["cannot write no/such.html"]);
}
