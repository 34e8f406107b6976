//! Whatever befalls a session, in whatever order, each request is valid and extends the last.

use fastrand::Rng;
use serde_json::json;
use yu_tests::fake::{Fault, Turn};
use yu_tests::scene::{Launch, Scene};

use crate::recovery::kill_daemon;
use crate::{PLAIN, run_id};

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
fn requests_stay_valid_and_extend_each_other_under_faults_steering_cancels_and_crashes() {
    for seed in 0..4 {
        let (scene, mut dice) = (Scene::repository(PLAIN), Rng::with_seed(seed));
        let mut script = scene.dialogue();
        let run = run_id(&scene.run(&script).args(["--detach", "--check", "true"]).finish());
        let yuctl = |words: &[&str]| _ = scene.yuctl(words).finish().exits(0);
        let (mut steered, mut was_flawed) = (Vec::new(), false);
        for number in 0..25 {
            script.request();
            let mishap = dice.u8(..10);
            match mishap {
                // Several in a row would rightly end the run.
                0..3 if was_flawed => script.reply(work(&mut dice)),
                0 => script.reply(work(&mut dice).with(Fault::Length)),
                1 => script.reply(Turn::say("")),
                2 => script.reply(work(&mut dice).with(Fault::Cut)),
                3 => {
                    steered.push(format!("Mind point {number}."));
                    yuctl(&["steer", &run, &steered[steered.len() - 1]]);
                    script.reply(if dice.bool() { Turn::done() } else { work(&mut dice) });
                }
                4 | 5 => {
                    // The reply never ends, so the interruption is sure to find it under way.
                    script.reply(work(&mut dice).with(Fault::Stall));
                    if mishap == 4 {
                        yuctl(&["cancel", &run])
                    } else {
                        kill_daemon(&scene)
                    }
                    yuctl(&["resume", &run, "--detach"]);
                }
                _ => script.reply(work(&mut dice)),
            }
            was_flawed = mishap < 6;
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
