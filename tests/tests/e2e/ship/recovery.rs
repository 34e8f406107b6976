//! A shipment goes on after a crash, and pushes once.

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Tether};

use super::{FIX, Port, shipment};
use crate::recovery::kill_daemon;
use crate::{CHECKED, assert_ends, assert_holds, run_id};

/// Has the server hold the tether in `hook`, in the first push only.
fn stall_once_in(port: &Port, hook: &str) {
    let work = port.scene.work.display();
    port.hook(hook, &format!("mkdir {work}/once || exit 0; exec 9>{work}/tether; sleep 600"));
}

/// Kills the daemon while the server runs `hook`.
fn check_crash_in(hook: &str) {
    let port = Port::new(CHECKED);
    let (tether, work) = (Tether::new(&port.scene), port.scene.work.display().to_string());
    port.hook("post-receive", &format!("echo pushed >> {work}/pushes"));
    stall_once_in(&port, hook);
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

/// Resumed with the saved key, it would take that along to its reactions.
#[test]
fn a_shipment_that_had_its_own_key_for_its_own_server_is_not_resumed_with_the_saved_one() {
    let port = Port::new(CHECKED);
    port.scene.yuctl(&["login"]).start_with_input(b"sk-saved\n").wait().exits(0);
    let tether = Tether::new(&port.scene);
    stall_once_in(&port, "pre-receive");
    // The fake is its own proxy, and so can stand for a server that is not local.
    let gateway = [("DEEPSEEK_BASE_URL", "http://gateway.test"), ("http_proxy", port.scene.fake.url())];
    let script = port.scene.script([Turn::bash(FIX)]);
    let run = run_id(&port.command(&script, "fix").envs(gateway).arg("--detach").finish());
    let held = tether.held();
    kill_daemon(&port.scene);
    held.released();

    assert_eq!(port.yuctl(&["ps", "--all"]).last()["state"], "parked");
    let resumed = port.scene.yuctl(&["resume", "--json", &run]).envs(gateway).finish();
    assert_ends(&resumed, 0, "verified", "finished");
}

#[test]
fn a_resumed_shipment_is_told_what_changed_in_its_pool_meanwhile() {
    let source: String = (1..=200).map(|line| format!("let a_{line} = compute(input, {line});\n")).collect();
    let port = Port::new(&[CHECKED[0], CHECKED[1], ("a.rs", &source)]);
    (0..3).for_each(|_| _ = port.ship([Turn::read("a.rs")]).exits(0));
    let script = port.scene.script([Turn::bash(FIX)]);
    let stopped = port.command(&script, "fix").args(["--max-turns", "1"]).finish();
    assert_holds(&script.requests()[0].prompt, &["a_100 = compute"]);

    let checkout = shipment(&stopped)["checkout"].as_str().unwrap().to_owned();
    port.scene.write(format!("{checkout}/a.rs"), source.replace("a_100 = compute", "a_100 = guess"));
    port.yuctl(&["resume", &run_id(&stopped), "--max-turns", "50"]).exits(0);
    assert_holds(&script.requests()[1].prompt, &["a_100 = guess"]);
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
