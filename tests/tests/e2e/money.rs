//! Budgets, caps, the off-peak hours, the bill, and the limit on parallel requests.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use yu_tests::fake::{Fault, Script, Turn};
use yu_tests::scene::{Launch, Scene};

use crate::{PLAIN, assert_ends, assert_holds, play, play_with, run_id};

/// Only output costs, at any hour: a dollar for each 1,000 tokens.
const PRICES: &str = "prices.models.deepseek-flash = { hit = 0, miss = 0, output = 1000, off_peak = 1 }";

fn scene_with(settings: &str) -> Scene {
    let scene = Scene::folder(PLAIN);
    scene.configure(&format!("{settings}\n{PRICES}"));
    scene
}

/// The turn, with a dollar's worth of reasoning.
fn dear(turn: Turn) -> Turn {
    turn.thinking(&(1000..1800).map(|number| format!("{number} ")).collect::<String>())
}

fn dear_steps(count: u32) -> impl Iterator<Item = Turn> {
    (0..count).map(|step| dear(Turn::write(&format!("{step}.txt"), "new")))
}

fn list(scene: &Scene, arguments: &[&str]) -> Vec<Value> {
    scene.yuctl(arguments).arg("--json").finish().exits(0).lines()
}

fn usage(of: &Value) -> [&Value; 4] {
    ["hit", "miss", "output", "usd"].map(|name| &of[name])
}

fn detach(scene: &Scene, script: &Script) -> String {
    run_id(&scene.run(script).arg("--detach").finish())
}

#[test]
fn a_budget_stops_a_run_and_only_a_larger_one_resumes_it() {
    let scene = scene_with("");
    let script = scene.script(dear_steps(5));
    let stopped = scene.run(&script).args(["--budget", "2.5"]).finish();
    let run = run_id(&stopped);
    assert_ends(stopped.complains(&["$2.5", &format!("yuctl resume {run} --budget")]), 1, "failed", "budget");
    assert_ends(&scene.yuctl(&["resume", "--json", &run]).finish(), 1, "failed", "budget");
    assert_eq!(script.requests().len(), 3);

    let resumed = scene.yuctl(&["resume", "--json", &run, "--budget", "9"]).finish();
    assert_ends(&resumed, 4, "unverified", "finished");
    assert_eq!(usage(&list(&scene, &["stats"])[0]), usage(&resumed.last()["usage"]));
}

#[test]
fn a_message_queued_behind_a_run_that_meets_its_budget_leaves_that_run_resumable() {
    let scene = scene_with("");
    let (mut first, second) = (scene.dialogue(), scene.script([]));
    let ahead = run_id(&scene.run(&first).args(["--budget", "0.5", "--detach"]).finish());
    first.request();
    let queued = run_id(&scene.run(&second).args(["--continue", "--detach"]).finish());
    first.end_with([dear(Turn::read("a.txt")), Turn::say("The first is done.")]);
    let held = scene.yuctl(&["tail", "--json", &queued]).finish();
    assert_ends(held.complains(&["not started", &format!("yuctl resume {ahead}")]), 1, "failed", "budget");

    scene.yuctl(&["resume", &ahead, "--budget", "9"]).finish().exits(0);
    scene.yuctl(&["resume", &queued]).finish().exits(0);
    assert_holds(&second.requests()[0].prompt, &["The first is done."]);
}

#[test]
fn the_default_budget_stops_a_runaway_whatever_its_project_says() {
    let scene = scene_with("");
    scene.write(".yu/config.toml", "budget_usd = 100");
    scene.yuctl(&["trust"]).finish().exits(0);
    let (output, requests) = play(&scene, dear_steps(9));
    assert_ends(&output, 1, "failed", "budget");
    assert_eq!(requests.len(), 5);
}

