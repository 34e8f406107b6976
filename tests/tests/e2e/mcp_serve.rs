//! `yuctl mcp serve`, as another agent meets it.

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Peer, Scene, Tether};

use crate::recovery::crash_daemon;
use crate::{CHECKED, PLAIN, assert_holds};

fn connect(scene: &Scene, flags: &[&str], capabilities: Value) -> Peer {
    let mut peer = Peer::start(scene.yuctl(&["mcp", "serve"]).args(flags));
    let client = json!({"name": "test", "version": "1"});
    peer.ask(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client}),
    );
    peer.notify("notifications/initialized", json!({}));
    peer
}

fn begin(peer: &mut Peer, tool: &str, arguments: Value) -> u64 {
    peer.send("tools/call", json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": "p"}}))
}

fn call(peer: &mut Peer, tool: &str, arguments: Value) -> Value {
    let id = begin(peer, tool, arguments);
    peer.answer_to(id)
}

#[test]
fn a_run_reports_its_progress_and_its_result_which_status_gives_again() {
    let scene = Scene::repository(CHECKED);
    let mut peer = connect(&scene, &[], json!({}));
    let script = scene.script([Turn::bash("echo two > a.txt"), Turn::say("Changed it.")]);
    let answer = call(&mut peer, "run", json!({"task": script.task(), "workspace": scene.work}));
    let result = &answer["structuredContent"];
    assert_eq!(
        [&result["outcome"], &result["files"], &answer["isError"]],
        [&json!("verified"), &json!(["a.txt"]), &json!(false)]
    );
    assert_holds(answer["content"][0]["text"].as_str().unwrap(), &["Changed it.", "verified", "a.txt"]);
    let progress: Vec<_> =
        peer.heard.iter().filter_map(|message| message["params"]["message"].as_str()).collect();
    assert_holds(&progress.join("\n"), &["bash echo two > a.txt", "check make test", "check passed"]);

    assert_eq!(call(&mut peer, "status", json!({"run": result["run"]})), answer);
    assert_eq!(peer.leave(), Some(0));
}

#[test]
fn a_review_gives_its_findings() {
    let scene = Scene::repository(PLAIN);
    let finding = json!({"severity": "high", "file": "a.txt", "line": 1, "message": "Wrong."});
    let report = json!({"status": "changes_requested", "findings": [finding]});
    let script = scene.script([Turn::say(&report.to_string())]);
    let answer = call(&mut connect(&scene, &[], json!({})), "review", json!({"task": script.task()}));
    assert_eq!(answer["structuredContent"]["report"], report);
}

#[test]
fn only_the_users_acceptance_grants_a_request() {
    let scene = Scene::repository(PLAIN);
    let unasked = scene.script([Turn::write("unasked", "")]);
    call(&mut connect(&scene, &["--ask"], json!({})), "run", json!({"task": unasked.task()}));
    assert_holds(unasked.requests()[1].last(), &["needs approval"]);

    let mut peer = connect(&scene, &["--ask"], json!({"elicitation": {}}));
    let script =
        scene.script(["declined", "unticked", "garbled", "accepted"].map(|name| Turn::write(name, "")));
    let run = begin(&mut peer, "run", json!({"task": script.task()}));
    let form = |allow| json!({"action": "accept", "content": {"allow": allow}});
    for answer in [json!({"action": "decline"}), form(false), json!({}), form(true)] {
        let request = peer.next("elicitation/create");
        assert_holds(request["params"]["message"].as_str().unwrap(), &["Allow edit?"]);
        peer.respond(&request, answer);
    }
    assert_eq!(peer.answer_to(run)["structuredContent"]["files"], json!(["accepted"]));
}

#[test]
fn cancelling_the_call_cancels_the_run() {
    let scene = Scene::folder(PLAIN);
    let (mut peer, tether) = (connect(&scene, &[], json!({})), Tether::new(&scene));
    let script = scene.script([Turn::bash("exec 9>tether; sleep 600")]);
    let run = begin(&mut peer, "run", json!({"task": script.task()}));
    let held = tether.held();
    let active = call(&mut peer, "status", json!({}))["structuredContent"]["runs"][0].take();
    peer.notify("notifications/cancelled", json!({"requestId": run}));
    held.released();
    scene.yuctl(&["tail", active["run"].as_str().unwrap()]).finish().exits(130);
}

#[test]
fn a_detached_run_is_listed_and_can_be_cancelled() {
    let scene = Scene::folder(PLAIN);
    let (mut peer, script) = (connect(&scene, &[], json!({})), scene.dialogue());
    let run =
        call(&mut peer, "run", json!({"task": script.task(), "detach": true}))["structuredContent"].take();
    script.request();
    assert_eq!(call(&mut peer, "status", run.clone())["structuredContent"]["runs"][0]["state"], "running");
    assert_eq!(call(&mut peer, "cancel", run)["structuredContent"]["outcome"], "cancelled");
}

#[test]
fn a_run_outlives_a_killed_daemon_and_a_client_that_leaves() {
    let scene = Scene::repository(PLAIN);
    let (mut peer, mut script) = (connect(&scene, &["--ask"], json!({"elicitation": {}})), scene.dialogue());
    begin(&mut peer, "run", json!({"task": script.task()}));
    script.reply(Turn::write("never", ""));
    peer.next("elicitation/create");
    crash_daemon(&scene);
    script.reply(Turn::write("b.txt", ""));
    let request = peer.next("elicitation/create");
    peer.respond(&request, json!({"action": "accept", "content": {"allow": true}}));
    while !script.request().prompt.contains("b.txt") {}
    let run = scene.yuctl(&["ps", "--json"]).finish().last()["run"].take();
    assert_eq!(peer.leave(), Some(0));
    script.end_with([]);
    assert_eq!(
        scene.yuctl(&["tail", "--json", run.as_str().unwrap()]).finish().exits(4).last()["files"],
        json!(["b.txt"])
    );
}

#[test]
fn a_bad_call_is_explained_and_no_argument_loosens_the_sandbox() {
    let scene = Scene::folder(PLAIN);
    let mut peer = connect(&scene, &[], json!({}));
    for (tool, arguments, expected) in [
        ("run", json!({}), "missing field `task`"),
        ("run", json!({"task": "Fix it.", "sandbox": "off"}), "unknown field `sandbox`"),
        ("run", json!({"task": "Fix it.", "workspace": "absent"}), "cannot use absent"),
        ("status", json!({"run": "absent"}), "there is no run"),
    ] {
        let answer = call(&mut peer, tool, arguments);
        assert!(
            answer["isError"] == true && answer["content"][0]["text"].as_str().unwrap().contains(expected),
            "{answer}"
        );
    }
    assert_eq!(call(&mut peer, "absent", json!({}))["code"], -32602);
}
