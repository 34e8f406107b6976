//! Merging, repairing and applying a team's work.

use serde_json::json;
use yu_tests::cast::{self, Cast};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use super::{ONE, TWO, assert_no_worktree_is_left, change_line, project, states, team};
use crate::{assert_ends, assert_holds, run_id};

fn type_on_line(scene: &Scene, number: u32) {
    scene.write("a.txt", scene.read("a.txt").replace(&format!("line {number} of"), "typed of"));
}

#[test]
fn a_conflict_keeps_both_sides_on_branches_and_resume_has_one_redone() {
    let scene = project();
    let mut cast = Cast::planning(&scene, TWO).approving();
    cast.coders[0].end_with([change_line(7, "alpha")]);
    cast.coders[1].end_with([
        change_line(7, "omega"),
        Turn::done(),
        Turn::bash("sed -i 's/^alpha/alpha and omega/' a.txt"),
    ]);
    let output = team(&scene).finish();

    assert_ends(&output, 1, "failed", "conflict");
    let run = run_id(&output);
    assert_eq!(output.last()["cause"], "`b` conflicts with `a` in a.txt");
    assert_holds(
        &output.last().to_string(),
        &[&format!("yuctl resume {run}"), &format!("yu/{run}/a"), &format!("yu/{run}/b")],
    );
    for (module, word) in [("a", "alpha"), ("b", "omega")] {
        assert_holds(&scene.git(&["show", &format!("yu/{run}/{module}:a.txt")]), &[word]);
    }
    assert_holds(&scene.yuctl(&["diff", &run]).finish().stdout, &["+alpha", "+omega"]);
    assert_eq!(scene.git(&["status", "--short"]), "");
    assert_no_worktree_is_left(&scene);

    assert_ends(&scene.yuctl(&["resume", "--json", &run]).finish(), 0, "verified", "finished");
    assert_holds(cast.coders[1].requests()[2].last(), &["conflict", "+omega of"]);
    assert_holds(&scene.read("a.txt"), &["alpha and omega of"]);
    assert_eq!(cast.coders[0].requests().len(), 2);
}

#[test]
fn a_coder_repairs_what_only_the_combination_breaks_while_the_user_types() {
    let scene = project();
    let mut cast = Cast::planning(&scene, TWO).approving();
    cast.coders[0].end_with([Turn::write("x", ""), change_line(100, "part")]);
    cast.coders[1].end_with([Turn::write("y", "")]);
    let client = team(&scene).start();
    assert_holds(cast.integrator.request().last(), &["clash-2"]);
    assert_eq!(scene.git(&["status", "--short"]), "");
    type_on_line(&scene, 200);
    cast.integrator.end_with([Turn::bash("mv y z")]);
    let output = client.wait();

    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(output.last()["files"], json!(["a.txt", "x", "z"]));
    assert_holds(&scene.read("a.txt"), &["part of", "typed of"]);
    // The files are not the ones that passed in the worktree, so the last check is the run's own.
    assert_eq!(output.fields("check", "agent").last().unwrap(), "");
    assert_no_worktree_is_left(&scene);
}

#[test]
fn a_pass_in_the_worktree_does_not_vouch_for_what_the_user_added_since() {
    let scene = project();
    let mut cast = Cast::planning(&scene, TWO).approving();
    cast.coders[0].end_with([Turn::write("x", "")]);
    cast.coders[1].end_with([Turn::write("y", "")]);
    let client = team(&scene).start();
    cast.integrator.request();
    scene.write("bad", "");
    cast.integrator.end_with([Turn::bash("rm y")]);
    assert_ends(&client.wait(), 1, "failed", "check_failed");
}

#[test]
fn what_the_user_types_on_the_same_line_is_never_overwritten() {
    let scene = project();
    let mut cast = Cast::planning(&scene, ONE);
    cast.coders[0].end_with([change_line(7, "part")]);
    let client = team(&scene).start();
    cast.reviewers[0].request();
    type_on_line(&scene, 7);
    let typed = scene.read("a.txt");
    cast.reviewers[0].reply(cast::approval());
    let output = client.wait();
    assert_eq!(
        [&output.exits(1).last()["cause"], &json!(scene.read("a.txt"))],
        ["`a` conflicts with your own changes in a.txt", &typed]
    );
}

