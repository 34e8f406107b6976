//! Continuing, queueing and steering; pools; compaction.

use serde_json::{Value, json};
use yu_tests::fake::{Request, Turn};
use yu_tests::scene::{Launch, Scene, Tether};

use crate::{CHECKED, PLAIN, assert_ends, assert_holds, play, play_with, run_id};

const OVERFLOW: &str = "This model's maximum context length is 1000 tokens. However, you requested 3000 tokens \
    (2000 in the messages, 1000 in the completion). Please reduce the length of the messages or completion.";

fn rules() -> String {
    (0..400).map(|number| format!("Rule {number}: keep module {number} small.\n")).collect()
}

#[track_caller]
fn assert_extends(before: &Request, after: &Request) {
    assert!(
        after.prompt.starts_with(&before.prompt),
        "{}\n--- does not extend\n{}",
        after.prompt,
        before.prompt
    );
}

#[test]
fn a_follow_up_extends_the_conversation_across_a_restart_and_keeps_its_model_and_what_it_saw() {
    let scene = Scene::repository(&[("a.txt", "one\n"), ("AGENTS.md", "Use tabs.\n")]);
    let (first, before) = play_with(&scene, &["--model", "deepseek-v4-pro"], [Turn::read("a.txt")]);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    scene.write("AGENTS.md", "Use spaces.\n");
    let (second, after) = play_with(&scene, &["--continue"], [Turn::write("a.txt", "two\n")]);

    assert_extends(&before[1], &after[0]);
    assert_holds(after[0].news()[0], &["have changed", "Use spaces."]);
    assert_eq!(
        (&second.last()["session"], scene.read("a.txt").as_str()),
        (&first.last()["session"], "two\n")
    );
}

#[test]
fn only_a_session_of_this_project_can_be_continued() {
    let scene = Scene::repository(PLAIN);
    scene.yuctl(&["run", "--continue", "go on"]).finish().exits(2).complains(&["no session to continue"]);
    scene.yuctl(&["run", "--session", "nope", "go on"]).finish().exits(2).complains(&["no session `nope`"]);
    let session = play(&scene, []).0.last()["session"].as_str().unwrap().to_owned();
    scene.write("../other/a", "");
    scene
        .yuctl(&["run", "--workspace", "../other", "--session", &session, "go on"])
        .finish()
        .exits(2)
        .complains(&["belongs to"]);
}

#[test]
fn a_second_message_queues_behind_the_first() {
    let scene = Scene::repository(PLAIN);
    let (mut first, second) = (scene.dialogue(), scene.script([]));
    scene.run(&first).arg("--detach").finish().exits(0);
    first.request();
    let queued = run_id(&scene.run(&second).args(["--continue", "--detach"]).finish());
    first.end_with([Turn::read("a.txt"), Turn::say("The first is done.")]);

    assert_holds(&scene.yuctl(&["tail", &queued]).finish().exits(0).stderr, &["Queued behind"]);
    assert_extends(&first.requests()[1], &second.requests()[0]);
    assert_holds(&second.requests()[0].prompt, &["The first is done."]);
}

#[test]
fn steering_reaches_the_next_request_even_if_the_model_was_about_to_finish() {
    let scene = Scene::repository(PLAIN);
    let mut script = scene.dialogue();
    let run = run_id(&scene.run(&script).arg("--detach").finish());
    script.request();
    for (words, reply) in [("use the other API", Turn::read("a.txt")), ("and say so", Turn::done())] {
        scene.yuctl(&["steer", &run, words]).finish().exits(0);
        script.reply(reply);
        assert_eq!(script.request().last(), words);
    }
    script.end_with([]);
    assert_eq!(
        scene.yuctl(&["tail", "--json", &run]).finish().fields("steered", "text"),
        ["use the other API", "and say so"]
    );
    scene.yuctl(&["steer", &run, "too late"]).finish().exits(2).complains(&["has ended", "--session"]);
}

