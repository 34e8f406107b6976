//! What is sent to the API, and what is made of its answers and failures.

use serde_json::{Value, json};
use yu_tests::fake::{Fault, Request, Turn};
use yu_tests::scene::{KEY, Launch, Scene};

use crate::{PLAIN, assert_ends, assert_holds, play, play_with};

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

fn status(status: u16, body: &str, header: (&'static str, &str)) -> Turn {
    Turn::default().with(Fault::Status {
        status,
        body: body.into(),
        headers: vec![(header.0, header.1.into())],
    })
}

fn never_written() -> Turn {
    Turn::write("half.txt", &"never whole ".repeat(20))
}

/// After the trouble, the model's next write reaches the disk and nothing else does.
#[track_caller]
fn survives(trouble: Turn) -> (Vec<Value>, Vec<Request>) {
    let scene = Scene::repository(PLAIN);
    let (output, requests) = play(&scene, [trouble, Turn::write("new.txt", "ok\n")]);
    assert_ends(&output, 4, "unverified", "finished");
    assert_eq!(scene.git(&["status", "--porcelain"]), "?? new.txt\n");
    (output.fields("retry", "cause"), requests)
}

#[track_caller]
fn is_retried(trouble: Turn, cause: &str) {
    let (causes, requests) = survives(trouble);
    assert_holds(&json!(causes).to_string(), &[cause]);
    assert_eq!(requests[0].raw, requests[1].raw);
}

/// The reply stays out of the history, and advice takes its place.
#[track_caller]
fn is_corrected(trouble: Turn, advice: &str) -> Request {
    let (_, mut requests) = survives(trouble);
    assert_eq!(requests[1].messages().split_last().unwrap().1, requests[0].messages());
    assert_holds(requests[1].last(), &[advice]);
    requests.remove(1)
}

#[test]
fn each_request_extends_the_last_over_kept_connections() {
    let scene = Scene::repository(PLAIN);
    let reasoning = " Odd \"spacing\"\n\n和汉字 ";
    let reordered = Turn::call("read", json!({ "limit": 1, "file_path": "a.txt" }));
    let (output, requests) = play(&scene, [reordered.thinking(reasoning), Turn::bash("true").thinking("")]);
    output.exits(0);
    for pair in requests.windows(2) {
        assert!(pair[1].raw.starts_with(pair[0].raw.strip_suffix("]}").unwrap()));
        assert!(pair[1].prompt.starts_with(&pair[0].prompt) && pair[1].hit > 0);
    }
    let replies: Vec<_> =
        requests[2].messages().iter().filter(|message| message["role"] == "assistant").collect();
    assert_eq!([&replies[0]["reasoning_content"], &replies[1]["reasoning_content"]], [reasoning, ""]);
    assert_eq!(replies[0]["tool_calls"][0]["function"]["arguments"], r#"{"limit": 1, "file_path": "a.txt"}"#);

    let (_, next_run) = play(&scene, []);
    assert!(next_run[0].hit > next_run[0].miss);
    // A request can start just before the last one's connection is back in the pool.
    assert!(scene.fake.connections() < requests.len(), "{} connections", scene.fake.connections());
}

#[test]
fn the_bill_covers_every_attempt_at_the_configured_prices() {
    let scene = Scene::folder(PLAIN);
    scene.configure("budget_usd = 1e6\n[prices.models.deepseek-flash]\nhit = 1e6\nmiss = 2e6\noutput = 3e6\noff_peak = 1\n");
    let (output, requests) = play(&scene, [Turn::default(), Turn::read("a.txt")]);
    let hit: usize = requests.iter().map(|request| request.hit).sum();
    let miss: usize = requests.iter().map(|request| request.miss).sum();
    let usage = &output.exits(0).last()["usage"];
    let tokens = usage["output"].as_u64().unwrap() as usize;
    assert!(requests.len() == 3 && tokens > 0);
    assert_eq!(
        *usage,
        json!({ "hit": hit, "miss": miss, "output": tokens, "usd": (hit + 2 * miss + 3 * tokens) as f64 })
    );
}

#[test]
fn model_and_effort_reach_the_request() {
    let scene = Scene::folder(PLAIN);
    scene.configure("reasoning_effort = 'low'");
    for (flags, expected) in [
        (&[][..], ["deepseek-flash", "low"]),
        (&["--no-thinking"], ["deepseek-flash", "none"]),
        (&["--model", "deepseek-v4-pro", "--reasoning-effort", "ultra"], ["deepseek-v4-pro", "max"]),
    ] {
        let (output, requests) = play_with(&scene, flags, [Turn::read("a.txt")]);
        output.exits(0);
        assert_eq!([&requests[1].body["model"], &requests[1].body["reasoning_effort"]], expected);
    }
}

#[test]
fn the_proxy_is_that_of_the_run_s_client() {
    let scene = Scene::folder(PLAIN);
    play(&scene, []).0.exits(0);
    let script = scene.script([]);
    let mut run = scene.run(&script);
    run.env("DEEPSEEK_BASE_URL", "http://api.invalid/v1/")
        .env("http_proxy", scene.fake.url())
        .finish()
        .exits(0);
    assert_eq!(script.request().host, "api.invalid");
}

#[test]
fn busy_and_broken_servers_are_asked_again() {
    is_retried(Turn::error(429, "Rate limit reached"), "HTTP 429: Rate limit reached");
    is_retried(Turn::error(503, "Overloaded"), "HTTP 503: Overloaded");
    is_retried(
        status(502, "<html><title>Bad Gateway</title></html>", ("retry-after", "0")),
        "502: Bad Gateway",
    );
    is_retried(status(200, r#"{"error":{"message":"Late"}}"#, ("retry-after", "0")), "Late");
}

#[test]
fn a_stream_that_fails_runs_none_of_its_calls() {
    is_retried(never_written().with(Fault::Cut), "connection");
    is_retried(never_written().with(Fault::ErrorIn200), "900-second");
    is_retried(Turn::chunks([delta(json!({ "content": "Done." }))]), "ended before");
    is_retried(Turn::chunks([finish("insufficient_system_resource")]), "gave up");
}

#[test]
fn retries_are_bounded() {
    let scene = Scene::folder(PLAIN);
    scene.configure("[api]\nretries = 3");
    let (output, requests) = play(&scene, vec![Turn::error(500, "Oops"); 9]);
    assert_ends(&output, 3, "failed", "outage");
    output.complains(&["after 4 attempts", "Oops"]);
    assert_eq!((requests.len(), output.fields("retry", "delay_ms")), (4, vec![json!(0); 3]));
}

#[test]
fn keep_alives_reset_neither_deadline() {
    let scene = Scene::repository(PLAIN);
    for (setting, fault, cause) in
        [("first_output", Fault::KeepAlivesOnly, "no output within"), ("idle", Fault::Stall, "stalled")]
    {
        scene.configure(&format!("[api]\nretries = 0\n{setting}_seconds = 0.2"));
        play(&scene, [never_written().with(fault)]).0.exits(3).complains(&[cause]);
    }
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[test]
fn refusals_are_explained_and_never_repeated() {
    let scene = Scene::folder(PLAIN);
    let elsewhere = format!("{}/v1/chat/completions", scene.fake.url());
    for (refusal, expected) in [
        (
            Turn::error(401, &format!("Your key {KEY} is invalid")),
            ["Your key [key] is invalid", "yuctl login"],
        ),
        (Turn::error(402, "Insufficient Balance"), ["Insufficient Balance", "Top up"]),
        (Turn::error(400, "Content Exists Risk"), ["content filter", "new run"]),
        (Turn::chunks([finish("content_filter")]), ["content filter", "new run"]),
        (Turn::error(422, "Bad field"), ["HTTP 422", "Bad field"]),
        (status(413, "<title>Too Large</title>", ("server", "nginx")), ["too long", "Too Large"]),
        (status(307, "", ("location", &elsewhere)), ["redirects to", "DEEPSEEK_BASE_URL"]),
    ] {
        let (output, requests) = play(&scene, [refusal]);
        output.exits(3).complains(&expected);
        assert_eq!(requests.len(), 1);
        assert!(!output.to_string().contains(KEY));
    }
}

#[test]
fn an_unknown_model_is_answered_with_the_known_ones() {
    let scene = Scene::folder(PLAIN);
    play_with(&scene, &["--model", "deepseek-flesh"], [])
        .0
        .exits(3)
        .complains(&["deepseek-flash", "--model"]);
    assert_eq!(scene.fake.take_refusals().len(), 1);
}

#[test]
fn an_overflow_by_the_budget_alone_is_asked_again_with_what_fits() {
    let overflow = "This model's maximum context length is 9000 tokens. However, you requested 10000 tokens \
                    (4000 in the messages, 6000 in the completion).";
    assert_eq!(survives(Turn::error(400, overflow)).1[1].body["max_tokens"], 5_000);
}

#[test]
fn a_reply_cut_by_length_runs_nothing_and_gets_a_larger_budget() {
    let next =
        is_corrected(Turn::bash("touch whole.txt").and(never_written()).with(Fault::Length), "output limit");
    assert_eq!(next.body["max_tokens"], 131_072);
}

#[test]
fn replies_that_are_no_answer_are_corrected() {
    is_corrected(Turn::say(""), "no tool call and no answer");
    is_corrected(Turn::say("<｜｜DSML｜｜ calls>\n<｜｜DSML｜｜ invoke name=\"bash\">"), "plain text");
    is_corrected(Turn::say(r#"bash{"command": "touch half.txt"}"#), "plain text");
    is_corrected(never_written().thinking(&"Let me write. ".repeat(5_000)).with(Fault::Stall), "repeating");
}

#[test]
fn empty_replies_are_retried_and_then_the_request_is_altered() {
    let scene = Scene::folder(PLAIN);
    let (output, requests) = play(&scene, vec![Turn::default(); 3]);
    output.exits(0);
    assert_eq!(requests[0].raw, requests[2].raw);
    assert_holds(requests[3].last(), &["was empty"]);
}

#[test]
fn characters_split_across_packets_arrive_whole() {
    let scene = Scene::folder(PLAIN);
    let turns =
        [Turn::write("汉字.txt", "你好 🌍\n"), Turn::say("完成 🌍")].map(|turn| turn.with(Fault::Bytewise));
    assert_eq!(play(&scene, turns).0.last()["summary"], "完成 🌍");
    assert_eq!(scene.read("汉字.txt"), "你好 🌍\n");
}

#[test]
fn another_server_s_dialect_is_understood() {
    let scene = Scene::folder(&[("a.txt", "alpha"), ("b.txt", "beta")]);
    let read = |path| {
        let function = json!({ "name": "read", "arguments": json!({ "file_path": path }).to_string() });
        delta(json!({ "tool_calls": [{ "index": 0, "function": function }] }))
    };
    let usage = json!({
        "prompt_tokens": 10, "completion_tokens": 3, "prompt_tokens_details": { "cached_tokens": 4 }, "cost": 0.25
    });
    let streamed = Turn::chunks([
        delta(json!({ "reasoning": "Both." })),
        read("a.txt"),
        read("b.txt"),
        finish("stop"),
        json!({ "choices": [], "usage": usage }),
    ]);
    let whole = json!({ "choices": [{ "message": { "content": "Read." }, "finish_reason": "stop" }] });
    let (output, requests) = play(&scene, [streamed, status(200, &whole.to_string(), ("server", "other"))]);

    let result = output.exits(0).last();
    assert_eq!(result["summary"], "Read.");
    assert_eq!(result["usage"], json!({ "hit": 4, "miss": 6, "output": 3, "usd": 0.25 }));
    assert_holds(requests[1].news()[0], &["alpha"]);
    assert_holds(requests[1].news()[1], &["beta"]);
    assert_holds(&requests[1].prompt, &["Both."]);
}

#[test]
fn invalid_arguments_fail_that_call_alone() {
    let scene = Scene::folder(PLAIN);
    let call = |index: u32, arguments| {
        let function = json!({ "name": "read", "arguments": arguments });
        delta(json!({ "tool_calls": [{ "index": index, "id": index.to_string(), "function": function }] }))
    };
    let calls =
        [call(0, r#"{"file_path": "a.txt""#), call(1, r#"{"file_path": "a.txt"}"#), finish("tool_calls")];
    let (output, requests) = play(&scene, [Turn::chunks(calls)]);
    assert_eq!(output.exits(0).fields("tool_result", "ok"), [false, true]);
    assert_holds(requests[1].news()[0], &["not valid JSON"]);
}
