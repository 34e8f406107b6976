//! The outcome and the exit code tell the truth.

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, programs};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play, play_with};

fn fix() -> Turn {
    Turn::bash("echo two > a.txt")
}

#[test]
fn a_change_by_any_tool_is_checked_in_and_outside_git() {
    for scene in [Scene::repository, Scene::folder] {
        for change in [fix(), Turn::read("a.txt").and(Turn::edit("a.txt", "one", "two"))] {
            let (output, _) = play(&scene(CHECKED), [change]);
            assert_ends(&output, 0, "verified", "finished");
            assert_eq!(output.fields("check_started", "command"), ["make test"]);
            assert_eq!(output.last()["files"], json!(["a.txt"]));
        }
    }
}

#[test]
fn without_a_net_change_nothing_is_checked() {
    let scene = Scene::repository(CHECKED);
    let (output, _) = play(&scene, [fix(), Turn::bash("echo one > a.txt")]);
    assert_ends(&output, 0, "answered", "finished");
    assert!(output.fields("check", "status").is_empty());
}

#[test]
fn the_user_s_own_work_is_neither_claimed_nor_touched() {
    let scene = Scene::repository(CHECKED);
    scene.write("staged.txt", "staged");
    scene.git(&["add", "staged.txt"]);
    let mut script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();
    scene.write("typed.txt", "meanwhile");
    script.end_with([fix()]);
    assert_eq!(client.wait().exits(0).last()["files"], json!(["a.txt"]));
    assert_eq!(scene.git(&["status", "--porcelain"]), " M a.txt\nA  staged.txt\n?? typed.txt\n");
}

#[test]
fn a_failure_goes_back_to_the_model() {
    let (output, requests) =
        play(&Scene::repository(CHECKED), [Turn::bash("echo x > a.txt"), Turn::done(), fix()]);
    assert_ends(&output, 0, "verified", "finished");
    assert_holds(requests[2].last(), &["make test", "wanted-2"]);
    assert_eq!(output.fields("check", "status"), ["failed", "passed"]);
}

#[test]
fn a_false_claim_of_success_fails_after_three_repairs() {
    let turns =
        [Turn::bash("echo x > a.txt"), Turn::bash("make test | tail -1"), Turn::say("All tests pass.")];
    let (output, _) = play(&Scene::repository(CHECKED), turns);
    assert_ends(&output, 1, "failed", "check_failed");
    assert_eq!(output.fields("check", "status"), ["failed"; 4]);
}

#[test]
fn the_model_s_own_run_of_the_check_counts_only_for_exactly_those_files() {
    for (last, reused) in [("cat a.txt", true), ("echo too >> a.txt", false)] {
        let (output, _) =
            play(&Scene::repository(CHECKED), [fix(), Turn::bash("make test"), Turn::bash(last)]);
        assert_ends(&output, 0, "verified", "finished");
        assert_eq!(output.fields("check", "reused"), [reused]);
    }
}

#[test]
fn a_pass_is_not_reused_after_anything_that_could_change_an_ignored_file() {
    let files = [(".gitignore", "made\n"), ("Makefile", "test:\n\tgrep good made\n")];
    let job = Turn::call("bash", json!({"command": "echo bad > made", "run_in_background": true}));
    for last in [Turn::bash("echo bad > made"), Turn::read("made").and(Turn::write("made", "bad")), job] {
        let turns = [Turn::bash("echo good | tee made a.txt"), Turn::bash("make test"), last];
        assert_eq!(play(&Scene::repository(&files), turns).0.fields("check", "reused")[0], false);
    }
}

#[test]
fn every_project_that_the_run_changes_is_checked_as_it_first_stood() {
    let (root, app) = (("Makefile", "test:\n\ttrue\n"), ("app/Makefile", CHECKED[1].1));
    for files in [&[app][..], &[root, app]] {
        for (change, code) in
            [("echo two > app/a.txt", 0), ("echo x > app/a.txt", 1), ("echo 'test:;true' > app/Makefile", 1)]
        {
            play(&Scene::repository(files), [Turn::bash(change)]).0.exits(code);
        }
    }
}

#[test]
fn a_missing_check_or_one_that_cannot_run_leaves_a_change_unverified() {
    for flags in [&[][..], &["--check", "no-such-program"]] {
        let (output, requests) = play_with(&Scene::repository(PLAIN), flags, [fix()]);
        assert_ends(&output, 4, "unverified", "finished");
        assert_eq!(requests.len(), 2);
    }
}

#[test]
fn the_flag_outranks_the_setting_which_outranks_the_project_s_files() {
    for (flags, expected) in [(&[][..], "test -s a.txt"), (&["--check", "grep two a.txt"], "grep two a.txt")]
    {
        let scene = Scene::repository(CHECKED);
        scene.configure("check = 'test -s a.txt'");
        assert_eq!(play_with(&scene, flags, [fix()]).0.exits(0).fields("check", "command"), [expected]);
    }
}

#[test]
fn the_check_runs_in_the_sandbox_too() {
    let scene = Scene::repository(PLAIN);
    scene.write("../outside.txt", "mine");
    let check = r#"echo x > ../outside.txt; test -z "$DEEPSEEK_API_KEY""#;
    play_with(&scene, &["--check", check], [fix()]).0.exits(0);
    assert_eq!(scene.read("../outside.txt"), "mine");
}

#[test]
fn the_demo_says_that_it_is_scripted_verifies_its_fix_and_cleans_up() {
    let temporary = tempfile::tempdir().unwrap();
    let mut demo = std::process::Command::new(env!("CARGO_BIN_EXE_demo"));
    demo.env(programs::PREBUILT, programs::yuctl()).env("TMPDIR", temporary.path());
    demo.finish().exits(0).complains(&["SCRIPTED DEMO", "✓ verified"]);
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}
