//! A team that is killed, cancelled, steered or out of money.

use serde_json::json;
use yu_tests::cast::{self, Cast};
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Scene};

use super::{TWO, assert_no_worktree_is_left, project, states, team};
use crate::recovery::kill_daemon;
use crate::{assert_ends, assert_holds, run_id};

fn detach(scene: &Scene) -> String {
    run_id(&team(scene).arg("--detach").finish())
}

/// Kills the daemon while it waits for the member's reply, resumes the run, and has the member asked again.
fn crash_at(member: &Script, scene: &Scene, run: &str) {
    let lost = member.request();
    kill_daemon(scene);
    scene.yuctl(&["resume", "--detach", run]).finish().exits(0);
    assert_eq!(member.request().prompt, lost.prompt);
}

#[test]
fn a_crash_in_each_phase_repeats_only_the_request_that_was_lost() {
    let scene = project();
    let planned: &[cast::Planned] = &[("a", &[]), ("b", &["a"]), ("c", &["b"])];
    let (cast, run) = (Cast::new(&scene, planned), detach(&scene));
    let [a, b, c] = &cast.coders[..] else { unreachable!() };
    let [of_a, of_b, of_c] = &cast.reviewers[..] else { unreachable!() };
    let steps = [
        (&cast.searcher, cast::found(), true),
        (&cast.architect, cast::plan(planned), true),
        (a, Turn::bash("echo once >> a"), false),
        (a, Turn::done(), true),
        (of_a, cast::objection("Add more."), true),
        (a, Turn::bash("echo more >> a"), true),
        (a, Turn::done(), false),
        (of_a, cast::approval(), false),
        (b, Turn::bash("cp a x"), true),
        (b, Turn::done(), false),
        (of_b, cast::approval(), false),
        (c, Turn::bash("echo c > c"), false),
        (c, Turn::done(), false),
    ];
    for (member, turn, crashes) in steps {
        if crashes {
            crash_at(member, &scene, &run)
        } else {
            drop(member.request())
        }
        member.reply(turn);
    }
    of_c.request();
    // With this the whole needs a repair.
    scene.write("y", "");
    of_c.reply(cast::approval());
    cast.integrator.request();
    cast.integrator.reply(Turn::bash("mv x b"));
    crash_at(&cast.integrator, &scene, &run);
    cast.integrator.reply(Turn::done());

    let output = scene.yuctl(&["tail", "--json", &run]).finish();
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(
        [&output.last()["files"], &json!(scene.read("b"))],
        [&json!(["a", "b", "c"]), &json!("once\nmore\n")]
    );
    assert_eq!([a, b, c, of_a].map(|member| member.requests().len()), [6, 3, 2, 3]);
    assert_no_worktree_is_left(&scene);
}

#[test]
fn cancel_ends_every_member_and_loses_no_work() {
    let scene = project();
    let (mut cast, run) = (Cast::planning(&scene, TWO).approving(), detach(&scene));
    for (coder, file) in cast.coders.iter().zip(["a", "b"]) {
        coder.request();
        coder.reply(Turn::write(file, "kept\n"));
        coder.request();
    }
    scene.yuctl(&["cancel", &run]).finish().exits(0);
    let output = scene.yuctl(&["tail", "--json", &run]).finish();
    assert_ends(&output, 130, "cancelled", "cancelled");
    assert_eq!(states(&output), json!({ "a": "coding", "b": "coding" }));
    assert_eq!(scene.yuctl(&["diff", &run]).finish().stdout.matches("+kept").count(), 2);
    assert_no_worktree_is_left(&scene);

    cast.coders.iter_mut().for_each(|coder| coder.end_with([]));
    let resumed = scene.yuctl(&["resume", "--json", &run]).finish();
    assert_eq!(resumed.exits(0).last()["files"], json!(["a", "b"]));
}

#[test]
fn cancelling_a_crashed_team_clears_its_worktrees_away() {
    let scene = project();
    let (cast, run) = (Cast::planning(&scene, TWO), detach(&scene));
    cast.coders[0].reply(Turn::write("a", "kept\n"));
    (0..2).for_each(|_| drop(cast.coders[0].request()));
    kill_daemon(&scene);
    let session = scene.yuctl(&["session", "list", "--json"]).finish().last()["session"].clone();
    scene
        .yuctl(&["session", "delete", session.as_str().unwrap()])
        .finish()
        .exits(2)
        .complains(&["yuctl cancel"]);
    scene.yuctl(&["cancel", &run]).finish().exits(0);
    assert_no_worktree_is_left(&scene);
    assert_holds(&scene.git(&["log", "--all", "--patch"]), &["+kept"]);
}

#[test]
fn one_budget_covers_all_members() {
    let scene = project();
    // A dollar for each 1,000 tokens of output.
    scene.configure("prices.models.deepseek-flash = { hit = 0, miss = 0, output = 1000, off_peak = 1 }");
    let reasoning: String = (1000..1800).map(|number| format!("{number} ")).collect();
    let mut cast = Cast::planning(&scene, TWO).approving();
    for (coder, name) in cast.coders.iter_mut().zip(["a", "b"]) {
        coder.end_with((0..2).map(|step| Turn::write(&format!("{name}{step}"), "").thinking(&reasoning)));
    }
    let output = team(&scene).args(["--budget", "3"]).finish();
    assert_ends(&output, 1, "failed", "budget");
    let resumed = scene.yuctl(&["resume", "--json", "--budget", "9", &run_id(&output)]).finish();
    assert_eq!(resumed.exits(0).last()["files"], json!(["a0", "a1", "b0", "b1"]));
}

#[test]
fn steering_reaches_a_coder_even_during_its_review() {
    let scene = project();
    let (mut cast, run) = (Cast::planning(&scene, &TWO[..1]), detach(&scene));
    cast.coders[0].end_with([Turn::write("a", "one"), Turn::done(), Turn::write("a", "two")]);
    cast.reviewers[0].request();
    scene.yuctl(&["steer", &run, "Make it two."]).finish().exits(0);
    cast.reviewers[0].end_with([(); 3].map(|()| cast::approval()));
    let output = scene.yuctl(&["tail", "--json", &run]).finish();
    assert_ends(&output, 0, "verified", "finished");
    assert_eq!([cast.coders[0].requests()[2].last(), &scene.read("a")], ["Make it two.", "two"]);
    assert_eq!(output.last()["notes"], json!([]));
}
