//! What a person sees.

use yu_tests::fake::{Fault, Turn};
use yu_tests::scene::{Launch, Scene, Terminal};

use crate::{CHECKED, PLAIN, assert_holds};

fn repair() -> [Turn; 3] {
    [Turn::read("a.txt").saying("Looking."), Turn::edit("a.txt", "one", "two"), Turn::say("It is **fixed**.")]
}

#[test]
fn when_piped_the_answer_is_on_standard_output_and_plain_progress_on_standard_error() {
    let scene = Scene::repository(CHECKED);
    let output = scene.yuctl(&[scene.script(repair()).task()]).finish();
    assert_eq!(output.exits(0).stdout, "It is **fixed**.\n");
    output.complains(&[
        "Looking.",
        "read a.txt",
        "edit a.txt",
        "-one",
        "+two",
        "verified",
        "make test",
        "cached",
    ]);
    assert!(!output.stderr.contains(['\x1b', '\r']));
}

#[test]
fn a_terminal_gets_markdown_and_colours_unless_no_color_is_set() {
    let show = |no_color| {
        let scene = Scene::repository(CHECKED);
        let mut command = scene.yuctl(&[scene.script(repair()).task()]);
        command.env("NO_COLOR", no_color);
        Terminal::start(command).finish()
    };
    let rich = show("");
    assert_holds(&rich, &["\x1b[1mfixed", "\x1b[31m-one", "\x1b[32m+two", "verified"]);
    let plain = show("1");
    assert_holds(&plain, &["fixed", "-one", "+two", "verified"]);
    assert!(!plain.contains('\x1b'), "{plain:?}");
}

#[test]
fn text_and_the_live_line_appear_while_the_reply_is_still_coming() {
    let scene = Scene::folder(PLAIN);
    let script = scene.script([Turn::read("a.txt"), Turn::say("Streamed.\n\nAnd more").with(Fault::Stall)]);
    let mut terminal = Terminal::start(scene.yuctl(&[script.task()]));
    terminal.wait_for("Streamed.");
    terminal.wait_for("cached");
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    assert_holds(&terminal.finish(), &["the daemon stopped"]);
}

#[test]
fn control_sequences_from_the_model_or_a_command_stay_text() {
    let scene = Scene::folder(PLAIN);
    let title = "\x1b]0;title\x07\u{9b}2J";
    let turns = [Turn::bash(&format!("echo '{title}' | tee '{title}'; false")), Turn::say(title)];
    let shown = Terminal::start(scene.yuctl(&[scene.script(turns).task()])).finish();
    assert_holds(&shown, &["]0;title"]);
    assert!(!shown.contains("\x1b]") && !shown.contains(['\x07', '\u{9b}']), "{shown:?}");
}

#[test]
fn a_failed_run_names_the_cause_and_the_next_action() {
    let scene = Scene::folder(PLAIN);
    let output = scene.yuctl(&[scene.script([Turn::error(402, "Insufficient Balance")]).task()]).finish();
    assert_eq!(output.exits(3).complains(&["Insufficient Balance", "Top up"]).stdout, "");
}
