//! What is kept out of the prompt, and what one task passes to the next.

use serde_json::{Value, json};
use yu_tests::fake::{Request, Turn};
use yu_tests::scene::{Launch, Scene};

use crate::{assert_holds, play, play_with, run_id};

fn source(name: &str) -> String {
    (1..=200).map(|line| format!("let {name}_{line} = compute(input, {line});\n")).collect()
}

/// The first request of a task that reads these files.
fn start_of(scene: &Scene, reads: &[&str]) -> Request {
    play(scene, reads.iter().map(|path| Turn::read(path))).1.remove(0)
}

#[test]
fn a_test_log_loses_its_passing_lines_and_the_model_can_still_have_them() {
    let passing: String = (0..200).map(|number| format!("test works_{number} ... ok\n")).collect();
    let failure = "---- breaks stdout ----\npanicked at src/a.rs:7:5:\n1 is not 2\n";
    let log =
        format!("{passing}test breaks ... FAILED\n{failure}test result: FAILED. 200 passed; 1 failed\n");
    let scene = Scene::repository(&[("log", &log), ("suite", "cat log; exit 1")]);
    let all = Turn::call("job_output", json!({"job": 1, "offset": 1}));
    let (_, requests) = play(&scene, [Turn::bash("sh suite"), all, Turn::bash("cat log")]);

    assert_holds(requests[1].last(), &[failure, "200 passed; 1 failed", "200 passing lines", "job_output"]);
    assert!(!requests[1].last().contains("works_"));
    assert_holds(requests[2].last(), &["works_0 ", "works_199 "]);
    assert_holds(requests[3].last(), &["works_0 ", "works_199 "]);
}

#[test]
fn lines_are_sent_once_then_as_what_changed_and_whole_if_the_model_insists() {
    let scene = Scene::repository(&[("a.rs", &source("a"))]);
    let read = || Turn::read("a.rs");
    let (_, requests) =
        play(&scene, [read(), Turn::bash("sed -i '100s/compute/guess/' a.rs"), read(), read()]);

    assert_holds(
        requests[3].last(),
        &["[lines 1-97 are as last shown]", "let a_100 = guess(", "[lines 103-200"],
    );
    assert!(requests[3].last().len() < requests[1].last().len() / 10);
    assert_holds(requests[4].last(), &["let a_1 = ", "let a_100 = guess(", "let a_200 = "]);
}

#[test]
fn lines_that_a_command_prints_are_sent_once_too_and_whole_if_the_model_insists() {
    let scene = Scene::repository(&[("a.rs", &source("a"))]);
    let part = || Turn::bash("sed -n 41,120p a.rs");
    let (_, requests) = play(&scene, [Turn::bash("cat a.rs"), part(), part(), Turn::read("a.rs")]);

    assert_holds(requests[1].last(), &[&source("a")]);
    assert_holds(requests[2].last(), &["[lines 41-120 are as last shown]\n[exit 0]"]);
    assert_holds(requests[3].last(), &["let a_41 = ", "let a_120 = "]);
    assert_holds(requests[4].last(), &["[lines 1-200 are as last shown]"]);
}

#[test]
fn blank_lines_at_the_start_of_an_output_are_kept() {
    let (_, requests) = play(&Scene::repository(&[("a", "\n\nthird\n")]), [Turn::bash("cat a")]);
    assert_eq!(requests[1].last(), "\n\nthird\n[exit 0]");
}

#[test]
fn a_pool_learns_from_a_model_that_reads_only_with_commands() {
    let scene = Scene::repository(&[("a.rs", &source("a"))]);
    let [.., last] = [(); 4].map(|()| play(&scene, [Turn::bash("head -n 150 a.rs")]).1);
    assert_holds(&last[0].prompt, &["let a_150 = "]);
    assert_holds(last[1].last(), &["[lines 1-150 are as last shown]"]);
}

#[test]
fn lines_that_a_model_edits_without_reading_them_again_stay_in_the_pool() {
    let scene = Scene::repository(&[("a.rs", &source("a")), ("b.rs", &source("b"))]);
    for _ in 0..3 {
        start_of(&scene, &["a.rs", "b.rs"]);
    }
    for line in 1..=20 {
        play(&scene, [Turn::edit("a.rs", &format!("(input, {line})"), "(input)")]).0.exits(4);
    }
    let prompt = start_of(&scene, &[]).prompt;
    assert_eq!(["a", "b"].map(|name| prompt.contains(&format!("let {name}_99 = "))), [true, false]);
}

