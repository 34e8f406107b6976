//! Language servers, played by `scripted-language-server`.

use std::fs;
use std::process::Command;

use serde_json::json;
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Output, Scene, Tether};

use crate::assert_ends;

const PROJECT: &[(&str, &str)] =
    &[("a.py", "error old\n"), ("b.py", "fine\n"), ("Makefile", "test:\n\t@true\n")];

/// A project whose `pyright-langserver` is the scripted one, with these settings.
fn scene(settings: &str) -> Scene {
    let scene = Scene::repository(PROJECT);
    fs::create_dir(scene.root.join("programs")).unwrap();
    let program = scene.root.join("programs/pyright-langserver");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_scripted-language-server"), program).unwrap();
    let wait = if settings.contains("wait_seconds") { "" } else { "wait_seconds = 600" };
    scene.configure(&format!("[language_servers.pyright]\n{wait}\n{settings}"));
    scene
}

fn run(scene: &Scene, script: &Script) -> Command {
    let path = format!("{}:{}", scene.root.join("programs").display(), std::env::var("PATH").unwrap());
    let mut command = scene.run(script);
    command.env("PATH", path);
    command
}

fn play(scene: &Scene, turns: impl IntoIterator<Item = Turn>) -> Output {
    run(scene, &scene.script(turns)).finish()
}

fn append(line: &str) -> Turn {
    Turn::bash(&format!("echo {line} >> a.py"))
}

fn notices(output: &Output, level: &str) -> Vec<String> {
    let notices = output.lines().into_iter().filter(|event| event["level"] == level);
    let texts = notices.map(|event| event["text"].as_str().unwrap().to_owned());
    texts.filter(|text| text.contains("language server")).collect()
}

/// The lines of a text that name an error.
fn errors(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.contains(".py:")).collect()
}

/// The errors that the result names.
fn remaining(output: &Output) -> Vec<String> {
    let result = output.last();
    let notes = result["notes"].as_array().into_iter().flatten();
    notes.flat_map(|note| errors(note.as_str().unwrap())).map(Into::into).collect()
}

/// Which process answers a run with this variable. Its earlier jobs are done by then.
fn identify(scene: &Scene, (name, value): (&str, &str)) -> String {
    let script = scene.script([Turn::bash("echo identify > $(mktemp XXXXXX.py)")]);
    let errors = remaining(run(scene, &script).env(name, value).finish().exits(0));
    errors[0].split_once("I am ").unwrap().1.into()
}

const ANY_TERMINAL: (&str, &str) = ("TMUX_PANE", "%1");

#[test]
fn only_introduced_errors_go_back_to_the_model_and_before_the_check() {
    for settings in ["", "command = ['pyright-langserver', '--pull']"] {
        let scene = scene(settings);
        let script = scene.script([
            Turn::bash("sed -i '1i error new\\nwarning mild' a.py"),
            Turn::done(),
            Turn::bash("sed -i 1d a.py"),
        ]);
        let output = run(&scene, &script).finish();
        assert_ends(&output, 0, "verified", "finished");
        let requests = script.requests();
        assert_eq!((requests.len(), errors(requests[2].last())), (4, vec!["a.py:1:1: new"]));
        assert_eq!(notices(&output, "nudge"), [requests[2].last()]);
        assert_eq!((output.fields("check", "status"), remaining(&output)), (vec![json!("passed")], vec![]));
    }
}

#[test]
fn errors_in_new_and_in_other_files_count_and_those_of_a_renamed_file_do_not() {
    let change = Turn::bash("mv a.py moved.py").and(Turn::write("new é.py", "breaks b.py\nerror fresh\n"));
    assert_eq!(remaining(&play(&scene(""), [change])), ["b.py:1:1: broken from afar", "new é.py:2:1: fresh"]);
}

#[test]
fn after_two_repairs_the_check_decides_and_has_three_repairs_of_its_own() {
    let scene = scene("");
    let script = scene.script([append("error new")]);
    let output = run(&scene, &script).args(["--check", "false"]).finish();
    assert_ends(&output, 1, "failed", "check_failed");
    assert_eq!((notices(&output, "nudge").len(), script.requests().len()), (2, 2 + 2 + 3));
    assert_eq!(remaining(&output), ["a.py:2:1: new"]);
}

#[test]
fn a_repair_is_not_asked_for_when_no_step_is_left() {
    let scene = scene("");
    let output = run(&scene, &scene.script([append("error new")])).args(["--max-turns", "2"]).finish();
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(remaining(&output), ["a.py:2:1: new"]);
}

#[test]
fn errors_that_are_ready_come_once_with_a_step_s_result_unless_they_are_stale() {
    let scene = scene("");
    let mut script = scene.dialogue();
    let client = run(&scene, &script).start();
    script.request();
    let step = |turn| {
        script.reply(turn);
        let told = errors(script.request().last()).join("\n");
        identify(&scene, ANY_TERMINAL);
        told
    };
    let told = [
        append("error one"),
        Turn::bash("echo notes > notes.txt"),
        Turn::bash("sed -i '1i error two' a.py"),
        Turn::read("b.py"),
        append("error stale"),
        Turn::bash("git checkout a.py"),
    ]
    .map(step);
    assert_eq!(told, ["", "a.py:2:1: one", "", "a.py:1:1: two", "", ""]);
    script.end_with([]);
    assert_eq!(notices(client.wait().exits(0), "nudge").len(), 2);
}