#[test]
fn a_cap_holds_across_concurrent_runs_and_restarts() {
    for cap in ["daily_usd", "monthly_usd"] {
        let scene = scene_with(&format!("{cap} = 1.5"));
        let mut script = scene.dialogue();
        let runs: Vec<_> = (0..6).map(|_| detach(&scene, &script)).collect();
        script.end_with(vec![dear(Turn::done()); 6]);
        let mut reasons: Vec<_> = runs
            .iter()
            .map(|run| scene.yuctl(&["tail", "--json", run]).finish().last()["reason"].to_string())
            .collect();
        reasons.sort();
        assert_eq!(reasons, [[r#""budget""#; 4].as_slice(), &[r#""finished""#; 2]].concat());

        scene.yuctl(&["daemon", "stop"]).finish().exits(0);
        assert_ends(
            scene.run(&script).args(["--budget", "50"]).finish().complains(&[cap]),
            1,
            "failed",
            "budget",
        );
        assert_eq!(script.requests().len(), 2);
    }
}

#[test]
fn attempts_that_were_cut_count_against_the_budget_but_are_not_billed() {
    let scene = scene_with("");
    let refused = Turn::error(503, "busy");
    let turns = [refused].into_iter().chain(vec![dear(Turn::done()).with(Fault::Cut); 4]);
    let (output, requests) = play_with(&scene, &["--budget", "0.5"], turns);
    assert_ends(&output, 1, "failed", "budget");
    assert_eq!(requests.len(), 2);
    let nothing = json!({"hit": 0, "miss": 0, "output": 0, "usd": 0.0});
    assert_eq!([usage(&output.last()["usage"]), usage(&list(&scene, &["stats"])[0])], [usage(&nothing); 2]);
}

#[test]
fn a_cancelled_attempt_counts_against_a_cap_which_does_not_hold_back_a_free_model() {
    let scene = Scene::folder(PLAIN);
    let free = "prices.models.deepseek-v4-pro = { hit = 0, miss = 0, output = 0 }";
    // The cap has room for the input of one request, and not of two.
    let dear = "prices.models.deepseek-flash = { miss = 1000, off_peak = 1 }";
    scene.configure(&format!("daily_usd = 1.7\n{dear}\n{free}"));
    let script = scene.dialogue();
    let run = detach(&scene, &script);
    script.request();
    scene.yuctl(&["cancel", &run]).finish().exits(0);
    assert_ends(&play(&scene, []).0, 1, "failed", "budget");
    assert_ends(&play_with(&scene, &["--model", "deepseek-v4-pro"], []).0, 0, "answered", "finished");
}

#[test]
fn amounts_that_limit_nothing_are_refused() {
    let scene = Scene::folder(PLAIN);
    for amount in ["0", "-1", "nan", "inf"] {
        play_with(&scene, &["--budget", amount], []).0.exits(2).complains(&["--budget", "above 0"]);
        scene.configure(&format!("monthly_usd = {amount}"));
        play(&scene, []).0.exits(2).complains(&["config.toml:1", "above 0"]);
    }
}

#[test]
fn stats_break_the_bill_down_and_pools_show_the_hits() {
    let scene = Scene::folder(PLAIN);
    scene.configure("prices.models.deepseek-flash = { hit = 0, miss = 1e6, output = 0, off_peak = 1 }");
    // These zones are 26 hours apart, so it is never the same day in both.
    let (early, late) = (scene.script([]), scene.script([Turn::read("a.txt")]));
    scene.run(&early).env("TZ", "<-12>12").args(["--model", "deepseek-v4-pro"]).finish().exits(0);
    scene.run(&late).env("TZ", "<+14>-14").args(["--budget", "1e6"]).finish().exits(0);

    let column = |by: &str, field: &str| -> Value {
        list(&scene, &["stats", "--by", by]).iter().map(|row| row[field].clone()).collect()
    };
    assert_eq!(column("day", "requests"), json!([1, 2]));
    assert_eq!(column("model", "model"), json!(["deepseek-flash", "deepseek-v4-pro"]));
    assert_eq!(
        [column("project", "project"), column("agent", "agent")],
        [json!([scene.work]), json!(["coding"])]
    );

    let (hit, miss) =
        late.requests().iter().fold((0, 0), |sum, request| (sum.0 + request.hit, sum.1 + request.miss));
    let today = scene.yuctl(&["stats", "--json", "--days", "1"]).env("TZ", "<+14>-14").finish().last();
    let figures = ["hit", "miss", "saved_usd", "usd"].map(|name| today[name].as_f64().unwrap());
    assert_eq!(figures, [hit, miss, hit, miss].map(|count| count as f64));
    assert!(hit > 0 && list(&scene, &["pools"])[0]["hit"] == hit);
    assert_holds(&scene.yuctl(&["pools"]).finish().stdout, &["HIT RATE", scene.work.to_str().unwrap()]);
}

/// Makes every hour a peak hour but one, half a day away, and returns when that begins.
fn peak_now(scene: &Scene) -> u64 {
    let hour = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 3_600 + 12;
    let peak: Vec<_> = (0..24).filter(|from| *from != hour % 24).map(|from| [from, from + 1]).collect();
    scene.configure(&format!(
        "[prices]\npeak_hours_utc = {peak:?}\npeak_weekdays = [1, 2, 3, 4, 5, 6, 7]\npeak_on_holidays = true"
    ));
    hour * 3_600_000
}

#[test]
fn a_held_run_says_when_it_starts_and_outlives_the_daemon_until_it_is_cancelled() {
    let scene = Scene::folder(PLAIN);
    let (start_ms, script) = (peak_now(&scene), scene.script([]));
    scene.yuctl(&["login"]).start_with_input(b"sk-saved\n").wait().exits(0);
    let detached = scene.yuctl(&["run", script.task(), "--off-peak", "--detach"]).env("TZ", "UTC0").finish();
    detached.complains(&[&format!("{:02}:00 UTC", start_ms / 3_600_000 % 24)]);
    let run = detached.stdout.trim();
    for _restart in 0..2 {
        scene.yuctl(&["daemon", "stop"]).finish().exits(0);
        let states = std::iter::repeat_with(|| list(&scene, &["ps"])[0]["state"].clone());
        assert_eq!(states.into_iter().find(|state| state != "running").unwrap(), "held");
    }
    scene.yuctl(&["cancel", run]).finish().exits(0);
    let cancelled = scene.yuctl(&["tail", "--json", run]).finish();
    assert_ends(&cancelled, 130, "cancelled", "cancelled");
    assert_eq!(
        (cancelled.fields("held", "until_ms").pop(), script.requests().len()),
        (Some(json!(start_ms)), 0)
    );
    assert_ends(&scene.yuctl(&["resume", "--json", run, "--now"]).finish(), 0, "answered", "finished");
}

#[test]
fn off_peak_a_run_starts_at_once() {
    let scene = Scene::folder(PLAIN);
    scene.configure("prices.peak_hours_utc = []");
    let (output, _) = play_with(&scene, &["--off-peak"], []);
    assert_ends(&output, 0, "answered", "finished");
    assert_eq!(output.fields("held", "until"), [""; 0]);
}

#[test]
fn a_429_narrows_all_runs_with_that_key_and_no_others() {
    for (refusal, limit) in [("You have reached your concurrency limit of 2.", 2), ("Too many requests", 3)] {
        let scene = Scene::folder(PLAIN);
        scene.configure("api.retries = 1");
        let script = scene.dialogue();
        let mut runs: Vec<_> = (0..6).map(|_| detach(&scene, &script)).collect();
        (0..6).for_each(|_| drop(script.request()));
        (0..6).for_each(|_| script.reply(Turn::error(429, refusal)));
        (0..limit).for_each(|_| drop(script.request()));

        runs.push(detach(&scene, &script));
        scene.run(&scene.script([])).env("DEEPSEEK_API_KEY", "sk-another").finish().exits(0);
        assert_eq!(script.requests().len(), 6 + limit);

        // The first refusals only taught the limit, so each run still has its one retry.
        script.reply(Turn::error(503, "busy"));
        (0..7).for_each(|_| script.reply(Turn::done()));
        runs.iter().for_each(|run| _ = scene.yuctl(&["tail", run]).finish().exits(0));
    }
}

#[test]
fn a_request_whose_input_alone_exceeds_the_budget_is_not_sent() {
    let scene = Scene::folder(crate::PLAIN);
    let script = scene.script([]);
    let task = format!("{}{}", "A line of a log.\n".repeat(50_000), script.task());
    let flags = ["run", "--json", "--budget", "0.002", "--task-file", "-"];
    crate::assert_ends(&scene.yuctl(&flags).start_with_input(task.as_bytes()).wait(), 1, "failed", "budget");
    assert!(script.requests().is_empty());
}

#[test]
fn an_edited_cap_reaches_a_run_that_is_under_way() {
    let scene = Scene::folder(crate::PLAIN);
    let mut script = scene.dialogue();
    let client = scene.run(&script).start();
    script.request();
    scene.configure("daily_usd = 0.00001");
    script.end_with([Turn::read("a.txt")]);
    crate::assert_ends(&client.wait(), 1, "failed", "budget");
}
