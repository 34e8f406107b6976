//! `yuctl top`

use rustix::process::Signal;
use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, Terminal};

use crate::{PLAIN, assert_ends, assert_holds, play, run_id};

fn top(scene: &Scene) -> Terminal {
    let terminal = Terminal::start(scene.yuctl(&["top"]));
    terminal.shows("q quit");
    terminal
}

#[test]
fn without_a_terminal_or_with_json_it_prints_one_snapshot() {
    let scene = Scene::folder(PLAIN);
    let (output, _) = play(&scene, []);
    let text = scene.yuctl(&["top"]).finish();
    assert_holds(&text.exits(0).stdout, &[&run_id(&output), "answered", "POOL", "today $"]);
    assert!(!text.stdout.contains('\x1b'));

    let [snapshot] = &scene.yuctl(&["top", "--json"]).finish().exits(0).lines()[..] else {
        panic!("not one line")
    };
    assert_eq!(
        [
            &snapshot["runs"][0]["run"],
            &snapshot["approvals"],
            &snapshot["pools"][0]["sessions"],
            &snapshot["this_month"]["miss"]
        ],
        [&output.last()["run"], &json!([]), &json!(1), &output.last()["usage"]["miss"]]
    );
}

#[test]
fn keys_approve_deny_open_and_cancel() {
    let scene = Scene::folder(PLAIN);
    let mut terminal = top(&scene);
    let turns =
        ["touch allowed\necho second-line", "touch denied", "sleep 600 # \x1b]0;title\x07"].map(Turn::bash);
    let run = run_id(&scene.run(&scene.script(turns)).args(["--detach", "--ask"]).finish());
    for (listed, whole, answer) in
        [("touch allowed …", "second-line", "y"), ("touch denied", "Allow", "n"), ("sleep 600", "Allow", "y")]
    {
        terminal.shows(&format!("{run}  run       {listed}"));
        // A pasted answer is not taken: the question is still there to be shown.
        terminal.type_in("an");
        assert_holds(&terminal.shows("allow once"), &[whole]);
        terminal.type_in(answer);
    }
    terminal.shows("Running sleep 600");
    assert_eq!(["allowed", "denied"].map(|name| scene.work.join(name).exists()), [true, false]);

    terminal.type_in("\r");
    terminal.shows("Denied.");
    terminal.type_in("\x1b");
    terminal.shows("q quit");
    terminal.type_in("c");
    terminal.shows("Cancel run");
    terminal.type_in("y");
    terminal.shows("has ended: cancelled");
    assert_ends(&scene.yuctl(&["tail", "--json", &run]).finish(), 130, "cancelled", "cancelled");
    terminal.type_in("q");
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(!terminal.finish().contains("\x1b]"));
}

#[test]
fn it_waits_for_a_stopped_daemon_and_starts_none() {
    let scene = Scene::folder(PLAIN);
    let terminal = top(&scene);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    terminal.shows("the daemon is not running");
    let run = run_id(&play(&scene, []).0);
    assert_holds(&terminal.shows(&run), &["today $"]);
}

#[test]
fn the_terminal_is_handed_back_however_it_ends() {
    let scene = Scene::folder(PLAIN);
    for (signal, code) in
        [(None, 130), (Some(Signal::TERM), 143), (Some(Signal::HUP), 129), (Some(Signal::QUIT), 131)]
    {
        let mut terminal = top(&scene);
        match signal {
            Some(signal) => terminal.signal(signal),
            None => terminal.type_in("\x03"),
        }
        assert_eq!(terminal.exit_code(), Some(code));
        assert!(terminal.finish().ends_with("\x1b[?1049l"));
    }
}
