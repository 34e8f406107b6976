//! `bash`, background jobs, and the sandbox that they run in.

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{KEY, Launch, Scene, Tether};

use crate::{PLAIN, assert_holds, play, play_with};

fn background(command: &str) -> Turn {
    Turn::call("bash", json!({ "command": command, "run_in_background": true }))
}

#[test]
fn a_command_has_no_input_and_reports_its_output_and_exit_code() {
    let scene = Scene::folder(PLAIN);
    let (_, requests) = play(&scene, [Turn::bash("cat; test -t 0 || echo out; echo err >&2; exit 7")]);
    assert_eq!(requests[1].last(), "out\nerr\n[exit 7]");
}

#[test]
fn long_output_keeps_its_start_end_and_failures_and_the_rest_can_be_read() {
    let scene = Scene::folder(PLAIN);
    let flood = Turn::bash("echo first; seq 50000; echo test_middle FAILED; seq 50001 99999; echo last");
    let (_, requests) =
        play(&scene, [flood, Turn::using("job_output", json!({ "job": 1, "pattern": "^31415" }))]);
    let digest = requests[1].last();
    assert_holds(digest, &["first\n", "test_middle FAILED", "last\n", "job_output"]);
    assert!(digest.len() < 64_000 && !digest.contains("31415"));
    assert_holds(requests[2].last(), &["31415"]);
}

#[test]
fn secrets_stay_out_of_commands() {
    let scene = Scene::folder(PLAIN);
    let script = scene.script([Turn::bash("env")]);
    scene.run(&script).env("GITHUB_TOKEN", "hunter2").env("COLOUR", "red").finish().exits(0);
    let shown = script.requests().remove(1).prompt;
    assert_eq!(["COLOUR=red", "hunter2", KEY].map(|text| shown.contains(text)), [true, false, false]);
}

#[test]
fn the_time_limit_ends_a_command_and_the_run_goes_on() {
    let scene = Scene::folder(PLAIN);
    let (output, requests) = play_with(&scene, &["--command-timeout", "1"], [Turn::bash("sleep 600")]);
    output.exits(0);
    assert_holds(requests[1].last(), &["timed out after 1 s"]);
}

#[test]
fn a_detached_process_neither_holds_up_nor_outlives_its_run() {
    let scene = Scene::folder(PLAIN);
    let tether = Tether::new(&scene);
    play(&scene, [Turn::bash(&format!("{}; sleep 600 &", Tether::DETACH))]).0.exits(0);
    tether.held().released();
}

#[test]
fn a_background_job_runs_beside_later_commands_and_can_be_awaited() {
    let scene = Scene::folder(PLAIN);
    let turns = [
        Turn::bash("mkfifo $TMPDIR/line"),
        background("echo got $(cat $TMPDIR/line)"),
        Turn::bash("echo hello > $TMPDIR/line"),
        Turn::using("job_output", json!({ "job": 2, "wait": true })),
    ];
    let (output, requests) = play(&scene, turns);
    output.exits(0);
    assert_holds(requests[2].last(), &["job 2 is running"]);
    assert_eq!(requests[4].last(), "got hello\n[job 2: exit 0]");
}

#[test]
fn job_kill_ends_a_job_with_all_that_it_started() {
    let scene = Scene::folder(PLAIN);
    let tether = Tether::new(&scene);
    let mut script = scene.dialogue();
    let client = scene.run(&script).start();
    script.reply(background(&format!("{}; sleep 600", Tether::DETACH)));
    let held = tether.held();
    script.reply(Turn::call("job_kill", json!({ "job": 1 })));
    held.released();
    script.end_with([]);
    client.wait().exits(0);
}

#[test]
fn help_explains_the_capabilities_that_the_opening_lists() {
    let scene = Scene::folder(PLAIN);
    let (_, requests) = play(&scene, [Turn::using("help", json!({}))]);
    for request in requests {
        assert_holds(request.last(), &["job_output", "job_kill"]);
    }
}

#[test]
fn a_command_writes_only_the_workspace_and_a_private_temporary_folder() {
    let scene = Scene::folder(PLAIN);
    scene.write("../outside.txt", "mine");
    let writes = Turn::bash("echo x > ../outside.txt; echo x > inside.txt; echo kept > $TMPDIR/note");
    let (_, requests) = play(&scene, [writes, Turn::bash("cat $TMPDIR/note")]);
    assert_eq!([scene.read("../outside.txt"), scene.read("inside.txt")], ["mine", "x\n"]);
    assert_eq!(requests[2].last(), "kept\n[exit 0]");
    assert_eq!(play(&scene, [Turn::bash("cat $TMPDIR/note")]).0.fields("tool_result", "ok"), [false]);
}

#[test]
fn a_command_reaches_neither_the_host_s_loopback_nor_the_daemon_s_files() {
    let scene = Scene::folder(PLAIN);
    scene.yuctl(&["login"]).start_with_input(b"sk-saved").wait().exits(0);
    let (_, port) = scene.fake.url().rsplit_once(':').unwrap();
    let paths = scene.paths();
    let reply = Turn::bash(&format!("exec 3<>/dev/tcp/127.0.0.1/{port}"))
        .and(Turn::bash(&format!("cat '{}'", paths.saved_key().display())))
        .and(Turn::bash(&format!("head -c 1 '{}'", paths.database().display())))
        .and(Turn::read(paths.saved_key().to_str().unwrap()));
    let (output, _) = play(&scene, [reply]);
    assert_eq!(output.fields("tool_result", "ok"), [false; 4]);
}
