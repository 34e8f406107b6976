//! The sizes in `docs/limits.md`, each tried just beyond its limit by a daemon whose memory is capped.

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, programs};

use crate::{PLAIN, assert_holds, play};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

fn capped() -> Scene {
    let scene = Scene::repository(PLAIN);
    let mut shell = scene.command("sh");
    // Thread stacks count too, so the workers are as many on every machine.
    shell.env("TOKIO_WORKER_THREADS", "2").args(["-c", r#"ulimit -d 400000 && exec "$0" daemon start"#]);
    shell.arg(programs::yuctl()).finish().exits(0);
    scene
}

fn over(bytes: usize) -> String {
    "x".repeat(bytes + 1)
}

#[test]
fn what_a_user_gives_beyond_a_limit_is_refused_with_that_limit() {
    let scene = capped();
    scene.yuctl(&["team", "create", "crew", "lead:plan"]).finish().exits(0);
    scene.write("../task", over(4 * MIB));
    scene.write("../large.png", [b"\x89PNG\r\n\x1a\n", over(8 * MIB).as_bytes()].concat());
    let members: String = (0..65).map(|number| format!(" m{number}:coding")).collect();
    for (command, limit) in [
        ("run --task-file ../task".into(), "4 MiB"),
        ("run look --image ../large.png".into(), "8 MiB"),
        (format!("memory fact-set {} value", over(200)), "200 bytes"),
        (format!("memory fact-set key {}", over(8 * KIB)), "8 KiB"),
        (format!("knowledge search {}", over(1000)), "1,000 bytes"),
        (format!("web search {}", over(128)), "128 characters"),
        (format!("refactor rename {} new", over(500)), "500 bytes"),
        (format!("team create many{members}"), "64 members"),
        (format!("team create {} lead:plan", over(40)), "40 letters"),
        (format!("team task crew create {}", over(1000)), "1,000 bytes"),
        (format!("team task crew create subject --description {}", over(16 * KIB)), "16 KiB"),
    ] {
        scene.yuctl(&Vec::from_iter(command.split(' '))).finish().exits(2).complains(&[limit]);
    }
    for (file, bytes, limit) in [("config.toml", MIB, "1 MiB"), ("personality.json", 16 * KIB, "16 KiB")] {
        scene.write(scene.yu_home.join(file), over(bytes));
        scene.yuctl(&["run", "do something"]).finish().exits(2).complains(&[file, limit]);
        std::fs::remove_file(scene.yu_home.join(file)).unwrap();
    }
    play(&scene, []).0.exits(0);
}

#[test]
fn what_a_model_asks_beyond_a_limit_is_refused_or_cut_and_the_run_goes_on() {
    let scene = capped();
    scene.write(".gitignore", "large\n");
    scene.write("large", over(32 * MIB));
    scene.write("wide", over(2000));
    scene.write("hits", "hit\n".repeat(201));
    std::os::unix::fs::symlink("loop", scene.work.join("loop")).unwrap();
    let job = || Turn::call("bash", json!({"command": "sleep 600", "run_in_background": true}));
    let nested = (0..130).fold(json!("a.txt"), |inner, _| json!([inner])).to_string();
    let cases = [
        (Turn::edit("large", "x", "y"), "32 MiB"),
        (Turn::read("wide"), "not shown"),
        (Turn::read(&over(4096)), "too long"),
        (Turn::read("loop"), "links"),
        (Turn::call("grep", json!({"pattern": "^hit"})), "200"),
        (Turn::call("use", json!({"name": "read", "arguments": nested})), "Error"),
        (Turn::bash("yes line | head -c 34000000"), "job_output"),
        (Turn::call("web_search", json!({"queries": ["a", "b", "c", "d", "e", "f"]})), "five"),
        ((0..16).fold(job(), |jobs, _| jobs.and(job())), "16 background jobs"),
    ];
    let (output, requests) = play(&scene, cases.iter().map(|(turn, _)| turn.clone()));
    output.exits(0);
    for (request, (_, limit)) in requests[1..].iter().zip(cases) {
        assert_holds(request.last(), &[limit]);
        assert!(request.last().len() < 64_000);
    }
}
