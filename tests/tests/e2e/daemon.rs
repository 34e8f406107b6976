//! One daemon, many terminals.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{KEY, Launch, Scene, Tether};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play, run_id};

fn status(scene: &Scene) -> Value {
    scene.yuctl(&["daemon", "status", "--json"]).finish().exits(0).last()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// Returns once the daemon's process is gone.
fn crash(scene: &Scene) {
    let pid = status(scene)["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
    fs::File::open(scene.paths().daemon_lock()).unwrap().lock().unwrap();
}

#[test]
fn it_starts_once_on_a_private_socket_and_stops() {
    let scene = Scene::folder(PLAIN);
    let start = || scene.yuctl(&["daemon", "start", "--json"]).finish().exits(0).last();
    assert_eq!([start(), start()], [status(&scene), status(&scene)]);
    let socket = scene.paths().socket();
    assert_eq!(status(&scene)["socket"], json!(socket));
    assert_eq!([mode(&socket), mode(socket.parent().unwrap())], [0o600, 0o700]);

    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    scene.yuctl(&["daemon", "status"]).finish().exits(1).complains(&["not running"]);
}

#[test]
fn simultaneous_first_commands_share_one_daemon_and_run_together() {
    let scene = Scene::repository(PLAIN);
    let scripts: Vec<_> = (0..8).map(|_| scene.dialogue()).collect();
    let clients: Vec<_> = scripts.iter().map(|script| scene.run(script).start()).collect();
    for script in &scripts {
        script.request();
    }
    assert_eq!(status(&scene)["active_runs"], 8);
    for (script, client) in scripts.iter().zip(clients) {
        script.reply(Turn::say(script.task()));
        assert_eq!(client.wait().exits(0).last()["summary"], script.task());
    }
}

#[test]
fn a_home_path_too_long_for_a_socket_address_works() {
    let mut scene = Scene::folder(PLAIN);
    scene.yu_home.push("long".repeat(40));
    assert_ends(&play(&scene, []).0, 0, "answered", "finished");
}

#[test]
fn a_failed_start_names_its_cause() {
    let scene = Scene::folder(PLAIN);
    scene.write(scene.paths().database(), "This is no database. ".repeat(100));
    play(&scene, []).0.exits(1).complains(&["did not start", "yu.db", "not a database"]);
}

#[test]
fn after_a_crash_the_stale_socket_is_replaced_and_the_run_is_told_as_interrupted() {
    let scene = Scene::repository(PLAIN);
    let tether = Tether::new(&scene);
    let script =
        scene.script([Turn::write("b.txt", "b"), Turn::bash(&format!("{}; sleep 600", Tether::DETACH))]);
    let run = run_id(&scene.run(&script).arg("--detach").finish());
    let held = tether.held();
    crash(&scene);
    held.released();
    assert!(scene.paths().socket().exists());

    let tail = scene.yuctl(&["tail", &run, "--json"]).finish();
    assert_ends(&tail, 1, "failed", "interrupted");
    assert_eq!(tail.last()["files"], json!(["b.txt"]));
    assert_ends(&play(&scene, []).0, 0, "answered", "finished");
}

#[test]
fn stopping_the_daemon_gives_a_waiting_client_its_result() {
    let scene = Scene::folder(PLAIN);
    let script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    assert_ends(&client.wait(), 1, "failed", "interrupted");
}

#[test]
fn tail_replays_exactly_what_run_printed_also_after_a_restart() {
    let scene = Scene::repository(CHECKED);
    let (output, _) = play(&scene, [Turn::bash("echo two > a.txt")]);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    assert_eq!(scene.yuctl(&["tail", &run_id(&output), "--json"]).finish().exits(0).stdout, output.stdout);
}

#[test]
fn tails_that_join_at_any_step_see_no_gap_or_repeat() {
    let scene = Scene::repository(PLAIN);
    let script = scene.dialogue();
    let detached = scene.run(&script).arg("--detach").finish();
    assert_eq!(detached.exits(0).lines().len(), 1);
    let join = |step| {
        script.request();
        let tail = scene.yuctl(&["tail", &run_id(&detached), "--json"]).start();
        script.reply(if step < 7 { Turn::read("a.txt") } else { Turn::done() });
        tail
    };
    let tails: Vec<_> = (0..8).map(join).collect();
    let seen: Vec<_> = tails.into_iter().map(|tail| tail.wait().exits(0).lines()).collect();
    assert_eq!(HashSet::<_>::from_iter(&seen).len(), 1);
    assert_eq!(seen[0][0], detached.last());
    assert!(seen[0].iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
}

#[test]
fn a_run_outlives_a_client_that_is_killed() {
    let scene = Scene::repository(CHECKED);
    let mut script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();
    client.signal(Signal::KILL);
    assert_eq!(client.wait().code, None);

    let listed = scene.yuctl(&["ps", "--json"]).finish();
    assert_eq!(listed.last()["state"], "running");
    script.end_with([Turn::bash("echo two > a.txt")]);
    assert_ends(&scene.yuctl(&["tail", &run_id(&listed), "--json"]).finish(), 0, "verified", "finished");
}

#[test]
fn ctrl_c_cancels_a_run_that_waits_for_the_model() {
    let scene = Scene::folder(PLAIN);
    let script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();
    client.signal(Signal::INT);
    assert_ends(&client.wait(), 130, "cancelled", "cancelled");
}

#[test]
fn cancel_ends_the_command_and_reports_what_it_had_changed() {
    let scene = Scene::repository(PLAIN);
    let tether = Tether::new(&scene);
    let script = scene.script([Turn::bash(&format!("echo two > a.txt; {}; sleep 600", Tether::DETACH))]);
    let run = run_id(&scene.run(&script).arg("--detach").finish());
    let held = tether.held();
    scene.yuctl(&["cancel", &run]).finish().exits(0);
    held.released();
    let tail = scene.yuctl(&["tail", &run, "--json"]).finish();
    assert_ends(&tail, 130, "cancelled", "cancelled");
    assert_eq!(tail.last()["files"], json!(["a.txt"]));
}

#[test]
fn each_run_has_its_own_client_s_directory_environment_and_key() {
    let scene = Scene::folder(&[("red/a", ""), ("blue/a", "")]);
    for (name, variable, expected) in [("red", "FIRST", "red:yes:"), ("blue", "SECOND", "blue::yes")] {
        let script = scene.script([Turn::bash("echo ${PWD##*/}:$FIRST:$SECOND")]);
        let mut run = scene.run(&script);
        run.current_dir(scene.work.join(name)).env(variable, "yes").env("DEEPSEEK_API_KEY", name);
        run.finish().exits(0);
        let request = script.requests().remove(1);
        assert_eq!((request.key.as_str(), request.last().lines().next()), (name, Some(expected)));
    }
}

#[test]
fn the_saved_key_is_private_and_yields_to_the_environment() {
    let scene = Scene::folder(PLAIN);
    scene.yuctl(&["login"]).start_with_input(b"sk-saved\n").wait().exits(0);
    assert_eq!(mode(&scene.paths().saved_key()), 0o600);

    let script = scene.script([]);
    scene.run(&script).env_remove("DEEPSEEK_API_KEY").finish().exits(0);
    scene.run(&script).finish().exits(0);
    assert_eq!([script.request().key, script.request().key], ["sk-saved", KEY]);
}

#[test]
fn the_task_is_stored_and_the_key_is_not() {
    let scene = Scene::folder(PLAIN);
    play(&scene, [Turn::bash("env")]).0.exits(0);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let files = fs::read_dir(scene.paths().state).unwrap().flat_map(|entry| fs::read(entry.unwrap().path()));
    let stored = String::from_utf8_lossy(&files.flatten().collect::<Vec<_>>()).into_owned();
    assert_holds(&stored, &["Fix bug number 1."]);
    assert!(!stored.contains(KEY));
}
