//! Whatever befalls a session, in whatever order, each request is valid and extends the last.

use fastrand::Rng;
use serde_json::json;
use yu_tests::fake::{Fault, Turn};
use yu_tests::scene::{Launch, Scene, Tether};

use crate::recovery::kill_daemon;
use crate::{PLAIN, run_id};

#[derive(Clone, Copy)]
enum Interruption {
    Cancel,
    Crash,
    Stop,
}

enum Mishap {
    None,
    Fault(Fault),
    EmptyReply,
    Status(u16),
    Steering,
    InReply(Interruption),
    InCommand(Interruption),
}

/// Each mishap once, so that every seed meets them all, and no streak of them is long enough to end the run.
fn shuffled_mishaps(dice: &mut Rng) -> Vec<Mishap> {
    let interruptions = [Interruption::Cancel, Interruption::Crash, Interruption::Stop];
    let mut mishaps =
        vec![Mishap::EmptyReply, Mishap::Steering, Mishap::Steering, Mishap::None, Mishap::None];
    mishaps.extend([Fault::Length, Fault::Cut, Fault::ErrorIn200].map(Mishap::Fault));
    mishaps.extend([429, 500].map(Mishap::Status));
    mishaps.extend(interruptions.map(Mishap::InReply));
    mishaps.extend(interruptions.map(Mishap::InCommand));
    dice.shuffle(&mut mishaps);
    mishaps
}

fn work(dice: &mut Rng) -> Turn {
    let word = format!("word{}", dice.u32(..));
    match dice.u8(..5) {
        0 => Turn::read("a.txt").and(Turn::bash(&format!("echo {word} >> a.txt"))),
        1 => Turn::write(&word, "new\n").and(Turn::edit("a.txt", &word, "absent")),
        2 => Turn::call("no_such_tool", json!({ "word": word })).and(Turn::write(&word, "new\n")),
        _ => Turn::bash(&format!("echo {word} > b.txt")).saying(&word),
    }
}

/// The scene fails the test if DeepSeek's validator refuses a request.
#[test]
fn requests_stay_valid_and_extend_each_other_under_faults_steering_cancels_and_restarts() {
    for seed in 0..4 {
        let (scene, mut dice) = (Scene::repository(PLAIN), Rng::with_seed(seed));
        let mut script = scene.dialogue();
        let run = run_id(&scene.run(&script).args(["--detach", "--check", "true"]).finish());
        let yuctl = |words: &[&str]| _ = scene.yuctl(words).finish().exits(0);
        let mut steered = Vec::new();
        for (number, mishap) in shuffled_mishaps(&mut dice).into_iter().enumerate() {
            let mut steer = || {
                steered.push(format!("Mind point {number}."));
                yuctl(&["steer", &run, &steered[steered.len() - 1]]);
            };
            let mut interrupt = |how, is_steered| {
                if is_steered {
                    steer();
                }
                match how {
                    Interruption::Cancel => yuctl(&["cancel", &run]),
                    Interruption::Crash => kill_daemon(&scene),
                    Interruption::Stop => yuctl(&["daemon", "stop"]),
                }
                yuctl(&["resume", &run, "--detach"]);
            };
            script.request();
            match mishap {
                Mishap::None => script.reply(work(&mut dice)),
                Mishap::Fault(fault) => script.reply(work(&mut dice).with(fault)),
                Mishap::EmptyReply => script.reply(Turn::say("")),
                Mishap::Status(status) => script.reply(Turn::error(status, "busy")),
                Mishap::Steering => {
                    steer();
                    script.reply(if dice.bool() { Turn::done() } else { work(&mut dice) });
                }
                Mishap::InReply(how) => {
                    // The reply never ends, so the interruption is sure to find it under way.
                    script.reply(work(&mut dice).with(Fault::Stall));
                    interrupt(how, dice.bool());
                }
                Mishap::InCommand(how) => {
                    // It leaves calls that have a result, one that was under way, and some that never ran.
                    let tether = Tether::new(&scene);
                    script.reply(
                        work(&mut dice).and(Turn::bash("exec 9>tether; sleep 600")).and(work(&mut dice)),
                    );
                    let held = tether.held();
                    interrupt(how, dice.bool());
                    held.released();
                    std::fs::remove_file(scene.work.join("tether")).unwrap();
                }
            }
        }
        script.end_with([]);
        yuctl(&["tail", &run]);

        let requests = script.requests();
        for pair in requests.windows(2) {
            assert!(pair[1].messages().starts_with(pair[0].messages()), "seed {seed}");
            assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
        }
        for words in steered {
            assert_eq!(
                requests[requests.len() - 1].prompt.matches(&words).count(),
                1,
                "seed {seed}: {words}"
            );
        }
    }
}
