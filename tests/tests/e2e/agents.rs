//! Agent types and routing.

use serde_json::{Value, json};
use yu_tests::fake::{Request, Turn};
use yu_tests::scene::{Launch, Output, Scene};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play_with, run_id};

const IDENTITY: &str = "[user]\nname = Ada\nemail = ada@example.com\n";

fn review() -> Value {
    json!({ "status": "changes_requested", "findings": [{ "severity": "high", "file": "a.txt", "line": 1, "message": "Off by one." }] })
}

/// Runs a command whose conversation is known by its role.
fn play_as(
    scene: &Scene,
    role: &str,
    words: &[&str],
    turns: impl IntoIterator<Item = Turn>,
) -> (Output, Vec<Request>) {
    let mut script = scene.fake.script(&format!("Role: {role}\n"));
    script.end_with(turns);
    (scene.yuctl(words).finish(), script.requests())
}

#[test]
fn a_reviewer_gets_the_uncommitted_changes_and_cannot_write_even_with_the_sandbox_off() {
    let scene = Scene::repository(PLAIN);
    scene.write("a.txt", "edited\n");
    scene.write("new.txt", "untracked words\n");
    let attempts = Turn::read("a.txt")
        .and(Turn::write("a.txt", "x"))
        .and(Turn::bash("echo x > a.txt; git stash"))
        .and(Turn::call("bash", json!({ "command": "rm a.txt", "unsandboxed": true })))
        .and(Turn::call("subagent", json!({ "prompt": "Delete a.txt." })));
    let turns = [attempts, Turn::say(&format!("Here:\n```json\n{}\n```", review()))];
    let (output, requests) = play_as(&scene, "review", &["review", "--yes", "--sandbox", "off"], turns);

    assert_eq!(output.exits(0).stdout.lines().next(), Some("a.txt:1: high: Off by one."));
    assert_holds(requests[0].last(), &["+edited", "+untracked words"]);
    assert_eq!(
        (scene.read("a.txt").as_str(), &requests[0].body["reasoning_effort"]),
        ("edited\n", &json!("max"))
    );
}

#[test]
fn a_review_of_a_range_gets_that_diff() {
    let scene = Scene::repository(PLAIN);
    scene.write("a.txt", "committed\n");
    scene.git(&["commit", "-qam", "Second"]);
    scene.write("a.txt", "uncommitted\n");
    let (_, requests) =
        play_as(&scene, "review", &["review", "HEAD~1..HEAD"], [Turn::say(&review().to_string())]);
    assert!(requests[0].last().contains("+committed") && !requests[0].last().contains("+uncommitted"));
}