#[test]
fn a_failed_coder_stops_only_what_depends_on_it() {
    let scene = project();
    let mut cast = Cast::planning(&scene, &[("a", &[]), ("b", &["a"]), ("c", &[])]).approving();
    cast.coders[0].end_with([
        Turn::write("bad", ""),
        Turn::done(),
        Turn::done(),
        Turn::done(),
        Turn::done(),
        Turn::bash("mv bad a"),
    ]);
    cast.coders[1].end_with([Turn::bash("cat a c > b")]);
    cast.coders[2].end_with([Turn::write("c", "from c")]);
    let output = team(&scene).finish();

    assert_ends(&output, 1, "failed", "check_failed");
    assert_eq!(states(&output), json!({ "a": "coding", "b": "waiting", "c": "applied" }));
    assert_eq!(output.last()["files"], json!(["c"]));
    scene.git(&["show", &format!("yu/{}/a:bad", run_id(&output))]);
    assert_no_worktree_is_left(&scene);

    let resumed = scene.yuctl(&["resume", "--json", &run_id(&output)]).finish();
    assert_ends(&resumed, 0, "verified", "finished");
    assert_eq!(
        [&resumed.last()["files"], &json!(scene.read("b"))],
        [&json!(["a", "b", "c"]), &json!("from c")]
    );
    assert_eq!(cast.coders[2].requests().len(), 2);
}

#[test]
fn a_check_that_needs_every_module_fails_none_of_them() {
    let scene = project();
    let mut cast = Cast::planning(&scene, TWO).approving();
    cast.coders.iter_mut().zip(["a", "b"]).for_each(|(coder, file)| coder.end_with([Turn::write(file, "")]));
    assert_ends(
        &team(&scene).args(["--check", "test -f a && test -f b"]).finish(),
        0,
        "verified",
        "finished",
    );
}

#[test]
fn under_worktree_the_users_files_wait_for_apply() {
    let scene = project();
    scene.write("deps/lib", "installed");
    let mut cast = Cast::planning(&scene, ONE).approving();
    cast.coders[0].end_with([Turn::bash("cp deps/lib a")]);
    let output = team(&scene).arg("--worktree").finish();
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(scene.git(&["status", "--short"]), "");
    scene.yuctl(&["apply", &run_id(&output)]).finish().exits(0);
    assert_eq!(scene.read("a"), "installed");
    assert_no_worktree_is_left(&scene);
}

#[test]
fn a_repair_that_stays_in_the_worktree_does_not_vouch_for_the_users_files() {
    let scene = project();
    scene.write("Makefile", "test:\n\t@! test -f x || test -f .env\n");
    let mut cast = Cast::planning(&scene, ONE).approving();
    cast.coders[0].end_with([Turn::bash("touch x .env")]);
    cast.integrator.end_with([Turn::bash("touch .env")]);
    let output = team(&scene).finish();

    assert_ends(&output, 1, "failed", "check_failed");
    assert_holds(output.last()["cause"].as_str().unwrap(), &["fails in your files"]);
}

#[test]
fn an_unfinished_repair_is_in_the_diff_and_on_a_branch() {
    let scene = project();
    let mut cast = Cast::planning(&scene, TWO).approving();
    cast.coders[0].end_with([Turn::write("x", "first\n")]);
    cast.coders[1].end_with([Turn::write("y", "second\n")]);
    cast.integrator.end_with([Turn::bash("echo mended > y"), Turn::error(402, "Insufficient Balance")]);
    let output = team(&scene).finish();

    let run = run_id(output.exits(3));
    let diff = scene.yuctl(&["diff", &run]).finish().stdout;
    assert!(diff.contains("+first") && diff.contains("+mended") && !diff.contains("second"), "{diff}");
    assert_eq!(scene.git(&["show", &format!("yu/{run}/integrator:y")]), "mended\n");
}

#[test]
fn a_file_too_large_to_merge_stops_only_its_module_until_it_is_removed() {
    let scene = project();
    let mut cast = Cast::planning(&scene, TWO).approving();
    cast.coders[0].end_with([Turn::write("a", "")]);
    cast.coders[1].end_with([Turn::bash("truncate -s 17M big; touch b"), Turn::done(), Turn::bash("rm big")]);
    let output = team(&scene).finish();
    assert_eq!(states(output.exits(1)), json!({ "a": "applied", "b": "coding" }));

    assert_ends(&scene.yuctl(&["resume", "--json", &run_id(&output)]).finish(), 0, "verified", "finished");
    assert_holds(cast.coders[1].requests()[2].last(), &["16 MiB", "big"]);
    assert_eq!(scene.git(&["status", "--short"]), "?? a\n?? b\n");
    assert_no_worktree_is_left(&scene);
}
