//! A disk without room, in the form that every machine offers: a limit on the size of files.

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, programs};

use crate::{PLAIN, assert_ends, play, run_id};

const FULL: &[&str] = &["is full", "Free some disk space"];

fn limit_files(scene: &Scene, bytes: Option<u64>) {
    let pid = scene.yuctl(&["daemon", "status", "--json"]).finish().exits(0).last()["pid"].as_i64().unwrap();
    let own = getrlimit(Resource::Fsize);
    prlimit(Pid::from_raw(pid as i32), Resource::Fsize, Rlimit { current: bytes.or(own.current), ..own })
        .unwrap();
}

#[test]
fn at_the_start_the_cause_is_told_although_it_cannot_be_logged() {
    let scene = Scene::folder(PLAIN);
    let earlier = run_id(&play(&scene, []).0);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let mut ps = scene.command("bash");
    ps.args(["-c", "ulimit -f 0; exec \"$0\" ps"]).arg(programs::yuctl()).finish().exits(1).complains(FULL);
    assert_ends(&scene.yuctl(&["tail", &earlier, "--json"]).finish(), 0, "answered", "finished");
}

#[test]
fn a_task_that_cannot_be_stored_is_refused_before_anything_is_spent() {
    let scene = Scene::folder(PLAIN);
    scene.yuctl(&["daemon", "start"]).finish().exits(0);
    limit_files(&scene, Some(0));
    let (output, requests) = play(&scene, []);
    output.exits(1).complains(FULL);
    assert!(requests.is_empty());
    limit_files(&scene, None);
    assert_ends(&play(&scene, []).0, 0, "answered", "finished");
}

#[test]
fn a_result_that_cannot_be_stored_is_told_at_once_and_stored_later() {
    let scene = Scene::repository(PLAIN);
    let script = scene.dialogue();
    let client = scene.run(&script).start();
    script.reply(Turn::write("b.txt", "kept"));
    script.request();
    script.request();
    limit_files(&scene, Some(0));
    script.reply(Turn::done());
    let output = client.wait();
    output.exits(1).complains(FULL);

    limit_files(&scene, None);
    assert_eq!(scene.yuctl(&["ps", "--json"]).finish().exits(0).stdout, "");
    let tail = scene.yuctl(&["tail", &run_id(&output), "--json"]).finish();
    assert_ends(tail.complains(FULL), 1, "failed", "internal");
    assert_eq!((&tail.last()["files"][0], scene.read("b.txt")), (&"b.txt".into(), "kept".into()));
    assert_ends(&play(&scene, []).0, 0, "answered", "finished");
}