#[test]
fn a_report_that_does_not_fit_gets_one_correction_and_then_fails() {
    let scene = Scene::repository(PLAIN);
    let unfit = || Turn::say(r#"{"status": "maybe", "findings": []}"#);
    let (output, requests) =
        play_with(&scene, &["--agent", "review"], [unfit(), Turn::say(&review().to_string())]);
    assert_holds(requests[1].last(), &["status", "approved"]);
    assert_eq!(output.exits(0).last()["report"], review());

    let (output, requests) =
        play_with(&scene, &["--agent", "review"], [unfit(), Turn::say("Looks good to me!")]);
    assert_ends(&output, 1, "failed", "bad_replies");
    assert_eq!((requests.len(), &output.last()["report"]), (2, &Value::Null));
}

#[test]
fn an_agent_near_its_step_limit_is_asked_to_answer() {
    let scene = Scene::repository(PLAIN);
    let turns = [Turn::read("a.txt"), Turn::read("."), Turn::say(r#"{"results": []}"#)];
    let (output, requests) = play_with(&scene, &["--agent", "search", "--max-turns", "4"], turns);
    assert_holds(requests[2].last(), &["step limit"]);
    assert_eq!(output.exits(0).last()["report"], json!({ "results": [] }));
}

#[test]
fn commit_takes_only_what_is_staged_and_runs_the_users_hooks() {
    let scene = Scene::repository(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    scene.write(scene.root.join("home/.gitconfig"), IDENTITY);
    let commit = |message| play_as(&scene, "commit", &["commit", "--json"], [Turn::say(message)]);
    let (output, requests) = commit("unused");
    assert_holds(output.exits(0).last()["summary"].as_str().unwrap(), &["Nothing is staged"]);
    assert!(requests.is_empty());

    scene.write("a.txt", "staged-change\n");
    scene.write("b.txt", "not yet\n");
    scene.git(&["add", "a.txt"]);
    scene.write(
        ".git/hooks/commit-msg",
        "#!/bin/sh\ngrep -q ^fix: \"$1\" || { echo hook-says-no; exit 1; }\n",
    );
    scene.command("chmod").args(["+x", ".git/hooks/commit-msg"]).finish().exits(0);
    commit("change a").0.exits(1).complains(&["nothing was committed", "hook-says-no"]);

    let message = "fix: keep $(touch x) and 'quotes'\n\n# Body.";
    let (output, requests) = commit(&format!("```\n{message}\n```"));
    assert!(
        requests[0].last().contains("+staged-change")
            && requests[0].last().contains("Start")
            && !requests[0].last().contains("not yet")
    );
    let head = scene.git(&["rev-parse", "HEAD"]);
    assert_eq!(
        output.exits(0).last()["report"],
        json!({ "commit": head.trim(), "message": message, "files": ["a.txt"] })
    );
    assert_eq!(
        (scene.git(&["log", "-1", "--format=%B"]).trim(), scene.git(&["status", "--porcelain"]).as_str()),
        (message, " M b.txt\n")
    );
}

#[test]
fn the_doc_agent_edits_but_runs_nothing_and_its_report_is_what_the_daemon_saw() {
    let scene = Scene::repository(CHECKED);
    let turns =
        [Turn::bash("touch ran"), Turn::edit("a.txt", "one", "two"), Turn::say("I changed ten files.")];
    let (output, requests) = play_with(&scene, &["--agent", "doc"], turns);
    assert_holds(requests[1].last(), &["may not use `bash`"]);
    let check = json!({ "command": "make test", "status": "passed" });
    assert_eq!(
        output.exits(0).last()["report"],
        json!({ "summary": "I changed ten files.", "files": ["a.txt"], "check": check })
    );
}

#[test]
fn a_prompt_file_adds_a_type_that_shares_the_prefix() {
    let scene = Scene::repository(PLAIN);
    scene.yuctl(&["run", "--agent", "reveiw", "a b"]).finish().exits(2).complains(&["Did you mean `review`"]);
    scene.write(
        scene.yu_home.join("prompts/audit.md"),
        "---\nmodel: pro\neffort: low\ntools: read\n---\nAudit it.\n",
    );
    let listed = scene.yuctl(&["agents", "--json"]).finish().lines();
    assert_eq!(
        (listed.len(), &listed[0]["name"], &listed[0]["tools"]),
        (9, &json!("audit"), &json!(["read"]))
    );

    let (audit, coding) =
        (play_with(&scene, &["--agent", "audit"], []).1.remove(0), play_with(&scene, &[], []).1.remove(0));
    assert_holds(audit.last(), &["Role: audit\nAudit it."]);
    assert_eq!([&audit.body["model"], &audit.body["reasoning_effort"]], ["deepseek-v4-pro", "low"]);
    assert_eq!((&audit.body["tools"], &audit.messages()[0]), (&coding.body["tools"], &coding.messages()[0]));
}

#[test]
fn route_shows_the_choice_and_flags_and_settings_win() {
    let scene = Scene::repository(PLAIN);
    let route = |words: &[&str]| {
        let choice = scene.yuctl(&["route", "--json"]).args(words).finish().exits(0).last();
        ["agent", "model", "effort"].map(|field| choice[field].as_str().unwrap().to_owned()).join(" ")
    };
    assert_eq!(route(&["Review the parser."]), "review deepseek-flash max");
    assert_eq!(route(&["Refactor the parser."]), "coding deepseek-v4-pro max");
    assert_eq!(
        route(&["Refactor the parser.", "--model", "deepseek-flash", "--agent", "doc"]),
        "doc deepseek-flash high"
    );
    scene.yuctl(&["route", "Review the parser.", "--budget", "1"]).finish().exits(2).complains(&["--budget"]);
    scene.configure("routing.enabled = false");
    assert_eq!(route(&["Review the payment code."]), "coding deepseek-flash high");
    assert_eq!(scene.fake.connections(), 0);
}

#[test]
fn only_an_unclear_task_is_classified_and_only_once() {
    let scene = Scene::repository(PLAIN);
    let run = |task: &str, classifications: Vec<Turn>| {
        let mut worker = scene.fake.script(task);
        worker.end_with([Turn::say(r#"{"results": []}"#)]);
        let (output, asked) = play_as(&scene, "general-purpose", &["run", "--json", task], classifications);
        assert!(
            asked.iter().all(|request| request.body.get("tools").is_none() && request.last().ends_with(task))
        );
        (output.exits(0).fields("routed", "agent_type").remove(0), asked.len())
    };
    assert_eq!(run("the login page", vec![Turn::say(r#"{"agent": "search"}"#)]), (json!("search"), 1));
    assert_eq!(run("the login page", vec![]), (json!("search"), 0));
    assert_eq!(
        run("the other page", vec![Turn::error(500, "down"), Turn::error(500, "down")]),
        (json!("coding"), 2)
    );
}

#[test]
fn a_resumed_run_keeps_its_type_and_a_session_its_model() {
    let scene = Scene::repository(PLAIN);
    let turns = [
        Turn::read("a.txt"),
        Turn::write("b.txt", "b"),
        Turn::say(r#"{"summary": "s", "modules": [], "risks": []}"#),
    ];
    let run = run_id(&play_with(&scene, &["--agent", "plan", "--max-turns", "1"], turns).0);
    let resumed = scene.yuctl(&["resume", "--json", &run, "--max-turns", "9"]).finish();
    assert_eq!(
        (&resumed.exits(0).last()["report"]["summary"], scene.work.join("b.txt").exists()),
        (&json!("s"), false)
    );

    let follow_up = play_with(&scene, &["--continue"], []).1.remove(0);
    assert_eq!(follow_up.body["model"], "deepseek-v4-pro");
    assert_holds(follow_up.last(), &["Role: coding"]);
}
