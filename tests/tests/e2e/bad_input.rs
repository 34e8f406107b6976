//! Each mistake is a clear error, before any money is spent.

use std::process::Command;

use yu_tests::scene::{Launch, Scene};

use crate::{PLAIN, assert_ends, assert_holds};

#[track_caller]
fn check(scene: &Scene, command: &mut Command, expected: &[&str]) {
    assert_eq!(command.finish().exits(2).complains(expected).stdout, "");
    assert_eq!(scene.fake.connections(), 0);
}

#[test]
fn wrong_usage_is_refused() {
    let scene = Scene::folder(&[("huge.md", &"x".repeat((4 << 20) + 1))]);
    for (arguments, expected) in [
        (&["run", " "][..], &["empty"][..]),
        (&["run", "--task-file", "missing.md"], &["missing.md", "No such file"]),
        (&["run", "--task-file", "huge.md"], &["4 MiB"]),
        (&["fix it", "--workspace", "missing"], &["missing", "No such file"]),
        (&["fix it", "--workspace", "../home"], &["home folder"]),
        (&["fix it", "--workspace", ".."], &["home folder"]),
        (&["fix it", "--reasoning-effort", "hard"], &["hard", "none, low, high or max"]),
        (&["fix it", "--check", " "], &["check: expected a value that is not blank"]),
        (&["tail", "nothing"], &["no run `nothing`"]),
        (&["cancel", "nothing"], &["no run `nothing`"]),
    ] {
        check(&scene, scene.yuctl(arguments).arg("--json"), expected);
    }
}

#[test]
fn a_bad_setting_is_shown_with_its_file_line_and_nearest_name() {
    let scene = Scene::folder(PLAIN);
    for (settings, expected) in [
        ("\nmodle = 'a'", &["config.toml:2", "`modle`", "`model`"][..]),
        ("[api]\n\nidle_second = 1", &["config.toml:3", "`idle_seconds`"]),
        ("[prices.models.a]\nmiss = 1\noutptu = 1", &["config.toml:3", "`output`"]),
        ("# Mine\nmodel = unquoted", &["config.toml:2"]),
        ("\n\nmax_turns = 'many'", &["config.toml:3"]),
    ] {
        scene.configure(settings);
        check(&scene, &mut scene.yuctl(&["fix it"]), expected);
    }
}

#[test]
fn a_bad_address_or_key_is_refused() {
    let scene = Scene::folder(PLAIN);
    for (variable, value) in [("DEEPSEEK_BASE_URL", "not a URL"), ("DEEPSEEK_API_KEY", "sk-one\ntwo")] {
        check(&scene, scene.yuctl(&["fix it"]).env(variable, value), &[variable]);
    }
}

#[test]
fn without_a_key_the_daemon_lends_none() {
    let scene = Scene::folder(PLAIN);
    scene.yuctl(&["daemon", "start"]).finish().exits(0);
    let output = scene.yuctl(&["fix it", "--json"]).env_remove("DEEPSEEK_API_KEY").finish();
    assert_ends(&output, 3, "failed", "no_key");
    output.complains(&["DEEPSEEK_API_KEY", "yuctl login"]);
    assert_eq!(scene.fake.connections(), 0);
}

#[test]
fn files_with_a_bom_and_crlf_work() {
    let scene = Scene::folder(&[("task.md", "\u{feff}Line one.\r\nLine two.\r\n")]);
    scene.configure("\u{feff}# Mine\r\nmodel = 'deepseek-v4-pro'\r\n");
    let mut script = scene.fake.script("Line one.");
    script.end_with([]);
    scene.yuctl(&["run", "--task-file", "task.md"]).finish().exits(0);
    let request = script.request();
    assert_eq!(request.body["model"], "deepseek-v4-pro");
    assert_holds(request.last(), &["\nLine one.\nLine two."]);
}

#[test]
fn a_task_of_megabytes_arrives_whole() {
    let scene = Scene::folder(PLAIN);
    let script = scene.script([]);
    let task = format!("{}{}", "A line of a log.\n".repeat(200_000), script.task());
    scene.yuctl(&["run", "--json", "--task-file", "-"]).start_with_input(task.as_bytes()).wait().exits(0);
    assert!(script.request().last().ends_with(&task));
}

#[test]
fn a_first_run_without_a_key_says_how_to_get_going_in_two_lines() {
    let scene = Scene::folder(PLAIN);
    let output = scene.yuctl(&["fix the failing test"]).env_remove("DEEPSEEK_API_KEY").finish();
    output.exits(3).complains(&["https://platform.deepseek.com/api_keys", "yuctl login", "DEEPSEEK_API_KEY"]);
    assert_eq!((output.stdout.as_str(), output.stderr.lines().count()), ("", 2), "{output}");
}
