//! What failed before a run is neither blamed on it nor hidden.

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{assert_ends, assert_holds, play, play_with};

/// Each `.case` file is a test, which passes if the file says "good".
const PROJECT: &[(&str, &str)] = &[
    ("Makefile", "test:\n\t@sh check.sh\n"),
    (
        "check.sh",
        r#"n=0; code=0
for case in *.case; do
    n=$((n + 1))
    grep -q good $case || { printf 'not '; code=1; }
    echo "ok $n - ${case%.case}"
done
echo 1..$n; exit $code"#,
    ),
    ("test_fine.case", "good"),
    ("test_legacy.case", "bad"),
];

#[test]
fn a_test_that_failed_before_is_mentioned_once_and_named_in_the_result() {
    for scene in [Scene::repository, Scene::folder] {
        let (output, requests) = play(&scene(PROJECT), [Turn::write("b.txt", "b")]);
        assert_ends(&output, 4, "unverified", "finished");
        assert_eq!(output.last()["tests"]["failed_before"], json!(["test_legacy"]));
        assert_eq!(requests.len(), 3);
        assert_holds(requests[2].last(), &["failed before your changes still fail: test_legacy."]);
    }
}

#[test]
fn a_test_that_the_task_names_must_end_up_passing() {
    let scene = Scene::repository(PROJECT);
    let mut script = scene.fake.script("Make test_legacy pass.");
    script.end_with([Turn::write("b.txt", "b")]);
    assert_ends(&scene.run(&script).finish(), 1, "failed", "check_failed");
}

#[test]
fn new_failures_and_lost_tests_are_the_run_s_and_the_start_is_checked_once() {
    for (change, advice) in [
        ("echo bad > test_fine.case", "Fail since your changes: test_fine."),
        ("rm test_fine.case", "no longer run: test_fine."),
    ] {
        let (output, requests) = play(&Scene::repository(PROJECT), [Turn::bash(change)]);
        assert_ends(&output, 1, "failed", "check_failed");
        assert_holds(requests[2].last(), &[advice, "Failed before your changes too: test_legacy."]);
        let notices = output.fields("notice", "text");
        assert_eq!(notices.iter().filter(|text| text.to_string().contains("starting files")).count(), 1);
    }
}

#[test]
fn the_start_is_the_user_s_files_and_not_the_last_commit() {
    let scene = Scene::repository(PROJECT);
    scene.write("test_legacy.case", "good");
    assert_ends(&play(&scene, [Turn::bash("git checkout test_legacy.case")]).0, 1, "failed", "check_failed");
}

#[test]
fn a_check_that_cannot_run_is_the_run_s_fault_only_if_it_could_before() {
    for (tool, code) in [("no-such-program", 4), ("true", 1)] {
        let scene = Scene::repository(&[("app.sh", tool), ("Makefile", "test:\n\tsh app.sh\n")]);
        play_with(&scene, &[], [Turn::bash("echo nor-this-one > app.sh")]).0.exits(code);
    }
}
