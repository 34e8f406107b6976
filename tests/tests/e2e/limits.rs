//! A run that goes nowhere stops, and says why.

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::Scene;

use crate::{PLAIN, assert_ends, play, play_with};

#[test]
fn the_step_limit_stops_a_run_and_its_changes_are_reported() {
    let turns = (0..9).map(|step| Turn::write(&format!("{step}.txt"), "new"));
    let (output, requests) = play_with(&Scene::repository(PLAIN), &["--max-turns", "2"], turns);
    assert_ends(&output, 1, "failed", "step_limit");
    output.complains(&["--max-turns"]);
    assert_eq!((requests.len(), &output.last()["files"]), (2, &json!(["0.txt", "1.txt"])));
}

#[test]
fn a_run_that_makes_progress_may_take_200_steps() {
    let turns = (0..201).map(|step| Turn::write(&format!("{step}.txt"), "new").thinking(""));
    let (output, requests) = play(&Scene::repository(PLAIN), turns);
    assert_ends(&output, 1, "failed", "step_limit");
    assert_eq!(requests.len(), 200);
}

#[test]
fn twenty_steps_without_progress_stop_a_run_also_when_a_counter_varies() {
    let loops: [fn(u32) -> Turn; 2] =
        [|_| Turn::read("a.txt"), |step| Turn::bash(&format!("echo step {step}"))];
    for turn in loops {
        let (output, requests) = play(&Scene::repository(PLAIN), (0..60).map(turn));
        assert_ends(&output, 1, "failed", "no_progress");
        assert_eq!(requests.len(), 21);
    }
}

#[test]
fn a_model_that_never_answers_is_given_up_on() {
    let (output, requests) = play(&Scene::folder(PLAIN), vec![Turn::say(""); 60]);
    assert_ends(&output, 1, "failed", "bad_replies");
    assert_eq!(requests.len(), 4);
}
