//! Facts, recent runs and the working state.

use serde_json::{Value, json};
use yu_tests::fake::{Request, Turn};
use yu_tests::scene::{Launch, Output, Scene};

use crate::{CHECKED, PLAIN, assert_holds, play, play_with, run_id};

/// In two parts, so that no scanner takes this file for a leak.
const TOKEN: [&str; 2] = ["ghp_", "q7Zk2LmV9xRb4TnW8cYd1HsJ6fPa3GuE5oKi"];

fn memory(scene: &Scene, words: &[&str]) -> Output {
    scene.yuctl(&["--json", "memory"]).args(words).finish()
}

fn column(output: &Output, field: &str) -> Vec<Value> {
    output.exits(0).lines().iter().map(|line| line[field].clone()).collect()
}

fn first_request(scene: &Scene, task: &str, flags: &[&str]) -> Request {
    let mut script = scene.fake.script(task);
    script.end_with([]);
    scene.run(&script).args(["--agent", "coding"]).args(flags).finish().exits(0);
    script.requests().remove(0)
}

fn call(arguments: Value) -> Turn {
    Turn::using("memory", arguments)
}

#[test]
fn a_run_begins_with_the_facts_that_bear_on_its_task_and_no_others() {
    let scene = Scene::repository(PLAIN);
    let without = first_request(&scene, "Rename the parser.", &[]).prompt;
    memory(&scene, &["fact-set", "deploy", "Releases go through the canary script."]).exits(0);
    memory(&scene, &["fact-set", "登录", "登录模块使用令牌。"]).exits(0);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);

    assert_eq!(first_request(&scene, "Rename the parser.", &[]).prompt, without);
    for (task, expected) in [("Fix the deployment.", [true, false]), ("修复登录页面", [false, true])] {
        let request = first_request(&scene, task, &[]);
        assert_eq!(["canary", "令牌"].map(|word| request.prompt.contains(word)), expected);
        assert!(request.last().ends_with(task));
    }
}

#[test]
fn a_conversation_is_told_a_fact_again_only_when_it_has_changed() {
    let scene = Scene::repository(PLAIN);
    play(&scene, []).0.exits(0);
    let told = ["blue", "blue", "green", "blue"].map(|colour| {
        memory(&scene, &["fact-set", "deploy", colour]).exits(0);
        first_request(&scene, "Deploy it.", &["--continue"]).last().contains(colour)
    });
    assert_eq!(told, [true, false, true, true]);
}

#[test]
fn facts_are_private_to_a_project_unless_global_and_reach_its_worktrees() {
    let scene = Scene::repository(PLAIN);
    scene.write("../other/a", "");
    memory(&scene, &["fact-set", "deploy", "by canary", "--expires", "7d"]).exits(0);
    memory(&scene, &["fact-set", "--global", "review", "Ada reviews each deploy"]).exits(0);
    let told = |flags| {
        let prompt = first_request(&scene, "Deploy it.", flags).prompt;
        ["canary", "Ada"].map(|word| prompt.contains(word))
    };
    assert_eq!([told(&["--worktree"]), told(&["--workspace", "../other"])], [[true, true], [false, true]]);

    let fact = memory(&scene, &["facts"]).lines().remove(0);
    assert_eq!(fact["expires_ms"].as_i64().unwrap() - fact["set_ms"].as_i64().unwrap(), 7 * 86_400_000);
    memory(&scene, &["fact-del", "review"]).exits(2).complains(&["no fact `review`", "--global"]);
    memory(&scene, &["fact-del", "deploy"]).exits(0);
    assert_eq!(column(&memory(&scene, &["facts"]), "key"), ["review"]);
}

#[test]
fn what_the_model_stores_is_shown_and_carries_its_source() {
    let scene = Scene::repository(PLAIN);
    let set = call(json!({"action": "set", "key": "tests", "value": "They need a database."}));
    let script = scene.script([set, call(json!({"action": "search", "query": "databases"}))]);
    let output = scene.yuctl(&["run", script.task()]).finish();
    output.exits(0).complains(&["Remembered `tests`: They need a database."]);
    assert_eq!(
        script.requests()[2].last(),
        "- tests (set by an agent, unconfirmed): They need a database.\n"
    );

    let (fact, run) = (memory(&scene, &["facts"]).last(), run_id(&memory(&scene, &["recent"])));
    assert_eq!([&fact["source"], &fact["run"]], ["model", &run]);
}

