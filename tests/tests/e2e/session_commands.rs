//! `yuctl session`

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Output, Scene, Terminal};

use crate::{PLAIN, assert_holds, play, play_with, run_id};

fn session(scene: &Scene, words: &[&str]) -> Output {
    scene.yuctl(&["session"]).args(words).finish()
}

fn id(object: &Value) -> String {
    object["session"].as_str().unwrap().to_owned()
}

fn ids(output: &Output) -> Vec<String> {
    output.exits(0).lines().iter().map(id).collect()
}

fn converse(scene: &Scene, answer: &str) -> String {
    id(&play(scene, [Turn::say(answer)]).0.last())
}

#[test]
fn the_list_is_this_projects_unless_all_are_asked_for_or_there_is_no_project() {
    let scene = Scene::repository(PLAIN);
    session(&scene, &["list"]).exits(0).complains(&["No sessions yet"]);
    let (older, newer) = (converse(&scene, "One."), converse(&scene, "Two."));
    scene.write("../other/a", "");
    let other = id(&play_with(&scene, &["--workspace", "../other"], []).0.last());

    assert_eq!(ids(&session(&scene, &["list", "--json"])), [&*newer, &older]);
    assert_eq!(ids(&session(&scene, &["list", "--json", "--all", "--limit", "2"])), [&*other, &newer]);
    let from_home = scene.yuctl(&["session", "list", "--json"]).current_dir(scene.root.join("home")).finish();
    assert_eq!(ids(&from_home), [other, newer, older.clone()]);
    assert_holds(&session(&scene, &["list"]).stdout, &[&older, "Fix bug number 1."]);
}

#[test]
fn search_finds_chinese_words_and_takes_any_text_literally() {
    let scene = Scene::repository(PLAIN);
    let chinese = converse(&scene, "我们修复了解析器的错误。Élan, ПРИВЕТ");
    let signs = converse(&scene, "It's 100% \"DONE\"; a_b \\ NEAR(x*) --flag \x1b[2J");
    for (words, expected) in [
        ("解析", &[&*chinese][..]),
        ("错误\u{3000}修复", &[&chinese]),
        ("修复 done", &[]),
        ("Élan ПРИВЕТ", &[&chinese]),
        ("number", &[&signs, &chinese]),
        ("it's \"done\";", &[&signs]),
        ("% _ \\ NEAR(x* --flag 100", &[&signs]),
        ("' OR 1=1 --", &[]),
    ] {
        assert_eq!(ids(&session(&scene, &["search", "--json", "--", words])), expected, "{words}");
        assert_eq!(ids(&session(&scene, &["list", "--json", "--search", words])), expected, "{words}");
    }
    assert_holds(&session(&scene, &["search", "done"]).stdout, &["100% \"DONE\"", "␛[2J"]);
}

#[test]
fn show_and_export_tell_the_conversation() {
    let scene = Scene::repository(&[("a.txt", "```\n")]);
    let (output, requests) = play(&scene, [Turn::bash("cat a.txt"), Turn::say("A **fence**.")]);
    let id = id(&output.last());

    assert_holds(&session(&scene, &["show", &id[..4]]).exits(0).stdout, &["› Fix bug number 1.", "A fence."]);
    let last = json!({"run": run_id(&output), "role": "assistant", "text": "A **fence**."});
    assert_eq!(session(&scene, &["show", &id, "--json"]).last(), last);
    let mut messages = session(&scene, &["export", &id, "--json"]).lines();
    assert_eq!(messages.pop().unwrap()["content"], "A **fence**.");
    assert_eq!(messages, requests[1].messages());
    assert_holds(
        &session(&scene, &["export", &id]).exits(0).stdout,
        &["```text\nbash\ncommand: cat a.txt\n```", "````text\n```\n", "> A **fence**."],
    );
}

#[test]
fn a_fork_shares_the_past_and_outlives_its_original() {
    let scene = Scene::repository(PLAIN);
    let (first, before) = play(&scene, [Turn::write("a.txt", "two\n")]);
    let original = id(&first.last());
    let copy = session(&scene, &["fork", &original]).exits(0).stdout.trim().to_owned();
    let (aside, onward) = (scene.script([]), scene.script([]));
    assert_eq!(id(&session(&scene, &["resume", &original, aside.task(), "--json"]).last()), original);
    scene.yuctl(&["undo", &run_id(&first)]).finish().exits(0);
    assert_eq!(ids(&session(&scene, &["delete", &original, "--json"])), [&*original]);

    session(&scene, &["resume", &copy, onward.task()]).exits(0);
    let prompt = &onward.requests()[0].prompt;
    assert!(prompt.starts_with(&before[1].prompt) && !prompt.contains(aside.task()), "{prompt}");
    assert_eq!(ids(&session(&scene, &["list", "--json"])), [copy]);
}

#[test]
fn an_unknown_session_a_missing_task_and_deleting_an_active_session_are_refused() {
    let scene = Scene::repository(PLAIN);
    for command in ["show", "fork", "export", "delete"] {
        session(&scene, &[command, "nope"]).exits(2).complains(&["no session `nope`", "session list"]);
    }
    let script = scene.dialogue();
    let active = id(&scene.run(&script).arg("--detach").finish().last());
    session(&scene, &["delete", &active]).exits(2).complains(&["has an active run"]);
    session(&scene, &["resume", &active]).exits(2).complains(&["the task is empty"]);
    session(&scene, &["resume", &active, "--continue", "go on"]).exits(2).complains(&["cannot be used with"]);
}

#[test]
fn a_follower_sees_the_past_and_then_each_later_run_even_on_a_new_daemon() {
    let scene = Scene::repository(PLAIN);
    let id = converse(&scene, "Earlier.");
    let mut follower = Terminal::start(scene.yuctl(&["session", "show", &id, "--follow"]));
    follower.wait_for("Earlier.");
    for answer in ["Later.", "Latest."] {
        play_with(&scene, &["--continue"], [Turn::say(answer)]).0.exits(0);
        follower.wait_for(answer);
        follower.wait_for("answered");
        scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    }
}
