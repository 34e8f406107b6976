//! A shipment goes on after a crash, and pushes once.

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Tether};

use super::{FIX, Port};
use crate::recovery::kill_daemon;
use crate::{CHECKED, assert_ends, run_id};

/// Kills the daemon while the server runs `hook`, in the first push only.
fn check_crash_in(hook: &str) {
    let port = Port::new(CHECKED);
    let (tether, work) = (Tether::new(&port.scene), port.scene.work.display().to_string());
    port.hook("post-receive", &format!("echo pushed >> {work}/pushes"));
    let stall = format!("mkdir {work}/once || exit 0; exec 9>{work}/tether; sleep 600");
    port.hook(hook, &stall);
    let script = port.scene.script([Turn::bash(FIX), Turn::say("Fixed.")]);
    let run = run_id(&port.command(&script, "fix").arg("--detach").finish());
    let held = tether.held();
    kill_daemon(&port.scene);
    held.released();

    // Neither a key nor a resume is needed for what is left.
    let output = port.scene.yuctl(&["tail", "--json", &run]).env_remove("DEEPSEEK_API_KEY").finish();
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!([&output.last()["summary"], &output.last()["check"]["command"]], ["Fixed.", "make test"]);
    assert_eq!((script.requests().len(), port.scene.read("pushes")), (2, "pushed\n".into()));
    assert_eq!(port.remote(&["rev-list", "--count", "main..fix"]), "1\n");
}

#[test]
fn a_crash_before_the_push_arrives_is_followed_by_one_push() {
    check_crash_in("pre-receive");
}

#[test]
fn a_crash_after_the_push_arrived_is_followed_by_none() {
    check_crash_in("post-update");
}

#[test]
fn an_attached_client_carries_a_shipment_through_a_crash_in_its_work() {
    let port = Port::new(CHECKED);
    let script = port.scene.dialogue();
    let client = port.command(&script, "fix").start();
    script.request();
    script.reply(Turn::bash("echo early > b.txt"));
    script.request();
    script.answer_by(|request| if request.raw.contains(FIX) { Turn::done() } else { Turn::bash(FIX) });
    kill_daemon(&port.scene);
    assert_ends(&client.wait(), 0, "verified", "finished");
    assert_eq!(port.remote(&["diff", "--name-only", "main", "fix"]), "a.txt\nb.txt\n");
}

#[test]
fn a_push_that_the_server_refuses_is_tried_again_by_resume() {
    let port = Port::new(CHECKED);
    port.hook("pre-receive", "echo closed today; exit 1");
    let output = port.ship([Turn::bash(FIX)]);
    assert_ends(output.complains(&["closed today"]), 1, "failed", "shipping");
    port.hook("pre-receive", "");
    assert_ends(&port.yuctl(&["resume", &run_id(&output)]), 0, "verified", "finished");
}
