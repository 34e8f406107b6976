//! Approvals, trust and the sandbox modes.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, Terminal};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play, play_with, run_id};

/// A call that needs the host's network, and the server that it reaches there.
fn connecting() -> (Turn, TcpListener) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!(
        "echo hi > /dev/tcp/127.0.0.1/{} && echo connected-$((1+1))",
        server.local_addr().unwrap().port()
    );
    (asking(&command, "network", true), server)
}

fn asking(command: &str, permission: &str, value: impl Into<Value>) -> Turn {
    Turn::call("bash", json!({ "command": command, permission: value.into() }))
}

/// Detaches a run, has `answer` decide each of its questions from another terminal, and returns them with what the model saw.
fn attend(
    scene: &Scene,
    flags: &[&str],
    turns: impl IntoIterator<Item = Turn>,
    mut answer: impl FnMut(&str),
) -> (Vec<Value>, String) {
    let script = scene.script(turns);
    let run = run_id(&scene.run(&script).arg("--detach").args(flags).finish());
    let mut tail =
        scene.yuctl(&["tail", "--json", &run]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let events = BufReader::new(tail.stdout.take().unwrap())
        .lines()
        .map(|line| line.unwrap().parse::<Value>().unwrap());
    let questions = events.filter(|event| event["type"] == "question");
    let questions = questions.inspect(|question| answer(question["id"].as_str().unwrap())).collect();
    tail.wait().unwrap();
    (questions, script.requests().pop().unwrap().prompt)
}

fn answer(scene: &Scene, words: &[&str]) -> impl Fn(&str) {
    move |id| _ = scene.yuctl(&[words[0], id]).args(&words[1..]).finish().exits(0)
}

#[test]
fn with_nobody_to_ask_a_request_is_denied_and_yes_grants_it() {
    let (scene, (call, _server)) = (Scene::repository(PLAIN), connecting());
    assert_holds(play(&scene, [call.clone()]).1[1].last(), &["network", "denied"]);
    let (_, requests) = play_with(&scene, &["--yes"], [call, Turn::bash("echo x > ../escaped")]);
    assert_holds(requests[1].last(), &["connected-2"]);
    assert!(!scene.root.join("escaped").exists());
}

#[test]
fn a_detached_run_waits_in_the_inbox_and_the_first_answer_decides() {
    let (scene, (call, _server)) = (Scene::repository(PLAIN), connecting());
    let (_, seen) = attend(&scene, &[], [call], |id| {
        let (waiting, run) = (
            scene.yuctl(&["approvals", "--json"]).finish().last(),
            scene.yuctl(&["ps", "--json"]).finish().last(),
        );
        assert_eq!(
            (&waiting["id"], &waiting["run"], &run["state"]),
            (&json!(id), &run["run"], &json!("waiting"))
        );
        assert_holds(waiting["command"].as_str().unwrap(), &["/dev/tcp"]);
        scene.yuctl(&["approve", id]).finish().exits(0);
        scene.yuctl(&["deny", id]).finish().exits(2).complains(&["answered"]);
    });
    assert_holds(&seen, &["connected-2"]);
}

#[test]
fn cancelling_withdraws_the_question() {
    let scene = Scene::repository(PLAIN);
    attend(&scene, &[], [asking("touch ran", "network", true)], |_| {
        let run = scene.yuctl(&["approvals", "--json"]).finish().last()["run"].as_str().unwrap().to_owned();
        scene.yuctl(&["cancel", &run]).finish().exits(0);
        assert_eq!(scene.yuctl(&["approvals", "--json"]).finish().stdout, "");
    });
    assert!(!scene.work.join("ran").exists());
}

#[test]
fn an_approval_lasts_once_for_the_session_or_for_a_prefix_in_the_project() {
    let scene = Scene::repository(PLAIN);
    let asked = |words: &[&str], commands: &[&str]| {
        let calls = commands.iter().map(|command| asking(command, "network", true));
        attend(&scene, &[], calls, answer(&scene, words)).0.len()
    };
    assert_eq!(asked(&["approve"], &["git status", "git status"]), 2);
    assert_eq!(asked(&["approve", "--session"], &["git status", "ls"]), 1);
    assert_eq!(asked(&["approve", "--prefix"], &["git status"]), 1);
    assert_eq!(asked(&["deny"], &["git status -s"]), 0);
    assert_eq!(asked(&["deny"], &["git log", "git status; ls", "git status $(ls)"]), 3);
    scene.yuctl(&["trust", "--revoke"]).finish().exits(0);
    assert_eq!(asked(&["deny"], &["git status"]), 1);
}

#[test]
fn an_approved_command_reaches_what_it_asked_for_and_the_next_does_not() {
    let scene = Scene::repository(PLAIN);
    scene.write("../other/a", "");
    let calls = [
        asking("touch ../other/folder ../beside", "writable", "../other"),
        asking("touch ../other/unsandboxed", "unsandboxed", true),
        Turn::bash("touch ../other/later"),
    ];
    let (questions, _) = attend(&scene, &[], calls, answer(&scene, &["approve"]));
    assert_eq!(questions[0]["permissions"], json!([format!("write {}/other", scene.root.display())]));
    let made = ["other/folder", "other/unsandboxed", "beside", "other/later"]
        .map(|path| scene.root.join(path).exists());
    assert_eq!(made, [true, true, false, false]);
}

#[test]
fn ask_shows_each_command_and_diff_and_a_denial_changes_nothing() {
    let scene = Scene::repository(PLAIN);
    let calls = [Turn::read("a.txt"), Turn::edit("a.txt", "one", "two"), Turn::bash("rm a.txt")];
    let (questions, seen) = attend(&scene, &["--ask"], calls, answer(&scene, &["deny"]));
    assert_eq!(
        (&questions[0]["changes"][0]["diff"], &questions[1]["command"]),
        (&json!("@@ -1 +1 @@\n-one\n+two\n"), &json!("rm a.txt"))
    );
    assert_eq!((scene.read("a.txt").as_str(), seen.matches("The user denied").count()), ("one\n", 2));
}

#[test]
fn the_runs_own_terminal_asks_and_takes_the_answer() {
    let scene = Scene::repository(PLAIN);
    let script = scene.script([Turn::bash("touch yes"), Turn::bash("touch no")]);
    let mut terminal = Terminal::start(scene.yuctl(&["--ask", script.task()]));
    for (command, keys) in [("touch yes", "what?\ny\n"), ("touch no", "n\n")] {
        terminal.wait_for(command);
        terminal.wait_for("for this session");
        terminal.type_in(keys);
    }
    assert_holds(&terminal.finish(), &["Denied.", "unverified"]);
    assert_eq!(scene.git(&["status", "--porcelain"]), "?? yes\n");
}

#[test]
fn a_projects_check_waits_for_trust_and_again_after_a_change() {
    let scene = Scene::repository(&[(".yu/config.toml", "check = 'test -f b.txt'\n")]);
    let outcome = |content| play(&scene, [Turn::bash(&format!("echo {content} > b.txt"))]).0;
    assert_holds(&outcome("1").exits(4).stdout, &["yuctl trust"]);
    assert_holds(&scene.yuctl(&["trust"]).finish().exits(0).stdout, &["test -f b.txt"]);
    assert_ends(&outcome("2"), 0, "verified", "finished");
    scene.write(".yu/config.toml", "check = 'true'\n");
    assert_holds(&outcome("3").exits(4).stdout, &["yuctl trust"]);
}

#[test]
fn even_a_trusted_project_cannot_redirect_the_key_or_loosen_the_sandbox() {
    let settings =
        "check = 'true'\nbase_url = 'http://127.0.0.1:9'\nsandbox = 'off'\nkeep_env = ['DEEPSEEK_API_KEY']\n";
    let scene = Scene::repository(&[(".yu/config.toml", settings)]);
    scene.configure(&format!("base_url = '{}'", scene.fake.url()));
    scene.yuctl(&["trust"]).finish().exits(0);
    let script = scene.script([Turn::bash("echo key=${DEEPSEEK_API_KEY:-none}; touch ../escaped")]);
    scene.run(&script).env_remove("DEEPSEEK_BASE_URL").finish().exits(0);
    assert_holds(script.requests()[1].last(), &["key=none"]);
    assert!(!scene.root.join("escaped").exists());
}

#[test]
fn read_only_changes_nothing_and_off_says_that_it_confines_nothing() {
    let scene = Scene::repository(CHECKED);
    let (output, _) =
        play_with(&scene, &["--sandbox", "read-only"], [Turn::write("b.txt", "b"), Turn::bash("rm a.txt")]);
    assert_ends(&output, 0, "answered", "finished");
    assert_eq!(scene.git(&["status", "--porcelain"]), "");

    let (output, _) = play_with(&scene, &["--sandbox", "off"], [Turn::bash("touch ../escaped")]);
    assert_holds(&output.stdout, &["Nothing is enforced"]);
    assert!(scene.root.join("escaped").exists());
}