#[test]
fn a_cancel_in_mid_step_runs_no_further_call_and_leaves_a_valid_history() {
    let scene = Scene::repository(PLAIN);
    let tether = Tether::new(&scene);
    let step =
        Turn::read("a.txt").and(Turn::bash("exec 9>tether; sleep 600")).and(Turn::write("late.txt", "x"));
    let run = run_id(&scene.run(&scene.script([step])).arg("--detach").finish());
    let held = tether.held();
    scene.yuctl(&["cancel", &run]).finish().exits(0);
    held.released();

    let (_, requests) = play_with(&scene, &["--continue"], []);
    let news = requests[0].news();
    assert!(
        news[0].contains("one") && news[1].contains("outcome is unknown") && news[2].starts_with("Not run"),
        "{news:?}"
    );
    assert!(!scene.work.join("late.txt").exists());
}

#[test]
fn a_second_task_starts_warm_and_clean_and_a_miss_is_given_its_cause() {
    let scene = Scene::repository(&[("AGENTS.md", &rules())]);
    play(&scene, [Turn::bash("echo private-$((40+2))")]).0.exits(0);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let (output, requests) = play(&scene, []);
    assert!(requests[0].hit > 9 * requests[0].miss && !requests[0].prompt.contains("private-42"));
    assert_eq!(output.fields("cache_miss", "cause"), [] as [Value; 0]);

    let cause = |flags| play_with(&scene, flags, []).0.fields("cache_miss", "cause");
    assert_eq!(cause(&["--continue", "--reasoning-effort", "max"]), ["effort"]);
    assert_eq!(cause(&["--continue", "--model", "deepseek-v4-pro"]), ["model"]);
    assert_eq!(cause(&[]), [] as [Value; 0]);
    scene.write("AGENTS.md", format!("New first rule.\n{}", rules()));
    assert_eq!(cause(&[]), ["instructions"]);
}

#[test]
fn compaction_extends_the_cached_conversation_and_keeps_words_files_and_failures() {
    let scene = Scene::repository(&[CHECKED[0], CHECKED[1], ("big.txt", &rules())]);
    scene.configure("compact_at_tokens = 3000");
    let turns = [
        Turn::read("a.txt").and(Turn::write("b.txt", "b")).and(Turn::bash("make test")),
        Turn::read("big.txt"),
        Turn::bash("touch called-while-summarising"),
        Turn::say("I read the rules."),
        Turn::write("a.txt", "unseen"),
        Turn::bash("echo two > a.txt"),
    ];
    let script = scene.script(turns);
    let (output, requests) = (scene.run(&script).finish(), script.requests());

    assert_ends(&output, 0, "verified", "finished");
    assert_eq!(output.last()["files"], json!(["a.txt", "b.txt"]));
    assert!(requests[3].messages().starts_with(requests[1].messages()));
    assert!(requests[3].last().starts_with("Role: compact\n"));
    let opening = requests[4].last();
    assert_holds(opening, &["Role: coding", "I read the rules.", "\nb.txt\n", "make test", "wanted-2"]);
    assert!(opening.ends_with(script.task()) && !requests[4].prompt.contains("Rule 399"));
    assert!(
        requests[5].last().starts_with("Error:"),
        "a file read before the compaction still counts as seen"
    );
    assert_eq!(output.fields("compaction", "summary"), ["I read the rules."]);
}

#[test]
fn an_overflow_is_compacted_from_a_shorter_request_a_bounded_number_of_times() {
    let scene = Scene::repository(&[PLAIN[0], ("big.txt", &rules())]);
    let overflow = || Turn::error(400, OVERFLOW);
    let (output, requests) =
        play(&scene, [Turn::read("a.txt"), Turn::read("big.txt"), overflow(), Turn::say("Summary.")]);
    assert_ends(&output, 0, "answered", "finished");
    assert!(requests[3].messages().starts_with(requests[1].messages()));
    assert!(!requests[3].prompt.contains("Rule 399") && requests[4].prompt.contains("Summary."));

    let (output, requests) =
        play(&scene, std::iter::once(Turn::read("a.txt")).chain(std::iter::repeat_with(overflow).take(50)));
    assert_ends(&output, 3, "failed", "api");
    assert!(requests.len() <= 10, "{} requests", requests.len());
}
