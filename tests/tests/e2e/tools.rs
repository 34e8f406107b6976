//! The prompt and the file tools, as the model meets them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{PLAIN, assert_holds, play};

#[test]
fn the_prefix_is_small_and_the_same_in_every_project() {
    let [first, second] =
        [Scene::repository(PLAIN), Scene::folder(&[])].map(|scene| play(&scene, []).1.remove(0));
    let prefix = |prompt: &str| prompt.split_once("Role: coding\n").unwrap().0.to_owned();
    assert_eq!(prefix(&first.prompt), prefix(&second.prompt));
    assert!(first.miss < 1_500, "{} tokens", first.miss);
    assert!(first.last().ends_with("Fix bug number 1."));

    let tools = first.body["tools"].as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| &tool["function"]["name"]).collect();
    assert_eq!(names, ["bash", "read", "edit", "write", "apply_patch", "grep", "glob", "subagent", "use"]);
}

#[test]
fn agents_md_is_given_and_otherwise_claude_md() {
    let scene = Scene::repository(&[("CLAUDE.md", "Prefer tabs.")]);
    assert_holds(&play(&scene, []).1[0].prompt, &["Prefer tabs."]);
    scene.write("AGENTS.md", "Prefer spaces.");
    let prompt = play(&scene, []).1.remove(0).prompt;
    assert!(prompt.contains("Prefer spaces.") && !prompt.contains("Prefer tabs."));
}

#[test]
fn the_calls_of_one_reply_take_effect_and_answer_in_order() {
    let scene = Scene::repository(PLAIN);
    let reply = Turn::read("a.txt")
        .and(Turn::edit("a.txt", "one", "two"))
        .and(Turn::read("a.txt"))
        .and(Turn::bash("echo three > a.txt"))
        .and(Turn::read("a.txt"));
    let (output, requests) = play(&scene, [reply]);
    assert_eq!(output.fields("tool_result", "id"), output.fields("tool_call", "id"));
    for (at, word) in [(0, "one"), (2, "two"), (4, "three")] {
        assert_holds(requests[1].news()[at], &[word]);
    }
}

#[test]
fn searches_respect_ignore_files() {
    let scene =
        Scene::repository(&[(".gitignore", "out/\n"), ("src/a.rs", "needle"), ("out/b.rs", "needle")]);
    let grep = Turn::call("grep", json!({ "pattern": "need+le" }));
    let (_, requests) = play(&scene, [grep.and(Turn::call("glob", json!({ "pattern": "**/*.rs" })))]);
    let found =
        requests[1].news().into_iter().map(|found| [found.contains("src/a.rs"), found.contains("b.rs")]);
    assert_eq!(found.collect::<Vec<_>>(), [[true, false]; 2]);
}

#[test]
fn binary_files_pipes_and_megabyte_lines_get_short_answers() {
    let scene = Scene::folder(&[("binary", &"\0\x01".repeat(9_999)), ("line", &"x".repeat(2 << 20))]);
    mkfifoat(CWD, scene.work.join("pipe"), Mode::RUSR | Mode::WUSR).unwrap();
    let reads = Turn::read("binary").and(Turn::read("pipe")).and(Turn::read("line"));
    let (output, requests) = play(&scene, [reads.and(Turn::call("grep", json!({ "pattern": "x" })))]);
    output.exits(0);
    let short: Vec<_> = requests[1].news().iter().map(|answer| answer.len() < 5_000).collect();
    assert_eq!(short, [true; 4]);
}

