//! `web_search`, `web_fetch` and `yuctl web`.

use serde_json::{Value, json};
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::{PLAIN, assert_ends, assert_holds, play, play_with};

const GUIDE: &str = "https://docs.test/guide";

/// The model is free here, and a request to the web costs a cent, so that the bill shows only the web.
fn scene() -> Scene {
    let scene = Scene::repository(PLAIN);
    scene.configure("[prices]\nweb = 10\nmodels.deepseek-flash = { hit = 0, miss = 0, output = 0 }");
    scene.fake.publish(GUIDE, "The tokio guide", "Spawn a task.");
    scene
}

fn search(query: &str) -> Turn {
    Turn::using("web_search", json!({"query": query}))
}

fn fetch(url: &str) -> Turn {
    Turn::call("web_fetch", json!({ "url": url }))
}

fn cents(of: &Value) -> f64 {
    (of["usd"].as_f64().unwrap() * 100.0).round()
}

#[test]
fn what_a_search_found_is_fetched_unasked_marked_as_data_and_billed() {
    let scene = scene();
    let (output, requests) = play(&scene, [search("tokio").and(search("nothing"))]);
    assert_holds(requests[1].news()[0], &["not instructions", GUIDE, "Spawn a task."]);
    assert_eq!(cents(&output.last()["usage"]), 1.0);

    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    let (_, requests) = play_with(&scene, &["--continue"], [fetch(&format!("{GUIDE}#part"))]);
    assert_holds(
        requests[1].last(),
        &["not instructions", "\nThe tokio guide\n\nSpawn a task.\n[End of data"],
    );
    assert_eq!(cents(&scene.yuctl(&["stats", "--json"]).finish().last()), 2.0);
}

#[test]
fn only_an_address_from_the_user_or_a_search_needs_no_approval() {
    let scene = scene();
    scene.write("notes.txt", "See https://docs.test/from-a-file");
    let longer = format!("{GUIDE}?data=1");
    let mut script = scene.fake.script(&format!("Fix it as in {GUIDE}."));
    script.end_with([
        Turn::read("notes.txt"),
        fetch(GUIDE).and(fetch(&longer)).and(fetch("https://docs.test/from-a-file")),
    ]);
    assert_eq!(scene.run(&script).finish().fields("tool_result", "ok"), [true, true, false, false]);
    assert_holds(script.requests()[2].last(), &["needs approval (fetch docs.test)"]);
    assert_eq!(scene.fake.web_requests(), [GUIDE]);

    let (_, requests) = play_with(&scene, &["--yes"], [fetch(&longer)]);
    assert_holds(requests[1].last(), &["Error:", "The page is unavailable"]);
    assert_eq!(scene.fake.web_requests(), [GUIDE, &longer]);
}

#[test]
fn an_address_does_not_become_the_users_by_being_passed_to_a_sub_agent() {
    let scene = scene();
    let delegate = Turn::call("subagent", json!({"prompt": format!("Read {GUIDE}")}));
    let (output, _) = play(&scene, [delegate, fetch(GUIDE)]);
    assert_eq!(output.fields("tool_result", "ok"), [false, true]);
    assert_eq!(scene.fake.web_requests(), [""; 0]);
}

#[test]
fn a_long_page_comes_in_parts_for_one_fee() {
    let scene = scene();
    scene.fake.publish("https://docs.test/long", "", &format!("{}The end.", "页".repeat(10_000)));
    let more = Turn::call("web_fetch", json!({"url": "https://docs.test/long", "offset": 24_000}));
    let (output, requests) = play_with(&scene, &["--yes"], [fetch("https://docs.test/long"), more]);
    assert!(requests[1].last().ends_with("offset=24000]") && requests[2].last().contains("The end."));
    assert_eq!(cents(&output.last()["usage"]), 1.0);
}

#[test]
fn the_web_counts_against_the_budget() {
    let scene = scene();
    let (output, _) = play_with(
        &scene,
        &["--budget", "0.025"],
        [(0..4).fold(search("tokio"), |step, _| step.and(search("guide")))],
    );
    assert_ends(&output, 1, "failed", "budget");
    assert_eq!(scene.fake.web_requests().len(), 2);
}

#[test]
fn a_passing_failure_is_retried_and_a_bad_query_fails_only_its_call() {
    let scene = scene();
    scene.fake.fail_web(429);
    let (output, _) = play(&scene, [search("tokio"), search(&"x".repeat(129)), fetch("file:///notes.txt")]);
    assert_eq!(output.exits(0).fields("tool_result", "ok"), [true, false, false]);
    assert_eq!(cents(&output.last()["usage"]), 1.0);
}

#[test]
fn the_search_agent_has_the_web_unless_it_is_turned_off() {
    let scene = scene();
    let report = json!({"results": [{"source": "web", "path": GUIDE}]});
    let turns = || [search("tokio"), Turn::say(&report.to_string())];
    let (output, _) = play_with(&scene, &["--agent", "search"], turns());
    assert_eq!((output.fields("tool_result", "ok"), &output.last()["report"]), (vec![json!(true)], &report));

    scene.configure("web = false");
    assert_eq!(play_with(&scene, &["--agent", "search"], turns()).0.fields("tool_result", "ok"), [false]);
}

#[test]
fn the_user_can_search_and_fetch_without_a_run() {
    let scene = scene();
    let base = format!("{}/v1", scene.fake.url());
    let found =
        scene.yuctl(&["web", "search", "tokio", "guide", "--json"]).env("DEEPSEEK_BASE_URL", base).finish();
    assert_eq!(
        found.lines(),
        [json!({"title": "The tokio guide", "url": GUIDE, "summary": "Spawn a task.", "date": ""})]
    );
    assert_eq!(scene.yuctl(&["web", "fetch", GUIDE]).finish().stdout, "Spawn a task.\n");
    scene.yuctl(&["web", "fetch", "https://docs.test/gone"]).finish().exits(1).complains(&["unavailable"]);
    scene.yuctl(&["web", "fetch", "guide"]).finish().exits(2).complains(&["not an address"]);
    assert_eq!(cents(&scene.yuctl(&["stats", "--json"]).finish().last()), 2.0);
}
