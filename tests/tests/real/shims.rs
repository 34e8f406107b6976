//! `yuctl acp` and `yuctl mcp serve`, with the protocols' official TypeScript libraries as their clients.

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, programs};

/// Has the client do a task, grant an approval and cancel a task, and returns what it saw.
fn drive(client: &str) -> Value {
    let scene = Scene::repository(&[("a.txt", "one\n"), ("Makefile", "test:\n\tgrep -q two a.txt\n")]);
    let scripts = [
        scene.script([Turn::read("a.txt"), Turn::edit("a.txt", "one", "two"), Turn::say("Changed it.")]),
        scene.script([Turn::call("bash", json!({"command": "echo granted-$((1+1))", "network": true}))]),
        scene.script([Turn::bash("sleep 600")]),
    ];
    let mut node = scene.command("node");
    node.arg(format!("{}/tests/real/clients/{client}", env!("CARGO_MANIFEST_DIR"))).arg(programs::yuctl());
    let seen = node.args(scripts.iter().map(|script| script.task())).finish().exits(0).last();

    assert!(scripts[1].requests()[1].last().contains("granted-2"));
    let runs = scene.yuctl(&["ps", "--all", "--json"]).finish().lines();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["outcome"])), ["verified", "answered", "cancelled"]);
    seen
}

#[test]
fn the_official_acp_client_completes_a_task_an_approval_and_a_cancellation() {
    let expected = json!({
        "stops": ["end_turn", "end_turn", "cancelled"],
        "kinds": ["agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update"],
        "diffs": [["one\n", "two\n"]],
        "asked": ["echo granted-$((1+1))"],
        "replayed": 3,
    });
    assert_eq!(drive("acp.mjs"), expected);
}

#[test]
fn the_official_mcp_client_completes_a_task_an_approval_and_a_cancellation() {
    let expected = json!({
        "tools": ["run", "review", "status", "cancel"],
        "outcomes": ["verified", "answered", "cancelled"],
        "asked": 1,
    });
    assert_eq!(drive("mcp.mjs"), expected);
}
