//! Runs that outlive the daemon, an outage or a limit.

use std::fs::File;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{KEY, Launch, Output, Scene, Tether};
pub use yu_tests::scene::{crash_daemon, kill_daemon};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play, play_with, run_id};

const INTERRUPTED: &str = "echo once >> log.txt; exec 9>tether; sleep 600";

/// A detached run that is in the middle of a command when `interrupt` is called.
fn interrupted(scene: &Scene, flags: &[&str], interrupt: impl FnOnce(&Scene)) -> (String, Script) {
    let (tether, script) =
        (Tether::new(scene), scene.script([Turn::bash(INTERRUPTED), Turn::bash("echo two > a.txt")]));
    let run =
        run_id(&scene.run(&script).arg("--detach").args(flags).env("HEADER", format!("x={KEY}")).finish());
    let held = tether.held();
    interrupt(scene);
    held.released();
    (run, script)
}

#[track_caller]
fn assert_carried_on(scene: &Scene, output: &Output, script: &Script) {
    assert_ends(output, 0, "verified", "finished");
    assert_eq!(
        (&output.last()["files"], scene.read("log.txt").as_str()),
        (&json!(["a.txt", "log.txt"]), "once\n")
    );
    let requests = script.requests();
    assert!(requests[1].prompt.starts_with(&requests[0].prompt));
    assert_holds(requests[1].last(), &["outcome is unknown"]);
}