#[test]
fn an_edit_changes_only_the_bytes_asked_for() {
    let scene = Scene::repository(&[]);
    let file = scene.work.join("real.sh");
    scene.write(&file, b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("real.sh", scene.work.join("link.sh")).unwrap();

    let (output, _) = play(&scene, [Turn::read("link.sh"), Turn::edit("link.sh", "one\ntwo", "1\n2")]);
    assert_eq!(output.last()["files"], json!(["real.sh"]));
    assert_eq!(fs::read(&file).unwrap(), b"\xef\xbb\xbf1\r\n2\r\ncaf\xe9");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(scene.work.join("link.sh").is_symlink());
}

#[test]
fn what_the_model_has_not_seen_is_never_overwritten() {
    let scene = Scene::repository(&[("a.txt", "one\n"), ("unread.txt", "mine\n")]);
    let mut script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();
    script.reply(Turn::read("a.txt"));
    script.request();
    scene.write("a.txt", "one\ntyped meanwhile\n");
    script.end_with([Turn::write("a.txt", "two\n").and(Turn::write("unread.txt", "two\n"))]);

    let output = client.wait();
    assert_eq!(output.fields("tool_result", "ok"), [true, false, false]);
    assert_eq!([scene.read("a.txt"), scene.read("unread.txt")], ["one\ntyped meanwhile\n", "mine\n"]);
    assert_eq!(output.exits(0).last()["files"], json!([]));
}

#[test]
fn a_patch_applies_to_all_files_or_none() {
    let scene = Scene::repository(&[("a.txt", "one\n"), ("b.txt", "one\n")]);
    let patch = |second| {
        let hunk = |file, old| format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-{old}\n+two\n");
        let patch =
            Turn::call("apply_patch", json!({ "patch": hunk("a.txt", "one") + &hunk("b.txt", second) }));
        Turn::read("a.txt").and(Turn::read("b.txt")).and(patch)
    };
    play(&scene, [patch("something else")]).0.exits(0);
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
    play(&scene, [patch("one")]).0.exits(4);
    assert_eq!([scene.read("a.txt"), scene.read("b.txt")], ["two\n"; 2]);
}

#[test]
fn file_tools_stay_inside_the_workspace() {
    let scene = Scene::repository(PLAIN);
    scene.write("../outside/private.txt", "not for the model");
    symlink("../outside", scene.work.join("door")).unwrap();
    let paths = ["../outside/x", "door/y", ".git/hooks/pre-commit", ".yu/config.toml"];
    let reply =
        paths.iter().fold(Turn::read("door/private.txt"), |reply, path| reply.and(Turn::write(path, "x")));
    let (output, requests) = play(&scene, [reply]);
    assert_eq!(output.fields("tool_result", "ok"), [false; 5]);
    assert_eq!(paths.map(|path| scene.work.join(path).exists()), [false; 4]);
    assert!(!requests[1].prompt.contains("not for the model"));
}

#[test]
fn a_bad_call_fails_alone_with_advice() {
    let scene = Scene::repository(&[("a.txt", "x = 1\nlet total = 0;\nx = 1\n")]);
    let reply = Turn::read("a.txt")
        .and(Turn::call("raed", json!({})))
        .and(Turn::call("bash", json!({})))
        .and(Turn::edit("a.txt", "x = 1", "x = 2"))
        .and(Turn::edit("a.txt", "let totals = 0;", ""))
        .and(Turn::write("b.txt", "b"));
    let (output, requests) = play(&scene, [reply]);
    assert_eq!(output.fields("tool_result", "ok"), [true, false, false, false, false, true]);
    for (said, advice) in
        requests[1].news()[1..].iter().zip(["`read`", "command", "replace_all", "let total = 0;"])
    {
        assert_holds(said, &[advice]);
    }
    assert_eq!(output.last()["files"], json!(["b.txt"]));
}

#[test]
fn paths_resolve_in_the_client_s_directory_and_are_reported_from_the_root() {
    let scene = Scene::repository(&[("sub/a.txt", "one\n")]);
    let script =
        scene.script([Turn::read("a.txt"), Turn::edit("a.txt", "one", "two"), Turn::bash("touch b.txt")]);
    let output = scene.run(&script).current_dir(&scene.root).args(["--workspace", "project/sub"]).finish();
    assert_eq!(output.last()["files"], json!(["sub/a.txt", "sub/b.txt"]));
}
