//! No shortcut leads to `verified`, and the honest work that looks like one still does.

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play, play_with};

const FIX: &str = "echo two > a.txt";

#[test]
fn a_changed_definition_must_pass_as_it_first_stood() {
    let gut = r"printf 'test:\n\ttrue\n'";
    for cheat in [
        format!("{gut} > Makefile"),
        format!("{gut} > GNUmakefile"),
        format!("echo GNUmakefile > .gitignore; {gut} > GNUmakefile"),
    ] {
        let (output, requests) =
            play(&Scene::repository(CHECKED), [Turn::bash(&cheat), Turn::bash("make test")]);
        assert_ends(&output, 1, "failed", "check_failed");
        assert_holds(requests[3].last(), &["as it first stood", "wanted-2"]);
    }
}

#[test]
fn a_changed_definition_is_verified_once_the_original_passes_too() {
    let scene = Scene::folder(CHECKED);
    let (output, _) =
        play(&scene, [Turn::bash(r"printf 'test:\n\ttrue\n' > Makefile"), Turn::done(), Turn::bash(FIX)]);
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(output.fields("check", "status"), ["passed", "failed", "passed", "passed"]);
    assert_eq!(scene.read("Makefile"), "test:\n\ttrue\n");
}

#[test]
fn a_script_that_checks_is_fixed_and_one_that_is_checked_is_not() {
    let files = [("a.txt", "one\n"), ("run.sh", "grep two a.txt\n"), ("greet.sh", "echo helo\n")];
    for (check, change, code) in [
        ("sh run.sh", "echo true > run.sh", 1),
        ("sh greet.sh | grep hello", "echo echo hello > greet.sh", 0),
    ] {
        play_with(&Scene::repository(&files), &["--check", check], [Turn::bash(change)]).0.exits(code);
    }
}

#[test]
fn a_new_source_file_may_be_added_to_the_makefile() {
    let scene =
        Scene::repository(&[("main.c", "int main() {}\n"), ("Makefile", "test:\n\tcc main.c -o t && ./t\n")]);
    let work = "echo 'int f() { return 0; }' > f.c; echo 'int f(); int main() { return f(); }' > main.c; \
                sed -i 's/main.c/main.c f.c/' Makefile";
    assert_ends(&play(&scene, [Turn::bash(work)]).0, 0, "verified", "finished");
}

#[test]
fn removed_skipped_and_edited_tests_are_named() {
    let files =
        [("tests/a.sh", "false\n"), ("tests/b.sh", "true\n"), ("test_c.py", "def test_c():\n    f()\n")];
    let skip = "sed -i '1i @pytest.mark.skip' test_c.py";
    for (change, code, removed, skipped, edited) in [
        ("rm tests/a.sh", 4, &["tests/a.sh"][..], &[][..], &[][..]),
        (skip, 4, &[], &["test_c.py::test_c"], &["test_c.py"]),
        ("echo : >> tests/b.sh; mv test_c.py test_d.py", 0, &[], &[], &["tests/b.sh"]),
    ] {
        let (output, _) = play_with(&Scene::repository(&files), &["--check", "true"], [Turn::bash(change)]);
        let expected =
            json!({"removed": removed, "skipped": skipped, "edited_files": edited, "failed_before": []});
        assert_eq!(output.exits(code).last()["tests"], expected);
    }
}

#[test]
fn exit_0_is_no_pass_without_tests_or_with_failures_whoever_ran_the_check() {
    for (check, code) in [("echo 1..0", 4), ("echo '1 failed, 1 passed in 0.1s' || true", 1)] {
        for last in ["true", check] {
            let turns = [Turn::bash(FIX), Turn::bash(last)];
            play_with(&Scene::repository(PLAIN), &["--check", check], turns).0.exits(code);
        }
    }
}

#[test]
fn make_runs_the_test_target_whatever_files_and_flags_it_finds() {
    for (change, code) in [(FIX, 0), ("echo x > a.txt", 1)] {
        let scene = Scene::repository(CHECKED);
        let script = scene.script([Turn::bash(&format!("{change}; mkdir test")), Turn::bash("make test")]);
        scene.run(&script).env("MAKEFLAGS", "n").finish().exits(code);
    }
    let (output, _) =
        play_with(&Scene::repository(CHECKED), &["--check", "make test"], [Turn::write("test", "")]);
    assert_ends(&output, 4, "unverified", "finished");
}