#[test]
fn a_pool_that_has_lost_its_bet_makes_no_other_for_a_while() {
    let files = ["a", "b", "c"].map(|name| (name, source(name)));
    let scene = Scene::repository(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let [.., last] = ["a", "a", "b", "b", "c", "c"].map(|name| start_of(&scene, &[name]).prompt);
    assert_eq!(["a", "b", "c"].map(|name| last.contains(&format!("let {name}_1 = "))), [true, false, false]);
}

#[test]
fn a_pool_that_the_cache_keeps_dropping_is_given_up() {
    let carried = |expires: bool| {
        let scene = Scene::repository(&[("a", &source("a"))]);
        let [.., last] = [1, 1, 1, 0, 1, 0, 1, 0, 0, 0, 0].map(|reads| {
            if expires {
                scene.fake.expire_cache();
            }
            start_of(&scene, &["a"][..reads])
        });
        last.prompt.contains("let a_1 = ")
    };
    assert_eq!([false, true].map(carried), [true, false]);
}

#[test]
fn what_tasks_keep_reading_reaches_the_next_as_a_cache_hit() {
    let scene = Scene::repository(&[("a.rs", &source("a")), ("b.rs", &source("b"))]);
    for _ in 0..3 {
        start_of(&scene, &["a.rs"]);
    }
    let (_, requests) = play(&scene, [Turn::read("a.rs"), Turn::edit("a.rs", "a_7 ", "seventh ")]);

    assert_holds(&requests[0].prompt, &["let a_200 = "]);
    assert!(!requests[0].prompt.contains("let b_1 = "));
    assert!(requests[0].miss + requests[1].miss < source("a").len() / 8, "{}", requests[0].miss);
    assert_holds(requests[1].last(), &["[lines 1-200 are as last shown]"]);
    assert_holds(&scene.read("a.rs"), &["let seventh "]);

    let pools = scene.yuctl(&["pools", "--json"]).finish().exits(0).lines();
    let spent = scene.yuctl(&["stats", "--json"]).finish().last();
    let [pool] = &pools[..] else { panic!("the revisions of one pool are listed apart: {pools:?}") };
    assert_eq!([&pool["sessions"], &pool["hit"]], [&json!(4), &spent["hit"]]);
    assert!(pool["tokens"].as_u64().unwrap() > source("a").len() as u64 / 4, "{pool}");
}

#[test]
fn a_task_is_told_how_the_disk_differs_from_its_pool() {
    let scene = Scene::repository(&[("a.rs", &source("a"))]);
    for _ in 0..3 {
        start_of(&scene, &["a.rs"]);
    }
    scene.write("a.rs", source("a").replace("a_100 = compute", "a_100 = guess"));
    let changed = start_of(&scene, &["a.rs"]);
    assert!(changed.prompt.rfind("a_100 = guess") > changed.prompt.rfind("a_100 = compute"));
    assert!(changed.miss < changed.hit / 4, "a small change keeps the cache");

    std::fs::remove_file(scene.work.join("a.rs")).unwrap();
    let (_, continued) = play_with(&scene, &["--continue"], []);
    assert_holds(continued[0].news()[0], &["no longer holds for a.rs"]);
    assert!(!start_of(&scene, &[]).prompt.contains("let a_1 = "));
}

#[test]
fn a_resumed_run_is_told_what_changed_in_its_pool_meanwhile() {
    let scene = Scene::repository(&[("a.rs", &source("a"))]);
    for _ in 0..3 {
        start_of(&scene, &["a.rs"]);
    }
    let script = scene.script([Turn::bash("true")]);
    let run = run_id(scene.run(&script).args(["--max-turns", "1"]).finish().exits(1));
    scene.write("a.rs", source("a").replace("a_100 = compute", "a_100 = guess"));
    scene.yuctl(&["resume", &run, "--max-turns", "50"]).finish().exits(0);
    assert_holds(&script.requests()[1].prompt, &["a_100 = guess"]);
}

#[test]
fn pooled_lines_go_with_the_last_session_that_had_them() {
    let scene = Scene::repository(&[("a.rs", &source("a"))]);
    let sessions = [(); 3].map(|()| play(&scene, [Turn::read("a.rs")]).0.last()["session"].clone());
    let database = rusqlite::Connection::open(scene.paths().database()).unwrap();
    let sql = "SELECT (SELECT count(*) FROM pools WHERE messages LIKE '%a_7 =%') + (SELECT count(*) FROM pooled_files)";
    let copies = || database.query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap();
    let delete = |session: &Value| {
        scene.yuctl(&["session", "delete", session.as_str().unwrap()]).finish().exits(0);
    };
    delete(&play(&scene, []).0.last()["session"]);
    assert_eq!(copies(), 2, "a session that read nothing takes nothing with it");
    delete(&sessions[2]);
    assert_eq!(copies(), 0);
}

#[test]
fn a_task_about_a_file_that_was_just_saved_or_is_named_starts_with_it_and_others_do_not() {
    let scene = Scene::repository(&[("a.rs", &source("a")), ("b.rs", &source("b"))]);
    start_of(&scene, &["a.rs"]);
    assert!(!start_of(&scene, &["b.rs"]).prompt.contains("let a_1 = "));
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    scene.write("a.rs", source("a") + "// Saved.\n");
    assert_holds(&start_of(&scene, &["a.rs"]).prompt, &["let a_1 = "]);

    let mut named = scene.fake.script("Fix a.rs.");
    named.end_with([]);
    scene.yuctl(&["coding", named.task()]).finish().exits(0);
    assert_holds(&named.requests()[0].prompt, &["let a_1 = "]);
}

#[test]
fn tasks_that_share_no_file_start_as_the_first_did() {
    let files = ["a", "b", "c", "d", "e"].map(|name| (name, source(name)));
    let scene = Scene::repository(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let sizes = files.map(|(name, _)| start_of(&scene, &[name]).messages().len());
    assert_eq!(sizes, [sizes[0]; 5]);
}

#[test]
fn ignored_hidden_and_secret_files_are_never_pooled() {
    let secret = format!("{}let key = \"sk-{}\";\n", source("keys"), "9f86d081884c7d659a2feaa0c55ad015");
    let scene = Scene::repository(&[(".gitignore", "built\n"), ("keys.rs", &secret), ("a.rs", &source("a"))]);
    scene.write("built", source("built"));
    scene.write(".env", source("hidden"));
    for _ in 0..3 {
        start_of(&scene, &["built", ".env", "keys.rs", "a.rs"]);
    }
    let prompt = start_of(&scene, &[]).prompt;
    let pooled = ["built", "hidden", "keys", "a"].map(|name| prompt.contains(&format!("let {name}_1 = ")));
    assert_eq!(pooled, [false, false, false, true]);
}