#[test]
fn runs_share_a_server_unless_their_environments_really_differ() {
    let scene = scene("");
    let [first, second, third] =
        [ANY_TERMINAL, ("SHLVL", "3"), ("PYTHONPATH", "lib")].map(|variable| identify(&scene, variable));
    assert_eq!([first == second, first == third], [true, false]);
}

#[test]
fn a_server_cannot_write_in_the_workspace() {
    assert_eq!(remaining(&play(&scene(""), [append("scribble")])), ["a.py:2:1: denied"]);
}

#[test]
fn a_dead_or_hung_server_is_mentioned_once_and_then_replaced() {
    for (line, settings, cause) in
        [("crash", "", "exited or broke the protocol"), ("hang", "hung_seconds = 3", "stopped answering")]
    {
        let scene = scene(settings);
        let first = identify(&scene, ANY_TERMINAL);
        let script = scene.script([append(line), Turn::done(), Turn::bash("touch passes")]);
        let output = run(&scene, &script).args(["--check", "test -e passes"]).finish();
        assert_ends(&output, 0, "verified", "finished");
        let expected = format!("The language server pyright {cause}, so its findings are unknown.");
        assert_eq!(notices(&output, "warning"), [expected]);
        assert_ne!(identify(&scene, ("SHLVL", "1")), first);
    }
}

#[test]
fn a_server_that_keeps_dying_is_not_started_for_ever() {
    let scene = scene("command = ['bash', '-c', 'echo start >> ../starts']");
    for _ in 0..4 {
        let output = run(&scene, &scene.script([append("fine")])).args(["--sandbox", "off"]).finish();
        assert_eq!(notices(output.exits(0), "warning").len(), 1);
    }
    assert_eq!(scene.read("../starts"), "start\n".repeat(4));
}

#[test]
fn a_silent_server_holds_up_no_step_and_the_gate_only_for_its_wait() {
    let scene = scene("command = ['sleep', '600']\nwait_seconds = 0.1\nhung_seconds = 600");
    let output = play(&scene, [append("error new"), Turn::read("a.py")]);
    assert_ends(&output, 0, "verified", "finished");
    let expected = "The language server pyright did not answer in time, so its findings are unknown.";
    assert_eq!(notices(&output, "warning"), [expected]);
}

#[test]
fn a_missing_disabled_or_unconcerned_server_plays_no_part() {
    for (settings, change) in [
        ("command = ['no-such-server']", append("error new")),
        ("enabled = false", append("error new")),
        ("command = ['sleep', '600']", Turn::write("c.txt", "error new")),
    ] {
        let output = play(&scene(settings), [change]);
        assert_ends(&output, 0, "verified", "finished");
        assert!(!output.stdout.contains("language server"), "{output}");
    }
}

#[test]
fn a_server_ends_when_it_is_idle_and_with_the_daemon() {
    let command = "command = ['bash', '-c', 'exec 9>tether; exec pyright-langserver']";
    for stops_daemon in [false, true] {
        let scene = scene(&format!("{command}\nidle_seconds = {}", if stops_daemon { 600.0 } else { 0.1 }));
        let tether = Tether::new(&scene);
        run(&scene, &scene.script([append("fine")])).args(["--sandbox", "off"]).finish().exits(0);
        let held = tether.held();
        if stops_daemon {
            scene.yuctl(&["daemon", "stop"]).finish().exits(0);
        }
        held.released();
    }
}

#[test]
fn the_lsp_agent_starts_from_the_errors_that_are_there() {
    let scene = scene("");
    let script = scene.script([Turn::bash("echo fine > a.py")]);
    assert_ends(&run(&scene, &script).args(["--agent", "lsp"]).finish(), 0, "verified", "finished");
    let first = script.request();
    assert!(matches!(errors(first.last())[..], [error] if error.starts_with("a.py:1:")), "{}", first.last());
}

#[test]
fn only_the_first_100_changed_files_of_up_to_a_mebibyte_are_compared() {
    let large = "{ echo error new; head -c 1048567 /dev/zero | tr '\\0' x; } > large.py";
    let many =
        "for n in $(seq 100); do echo fine > n$((1000 + n)).py; done; echo error new | tee n1100.py n1101.py";
    let output = play(&scene(""), [Turn::bash(&format!("{large}; {many}"))]);
    let errors = remaining(output.exits(0));
    assert!(matches!(&errors[..], [only] if only.contains("n1100.py")), "{errors:?}");
}

#[test]
fn a_ninth_server_ends_the_one_that_was_used_longest_ago() {
    let scene = scene("");
    let in_environment = |number: u32| identify(&scene, ("PYTHONPATH", &format!("/lib{number}")));
    let servers = Vec::from_iter((0..9).map(in_environment));
    assert_eq!(in_environment(1), servers[1]);
    assert_ne!(in_environment(0), servers[0]);
}