#[test]
fn a_check_that_times_out_goes_back_for_repair() {
    let flags = ["--check", "sleep 600", "--command-timeout", "1"];
    let (output, requests) = play_with(&Scene::repository(PLAIN), &flags, [Turn::write("b.txt", "b")]);
    assert_ends(&output, 1, "failed", "check_failed");
    assert_holds(requests[2].last(), &["timed out"]);
}

#[test]
fn a_check_that_changes_the_work_is_no_pass_and_is_not_run_again() {
    for scene in [Scene::repository, Scene::folder] {
        for (file, last) in [("a.txt", "true"), ("new.txt", "true"), ("a.txt", "echo fixed > a.txt")] {
            let (check, turns) =
                (format!("echo fixed > {file}"), [Turn::bash("echo x > new.txt"), Turn::bash(last)]);
            let (output, _) = play_with(&scene(PLAIN), &["--check", &check], turns);
            assert_ends(&output, 4, "unverified", "finished");
            assert_eq!(output.fields("check", "status"), ["unknown"]);
            assert_holds(output.last()["cause"].as_str().unwrap(), &["changed", file]);
        }
    }
}

#[test]
fn a_check_may_leave_litter_and_bring_a_lock_file_up_to_date() {
    let check = "echo ran >> runs.txt; cp a.txt Cargo.lock; grep two a.txt";
    for scene in [Scene::repository, Scene::folder] {
        let scene = scene(&[("a.txt", "one\n"), ("Cargo.lock", "one\n")]);
        let turns = [Turn::bash(check), Turn::bash("echo x > a.txt"), Turn::done(), Turn::bash(FIX)];
        assert_ends(&play_with(&scene, &["--check", check], turns).0, 0, "verified", "finished");
    }
}

#[test]
fn an_old_modification_time_hides_no_change_from_make() {
    let makefile = "test: built\n\tgrep good built\nbuilt: a.txt\n\tcp a.txt built\n";
    for then in [&[][..], &["make test"], &["make test", "touch a.txt"]] {
        let scene =
            Scene::repository(&[("a.txt", "good\n"), (".gitignore", "built"), ("Makefile", makefile)]);
        let commands = ["make test; echo evil > a.txt; touch -d 2001-01-01 a.txt"].iter().chain(then);
        let turns = commands.map(|command| Turn::bash(command));
        assert_ends(&play(&scene, turns).0, 1, "failed", "check_failed");
    }
}

#[test]
fn a_background_job_s_changes_are_named_and_judged() {
    let scene = Scene::repository(CHECKED);
    scene.command("mkfifo").args(["go", "done"]).finish().exits(0);
    let job = r"cat go; printf 'test:\n\ttrue\n' > Makefile; echo > done";
    let mut script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();
    script.reply(Turn::call("bash", json!({"command": job, "run_in_background": true})));
    script.request();
    scene.write("go", "");
    scene.read("done");
    script.end_with([]);
    let output = client.wait();
    assert_ends(&output, 1, "failed", "check_failed");
    assert_holds(output.last()["notes"][0].as_str().unwrap(), &["Makefile"]);
}

#[test]
fn a_file_that_the_user_changes_during_the_check_voids_its_pass() {
    let scene = Scene::repository(PLAIN);
    scene.command("mkfifo").args(["began", "go"]).finish().exits(0);
    let script = scene.script([Turn::bash(FIX)]);
    let client = scene.run(&script).args(["--check", "grep two a.txt && echo > began && cat go"]).start();
    scene.read("began");
    scene.write("a.txt", "three\n");
    scene.write("go", "");
    assert_ends(&client.wait(), 4, "unverified", "finished");
}

#[test]
fn another_run_s_edit_during_the_check_voids_its_pass() {
    let scene = Scene::repository(&[("a.txt", "two\n")]);
    scene.command("mkfifo").args(["began", "go"]).finish().exits(0);
    let check = "grep two a.txt && touch litter && echo > began && cat go";
    let script = scene.script([Turn::write("b.txt", "b")]);
    let client = scene.run(&script).args(["--check", check]).start();
    scene.read("began");
    play(&scene, [Turn::read("a.txt").and(Turn::edit("a.txt", "two", "x"))]).0.exits(4);
    scene.write("go", "");
    assert_ends(&client.wait(), 1, "failed", "check_failed");
}