#[test]
fn resume_carries_on_after_a_kill_and_tail_shows_the_whole_run() {
    let scene = Scene::repository(CHECKED);
    let (run, script) = interrupted(&scene, &[], kill_daemon);
    assert_eq!(scene.yuctl(&["ps", "--json"]).finish().last()["state"], "parked");
    scene.yuctl(&["resume", "--worktree", &run]).finish().exits(2).complains(&["cannot move"]);
    let resumed = scene.yuctl(&["resume", "--json", &run]).finish();
    assert_carried_on(&scene, &resumed, &script);

    let all = scene.yuctl(&["tail", "--json", &run]).finish().lines();
    assert!(all.ends_with(&resumed.lines()) && all.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    let stored = std::fs::read(scene.paths().state.join("yu.db-wal")).unwrap();
    assert!(!stored.windows(KEY.len()).any(|bytes| bytes == KEY.as_bytes()));
}

#[test]
fn an_attached_client_carries_on_by_itself() {
    let scene = Scene::repository(CHECKED);
    let (tether, script) =
        (Tether::new(&scene), scene.script([Turn::bash(INTERRUPTED), Turn::bash("echo two > a.txt")]));
    let client = scene.run(&script).start();
    let held = tether.held();
    let pid = scene.yuctl(&["daemon", "status", "--json"]).finish().last()["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
    held.released();
    let output = client.wait();
    assert_carried_on(&scene, &output, &script);
    assert_eq!(output.fields("result", "outcome").len(), 1);
}

#[test]
fn what_the_user_changes_after_a_crash_is_not_the_runs_and_without_the_cache_nothing_is() {
    for (wipes_cache, files) in [(false, json!(["a.txt", "log.txt"])), (true, json!(["a.txt"]))] {
        let scene = Scene::repository(CHECKED);
        let (run, _script) = interrupted(&scene, &[], kill_daemon);
        for folder in scene.paths().cache.join("scratch").read_dir().unwrap().flatten() {
            // The sandbox's last act is to write its mark.
            let Ok(mark) = File::options().append(true).open(folder.path().join("ended")) else { continue };
            mark.lock().unwrap();
            // Changes count as the user's only once the clock of file times has clearly moved on.
            let later = mark.metadata().unwrap().modified().unwrap() + Duration::from_millis(50);
            while scene.work.join("mine.txt").metadata().map_or(true, |mine| mine.modified().unwrap() < later)
            {
                scene.write("mine.txt", "typed after the crash");
            }
        }
        if wipes_cache {
            scene.command("chmod").args(["-R", "u+rwX"]).arg(scene.paths().cache).finish().exits(0);
            std::fs::remove_dir_all(scene.paths().cache).unwrap();
        }
        let resumed = scene.yuctl(&["resume", "--json", &run]).finish();
        assert_eq!(resumed.exits(0).last()["files"], files);
        scene.yuctl(&["undo", &run]).finish().exits(0);
        assert_eq!(scene.read("mine.txt"), "typed after the crash");
    }
}

#[test]
fn a_queue_keeps_its_order_across_a_crash() {
    let (scene, mut second) = (Scene::repository(CHECKED), None);
    let (first, _script) = interrupted(&scene, &[], |scene| {
        let script = scene.script([]);
        second = Some((run_id(&scene.run(&script).args(["--continue", "--detach"]).finish()), script));
        kill_daemon(scene);
    });
    let (second, script) = second.unwrap();
    assert_ends(&scene.yuctl(&["resume", "--json", &second]).finish(), 0, "answered", "finished");
    assert_ends(&scene.yuctl(&["tail", "--json", &first]).finish(), 0, "verified", "finished");
    assert_holds(&script.requests()[0].prompt, &["echo two > a.txt"]);
}

#[test]
fn a_stop_parks_a_run_with_its_worktree_and_its_check() {
    let scene = Scene::repository(CHECKED);
    let mut script = scene.dialogue();
    let run = run_id(&scene.run(&script).args(["--detach", "--worktree"]).finish());
    script.reply(Turn::bash("echo b > b.txt"));
    (0..2).for_each(|_| drop(script.request()));
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let parked = scene.yuctl(&["tail", "--json", &run]).finish();
    assert_ends(parked.complains(&[&format!("yuctl resume {run}"), "login"]), 1, "failed", "interrupted");

    script.end_with([Turn::bash("echo two > a.txt"), Turn::bash("echo two > a.txt")]);
    let resumed = scene.yuctl(&["resume", "--json", &run]).finish();
    assert_ends(&resumed, 0, "verified", "finished");
    assert_eq!(
        (&resumed.last()["files"], scene.git(&["status", "--porcelain"]).as_str()),
        (&json!(["a.txt", "b.txt"]), "")
    );
}

#[test]
fn a_detached_run_goes_on_with_the_saved_login() {
    let scene = Scene::repository(CHECKED);
    scene.yuctl(&["login"]).start_with_input(b"sk-saved\n").wait().exits(0);
    let (run, script) = interrupted(&scene, &[], kill_daemon);
    assert_carried_on(&scene, &scene.yuctl(&["tail", "--json", &run]).finish(), &script);
    assert_eq!(script.requests()[1].key, "sk-saved");
}

#[test]
fn a_kill_during_the_check_repeats_the_check_and_asks_the_model_nothing_more() {
    let scene = Scene::repository(&[PLAIN[0], (".gitignore", "again\n")]);
    let (tether, script) =
        (Tether::new(&scene), scene.script([Turn::write("b.txt", "b"), Turn::say("Written.")]));
    let check = "test -e again || { touch again; exec 9>tether; sleep 600; }";
    let run = run_id(&scene.run(&script).args(["--detach", "--check", check]).finish());
    let held = tether.held();
    kill_daemon(&scene);
    held.released();
    let resumed = scene.yuctl(&["resume", "--json", &run]).finish();
    assert_ends(&resumed, 0, "verified", "finished");
    assert_eq!((&resumed.last()["summary"], script.requests().len()), (&json!("Written."), 2));
}

#[test]
fn an_outage_parks_a_run_until_it_is_resumed_or_cancelled() {
    let scene = Scene::repository(PLAIN);
    scene.configure("api.retries = 0");
    let states = || {
        scene
            .yuctl(&["ps", "--json"])
            .finish()
            .lines()
            .iter()
            .map(|run| run["state"].clone())
            .collect::<Vec<_>>()
    };
    for verb in ["resume", "cancel"] {
        let (output, _) = play(&scene, [Turn::error(503, "busy")]);
        assert_ends(output.complains(&["yuctl resume"]), 3, "failed", "outage");
        assert_eq!(states(), ["parked"]);
        scene.yuctl(&[verb, &run_id(&output)]).finish().exits(0);
        assert!(states().is_empty());
    }
}

#[test]
fn a_run_is_resumed_past_its_limit_but_not_once_its_session_has_gone_on_or_to_another_server() {
    let scene = Scene::repository(PLAIN);
    let turns = || ["b", "c", "d"].map(|name| Turn::write(name, name));
    let run = run_id(&play_with(&scene, &["--max-turns", "2", "--check", "true"], turns()).0);
    scene
        .yuctl(&["resume", &run])
        .env_remove("DEEPSEEK_BASE_URL")
        .finish()
        .exits(2)
        .complains(&["was talking to"]);
    let resumed = scene.yuctl(&["resume", "--json", &run, "--max-turns", "9"]).finish();
    assert_eq!(
        (&resumed.exits(0).last()["files"], &resumed.last()["steps"]),
        (&json!(["b", "c", "d"]), &json!(4))
    );
    assert_eq!(scene.yuctl(&["resume", "--json", &run]).finish().exits(0).last(), resumed.last());

    let run = run_id(&play_with(&scene, &["--max-turns", "1"], turns()).0);
    play_with(&scene, &["--continue"], []).0.exits(0);
    scene.yuctl(&["resume", &run]).finish().exits(2).complains(&["has gone on"]);
}