#[test]
fn a_call_without_its_action_does_what_its_arguments_say() {
    let scene = Scene::repository(PLAIN);
    let (_, requests) =
        play(&scene, [call(json!({"key": "port", "value": 8080})), call(json!({"key": "port"}))]);
    assert_eq!(requests[2].last(), "- port (set by an agent, unconfirmed): 8080\n");
}

#[test]
fn the_model_must_ask_to_change_the_users_facts_or_global_ones() {
    let scene = Scene::repository(PLAIN);
    memory(&scene, &["fact-set", "deploy", "mine"]).exits(0);
    let replace = call(json!({"action": "set", "key": "deploy", "value": "theirs"}));
    let global = call(json!({"action": "set", "key": "editor", "value": "vim", "global": true}));
    let delete = call(json!({"action": "delete", "key": "deploy"}));
    let step = replace.and(global).and(delete);

    assert_eq!(play(&scene, [step.clone()]).0.fields("tool_result", "ok"), [false; 3]);
    assert_eq!(column(&memory(&scene, &["facts"]), "value"), ["mine"]);
    play_with(&scene, &["--yes"], [step]).0.exits(0);
    assert_eq!(column(&memory(&scene, &["facts"]), "value"), ["vim"]);
}

#[test]
fn secrets_and_empty_facts_are_refused() {
    let (scene, token) = (Scene::repository(PLAIN), TOKEN.concat());
    let refused = memory(&scene, &["fact-set", "ci", &format!("use {token}")]);
    assert!(!refused.exits(2).complains(&["looks like a secret"]).stderr.contains(&token));
    memory(&scene, &["fact-set", " ", "x"]).exits(2).complains(&["key"]);
    let (output, requests) = play(&scene, [call(json!({"action": "set", "key": "ci", "value": token}))]);
    assert_holds(requests[1].last(), &["Error:", "looks like a secret"]);
    assert!(!output.stdout.contains(&token));
    assert_eq!(memory(&scene, &["facts"]).exits(0).stdout, "");
}

#[test]
fn recent_runs_have_their_task_outcome_and_files_until_their_session_is_deleted() {
    let scene = Scene::repository(CHECKED);
    let (first, _) = play(&scene, [Turn::bash("echo two > a.txt"), Turn::say("Counted upwards.")]);
    first_request(&scene, &format!("Explain it.\nUse {}", TOKEN.concat()), &[]);
    let recent = memory(&scene, &["recent"]).lines();
    assert_eq!(
        Value::from_iter(recent.iter().map(|run| json!([run["task"], run["outcome"], run["files"]]))),
        json!([
            ["Explain it.\nUse ghp_********", "answered", []],
            ["Fix bug number 1.", "verified", ["a.txt"]]
        ])
    );
    assert_eq!(column(&memory(&scene, &["search", "counting"]), "run"), [run_id(&first)]);

    scene.yuctl(&["session", "delete", first.last()["session"].as_str().unwrap()]).finish().exits(0);
    assert_eq!(column(&memory(&scene, &["recent"]), "outcome"), ["answered"]);
}

#[test]
fn the_working_state_and_the_facts_survive_a_restart_and_a_compaction() {
    let scene = Scene::repository(PLAIN);
    memory(&scene, &["fact-set", "numbers", "They are decimal."]).exits(0);
    let todos = json!([{"content": "Read", "status": "completed"}, "Write"]);
    let kept = call(json!({"action": "state", "plan": "Lexer first.", "todos": todos}));
    let (first, _) = play(&scene, [kept, call(json!({"action": "state", "questions": ["Which port?"]}))]);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);

    let (_, requests) = play_with(&scene, &["--continue"], [Turn::error(413, "too large")]);
    let state = "Plan: Lexer first.\nTo do:\n- [x] Read\n- [ ] Write\nOpen questions:\n- Which port?\n";
    assert_holds(requests.last().unwrap().last(), &["was shortened", state, "They are decimal."]);

    scene.yuctl(&["session", "fork", first.last()["session"].as_str().unwrap()]).finish().exits(0);
    let todos = json!([{"text": "Read", "done": true}, {"text": "Write", "done": false}]);
    assert_eq!(
        memory(&scene, &["state"]).last(),
        json!({"plan": "Lexer first.", "todos": todos, "questions": ["Which port?"]})
    );
}
