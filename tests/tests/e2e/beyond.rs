//! The sizes in `docs/limits.md`, each tried just beyond its limit by a daemon whose memory is capped.
//! The rows that are missing here are tried with the part that they limit.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use tonic::Code;
use yu_proto::v1::memory_service_client::MemoryServiceClient;
use yu_proto::v1::{SetFactRequest, SubmitRequest};
use yu_tests::cast;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, programs};

use crate::grpc::{submission, submit};
use crate::ship::pulls::Hub;
use crate::{PLAIN, assert_ends, assert_holds, play, play_with};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

fn start_capped(scene: &Scene, bytes: usize) {
    let script = format!(r#"ulimit -d {} && exec "$0" daemon start"#, bytes / KIB);
    let mut shell = scene.command("sh");
    // Thread stacks count too, so the workers are as many on every machine.
    shell.env("TOKIO_WORKER_THREADS", "2").args(["-c", &script]);
    shell.arg(programs::yuctl()).finish().exits(0);
}

fn capped() -> Scene {
    let scene = Scene::repository(PLAIN);
    start_capped(&scene, 400 * MIB);
    scene
}

fn over(bytes: usize) -> String {
    "x".repeat(bytes + 1)
}

/// Text that no part of the daemon takes for a repetition.
fn numbers(bytes: usize) -> String {
    (0..).flat_map(|number| format!("{number} ").into_bytes()).take(bytes).map(char::from).collect()
}

/// Adds rows that would take thousands of calls. `number` counts them from 1.
fn insert(scene: &Scene, rows: usize, table: &str, values: &str) {
    let sql = format!(
        "WITH RECURSIVE numbers (number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM numbers LIMIT {rows})
         INSERT INTO {table} SELECT {values} FROM numbers"
    );
    rusqlite::Connection::open(scene.paths().database()).unwrap().execute(&sql, []).unwrap();
}

#[test]
fn what_a_user_gives_beyond_a_limit_is_refused_with_that_limit() {
    let scene = capped();
    scene.yuctl(&["team", "create", "crew", "lead:plan"]).finish().exits(0);
    scene.write("../task", over(4 * MIB));
    scene.write("../small.png", b"\x89PNG\r\n\x1a\n");
    scene.write("../half.png", [b"\x89PNG\r\n\x1a\n", over(4 * MIB - 8).as_bytes()].concat());
    scene.write("large.py", over(2 * MIB));
    insert(&scene, 10_000, "facts (project, key, value, source, run, set_ms)", "'', number, '', 1, '', 0");
    let members: String = (0..65).map(|number| format!(" m{number}:coding")).collect();
    let files: String = (0..65).map(|number| format!(" --file {number}.txt")).collect();
    for (command, limit) in [
        ("run --task-file ../task".into(), "4 MiB"),
        ("run look --image ../half.png --image ../half.png".into(), "8 MiB"),
        (format!("run look{}", " --image ../small.png".repeat(15)), "14 images"),
        (format!("run look{files}"), "64 files"),
        (format!("memory fact-set {} value", over(200)), "200 bytes"),
        (format!("memory fact-set key {}", over(8 * KIB)), "8 KiB"),
        ("memory fact-set --global key value".into(), "10,000 facts"),
        (format!("knowledge search {}", over(1000)), "1,000 bytes"),
        ("code outline large.py".into(), "2 MiB"),
        (format!("refactor rename {} new", over(500)), "500 bytes"),
        (format!("web search {}", over(128)), "128 characters"),
        (format!("web fetch https://a.test/{}", over(8192 - "https://a.test/".len())), "8,192"),
        (format!("team create many{members}"), "64 members"),
        (format!("team create {} lead:plan", over(40)), "40 letters"),
        // The kernel takes no single argument so long.
        (format!("team send crew lead {0} {0} {0}", "x".repeat(256 * KIB / 3)), "256 KiB"),
        (format!("team task crew create {}", over(1000)), "1,000 bytes"),
        (format!("team task crew create subject --description {}", over(16 * KIB)), "16 KiB"),
    ] {
        scene.yuctl(&Vec::from_iter(command.split(' '))).finish().exits(2).complains(&[limit]);
    }
    for (file, bytes, limit) in [("config.toml", MIB, "1 MiB"), ("personality.json", 16 * KIB, "16 KiB")] {
        scene.write(scene.yu_home.join(file), over(bytes));
        scene.yuctl(&["run", "do something"]).finish().exits(2).complains(&[file, limit]);
        fs::remove_file(scene.yu_home.join(file)).unwrap();
    }
    play(&scene, []).0.exits(0);
}

#[test]
fn what_a_program_sends_beyond_a_limit_is_refused() {
    let scene = capped();
    let (runtime, channel) = scene.connect();
    for (request, limit) in [
        (SubmitRequest { idempotency_key: over(256), ..submission(&scene, "Fix it.") }, "256 bytes"),
        (submission(&scene, &over(4 * MIB)), "4 MiB"),
    ] {
        assert_holds(runtime.block_on(submit(&channel, request)).unwrap_err().message(), &[limit]);
    }
    let request = SetFactRequest { value: "x".repeat(4 * MIB), ..SetFactRequest::default() };
    let refusal = runtime.block_on(MemoryServiceClient::new(channel).set_fact(request)).unwrap_err();
    assert_eq!(refusal.code(), Code::OutOfRange);
}

#[test]
fn a_list_or_a_text_beyond_its_limit_is_cut() {
    let scene = capped();
    let session = play(&scene, []).0.last()["session"].as_str().unwrap().to_owned();
    let text = format!("iif(number = 499, '{}', number)", over(16 * KIB));
    insert(&scene, 499, "remarks (session, run, role, text)", &format!("'{session}', '', 'user', {text}"));
    let shown = scene.yuctl(&["session", "show", &session, "--json"]).finish().exits(0).lines();
    assert_eq!((shown[1..].len(), &shown[1]["text"]), (500, &json!("Done.")));
    assert_eq!(shown[500]["text"], "x".repeat(16 * KIB) + "…");

    scene.fake.publish("https://a.test/", "Long", &over(MIB));
    let page = scene.yuctl(&["web", "fetch", "https://a.test/"]).finish();
    assert_eq!(page.exits(0).stdout.get(MIB..), Some("\n[The rest is cut.]\n"));

    scene.configure("language_servers.pyright.command = ['absent']");
    scene.write("calls.py", format!("def total(): pass\n{}", "total()\n".repeat(501)));
    let calls = scene.yuctl(&["code", "callers", "total", "--json"]).finish();
    assert_eq!(calls.exits(0).complains(&["first 500"]).lines().len(), 500);

    let skill = "---\ndescription: Twenty bytes a skill.\n---\n";
    (0..1001).for_each(|name| scene.write(format!(".yu/skills/s{name}/SKILL.md"), skill));
    let skills = scene.yuctl(&["skills", "--json"]).finish();
    assert_eq!(skills.exits(0).complains(&["more than 1,000"]).lines().len(), 1000);
    assert_holds(&play(&scene, []).1[0].prompt, &["There are more"]);
}

#[test]
fn what_a_model_is_first_given_beyond_a_limit_is_cut() {
    let scene = capped();
    let sixty_thousand = format!("{}\n", "x".repeat(149)).repeat(400);
    ["b", "c"].iter().for_each(|name| scene.write(name, &sixty_thousand));
    scene.write("d", "left out\n");
    let (_, requests) = play_with(&scene, &["--file", "b", "--file", "c", "--file", "d"], []);
    assert_eq!(requests[0].prompt.matches("not shown here").count(), 1);

    let mut review = scene.fake.script("Role: review");
    review.end_with([cast::approval()]);
    scene.write("a.txt", sixty_thousand.repeat(2));
    scene.yuctl(&["review"]).finish().exits(0);
    assert_holds(review.request().last(), &["[Cut here."]);

    for (bytes, is_cut) in [(128 * KIB, false), (128 * KIB + 1, true)] {
        scene.write("AGENTS.md", "x".repeat(bytes));
        assert_eq!(play(&scene, []).1[0].prompt.contains("[Cut here."), is_cut);
    }
}

#[test]
fn what_a_model_asks_beyond_a_limit_is_refused_or_cut_and_the_run_goes_on() {
    let scene = capped();
    scene.write(".gitignore", "large\nline\n");
    scene.write("large", over(32 * MIB));
    scene.write("line", over(16 * MIB));
    scene.write("wide", over(2000));
    scene.write("hits", "hit\n".repeat(201));
    let link = |number| if number == 41 { "a.txt".into() } else { format!("link{number}") };
    (0..41).for_each(|number| symlink(link(number + 1), scene.work.join(link(number))).unwrap());
    let mut script = scene.dialogue();
    let child = scene.script([Turn::say(&numbers(12_001))]);
    let job = || Turn::call("bash", json!({"command": "sleep 600", "run_in_background": true}));
    let nested = (0..129).fold(json!("a.txt"), |inner, _| json!([inner])).to_string();
    let cases = [
        (Turn::edit("large", "x", "y"), "32 MiB"),
        (Turn::read("wide"), "not shown"),
        (Turn::read(&over(4096)), "too long"),
        (Turn::read("link0"), "links"),
        (Turn::call("grep", json!({"pattern": "^hit"})), "200"),
        (Turn::call("grep", json!({"pattern": "y", "path": "line"})), "a line too long"),
        (Turn::using("read", nested.into()), "recursion limit"),
        (Turn::using("memory", json!({"action": "state", "plan": over(16 * KIB)})), "16 KiB"),
        (Turn::using("web_search", json!({"queries": ["a", "b", "c", "d", "e", "f"]})), "five"),
        (Turn::call("subagent", json!({"prompt": child.task()})), "The rest of its answer is cut"),
        ((0..16).fold(job(), |jobs, _| jobs.and(job())), "16 background jobs"),
    ];
    script.end_with(cases.iter().map(|(turn, _)| turn.clone()));
    scene.run(&script).finish().exits(0);
    for (request, (_, limit)) in script.requests()[1..].iter().zip(cases) {
        assert_holds(request.last(), &[limit]);
        assert!(request.last().len() < 64_000);
    }
}

#[test]
fn output_beyond_a_limit_is_only_bounded_and_then_no_longer_kept() {
    let passing = |bytes| Turn::bash(&format!("yes 'test {} ... ok' | head -c {bytes}", "x".repeat(999)));
    let page = |job| Turn::using("job_output", json!({"job": job, "offset": 99_999}));
    let fifteen = (0..14).fold(Turn::bash("true"), |all, _| all.and(Turn::bash("true")));
    let turns = [passing(8 * MIB + 1), passing(32 * MIB + 1), fifteen, page(1), page(2)];
    let (output, requests) = play(&capped(), turns);
    output.exits(0);
    let bounded = requests[1].last();
    assert!(bounded.contains("job_output") && !bounded.contains("passing lines"), "{bounded}");
    assert_holds(requests[4].last(), &["no such job"]);
    assert_holds(requests[5].last(), &["Only the first 32 MiB"]);
}

#[test]
fn a_reply_beyond_its_limit_fails_the_run() {
    let call = json!({"index": 0, "id": "a", "function": {"name": "read", "arguments": over(MIB)}});
    let chunk = json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    let (output, _) = play(&capped(), [Turn::chunks(vec![chunk; 16])]);
    assert_ends(&output, 3, "failed", "api");
    output.complains(&["16 MiB"]);
}

#[test]
fn an_mcp_server_cannot_go_on_for_ever() {
    let scene = capped();
    let program = env!("CARGO_BIN_EXE_scripted-mcp-server");
    let servers =
        json!({"s": {"command": program}, "endless": {"command": program, "env": {"ENDLESS": "1"}}});
    scene.write(scene.yu_home.join("mcp.config.json"), json!({"mcpServers": servers}).to_string());
    scene.yuctl(&["mcp", "tools", "endless"]).finish().exits(2).complains(&["1000 pages"]);
    let words = json!({"text": (16 * MIB).div_ceil("flood ".len()).to_string()}).to_string();
    scene.yuctl(&["mcp", "call", "s", "flood", &words]).finish().exits(2).complains(&["16777216 bytes"]);
}

#[test]
fn a_shipment_beyond_a_limit_is_refused_with_that_limit() {
    let hub = Hub::new("");
    // Room for git's output while its buffer doubles.
    start_capped(&hub.scene, 900 * MIB);
    hub.scene.write("../large", over(8 * MIB));
    hub.github.issue("Large", &over(32 * MIB));
    let discussed = hub.github.issue("Discussed", "");
    // The fake gives two a page.
    (0..401).for_each(|_| hub.github.comment(discussed, "ada", "More."));
    for (flags, limit) in [
        ("Add --direct --file large=../large".into(), "8 MiB"),
        (format!("{} --direct --delete a.txt", over(50_000)), "50000 characters"),
        ("--issue 1".into(), "32 MiB"),
        ("--issue 2".into(), "200 pages"),
    ] {
        hub.ship(&[]).args(flags.split(' ')).finish().exits(2).complains(&[limit]);
    }
    let git = hub.scene.work.join("bin/git");
    hub.scene.write(&git, format!("#!/bin/sh\nexec head -c {} /dev/zero\n", 256 * MIB + 1));
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", git.parent().unwrap().display(), std::env::var("PATH").unwrap());
    hub.ship(&["Fix"]).env("PATH", path).finish().exits(2).complains(&["256 MiB"]);
}
