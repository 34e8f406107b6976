//! Inputs far beyond the usual: each must give a result or a refusal, in bounded memory.

use std::fs::File;
use std::io::Write;

use serde_json::json;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::probe::{Daemon, grow, timed};

pub fn many_files() -> bool {
    let scene = Scene::repository(&[("a.txt", "one\n")]);
    grow(&scene, 500_000);
    let daemon = Daemon::start(&scene);
    for word in ["two", "three"] {
        let search = Turn::call("grep", json!({"pattern": "value = 432109$"}));
        let list = Turn::call("glob", json!({"pattern": "**/*.txt"}));
        play(
            &scene,
            &daemon,
            [search, list, Turn::bash(&format!("echo {word} > a.txt")), Turn::bash("true")],
        );
    }
    // A KiB a file.
    daemon.peak_mib() < 500.0
}

pub fn gigabyte() -> bool {
    let scene = Scene::repository(&[("a.txt", "one\n")]);
    let mut file = File::create(scene.work.join("huge.log")).unwrap();
    (0..1000).for_each(|_| file.write_all("a line of twenty by\n".repeat(50_000).as_bytes()).unwrap());
    let daemon = Daemon::start(&scene);
    let turns = [
        Turn::read("huge.log"),
        Turn::call("read", json!({"file_path": "huge.log", "offset": 49_000_000})),
        Turn::call("grep", json!({"pattern": "absent"})),
        Turn::edit("huge.log", "a line", "the line"),
        Turn::bash("cat huge.log"),
        Turn::bash("tr -d '\\n' < huge.log"),
        Turn::bash("echo more >> huge.log"),
    ];
    play(&scene, &daemon, turns);
    daemon.peak_mib() < 100.0
}

/// Prints each step's time and the start of its result.
fn play(scene: &Scene, daemon: &Daemon, turns: impl IntoIterator<Item = Turn>) {
    let mut script = scene.dialogue();
    let (client, time) = timed(|| (scene.run(&script).args(["--check", "true"]).start(), script.request()).0);
    println!("{time:>8.1?}  to the first request");
    for turn in turns {
        let call = format!("{} {}", turn.calls[0].0, turn.calls[0].1);
        let (request, time) = timed(|| (script.reply(turn), script.request()).1);
        println!("{time:>8.1?}  {call}: {:.100}", request.last().replace('\n', " "));
    }
    script.end_with([]);
    let (output, time) = timed(|| client.wait());
    println!(
        "{time:>8.1?}  to the end, {}; daemon's peak {:.0} MiB",
        output.last()["outcome"],
        daemon.peak_mib()
    );
}
