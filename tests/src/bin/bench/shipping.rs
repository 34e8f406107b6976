//! Times how soon a repository's second shipment starts its agent, and fails unless a fresh clone takes five times as long.

use std::time::{Duration, Instant};

use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

const FILES: usize = 50_000;
const SAMPLES: usize = 5;
const FILES_A_FOLDER: usize = 25;
const LINES: usize = 50;
/// How many files the base gains changes in between two shipments.
const CHANGED: usize = 20;
const LEAST_GAIN: f64 = 5.0;

pub fn run() -> bool {
    let (scene, mut chance) = (Scene::repository(&[]), fastrand::Rng::with_seed(1));
    let origin = format!("file://{}", scene.work.display());
    scene.git(&["config", "gc.auto", "0"]);
    commit(&scene, 0..FILES, &mut chance);
    scene.git(&["gc", "--quiet"]);
    scene.yuctl(&["daemon", "start"]).finish().exits(0);

    let first = ship(&scene, &origin);
    let (mut clones, mut seconds) = (Vec::new(), Vec::new());
    for sample in 0..SAMPLES {
        commit(&scene, chance.choose_multiple(0..FILES, CHANGED), &mut chance);
        seconds.push(ship(&scene, &origin));
        let began = Instant::now();
        scene.git(&["clone", "--quiet", &origin, &format!("../clone-{sample}")]);
        clones.push(began.elapsed());
    }
    println!("{FILES} files; the first shipment's agent started after {first:.2?}");
    let [clone, second] = [("git clone", clones), ("a later shipment", seconds)].map(|(name, mut times)| {
        times.sort();
        println!(
            "{name:20} median {:.2?}, from {:.2?} to {:.2?}",
            times[SAMPLES / 2],
            times[0],
            times[SAMPLES - 1]
        );
        times[SAMPLES / 2]
    });
    let gain = clone.div_duration_f64(second);
    println!("{gain:.1} times sooner");
    gain >= LEAST_GAIN
}

fn commit(scene: &Scene, files: impl IntoIterator<Item = usize>, chance: &mut fastrand::Rng) {
    for number in files {
        let lines: Vec<_> =
            (0..LINES).map(|line| format!("value_{line} = compute({}, limit)\n", chance.u32(..))).collect();
        let folder = number / FILES_A_FOLDER;
        scene.write(format!("part{}/module{folder}/file{number}.txt", folder % 40), lines.concat());
    }
    scene.git(&["add", "--all"]);
    scene.git(&["commit", "--quiet", "--message=Change"]);
}

/// The time from starting `yuctl` to the model's first request. The shipment then goes on to its push.
fn ship(scene: &Scene, origin: &str) -> Duration {
    let (mut script, began) = (scene.dialogue(), Instant::now());
    let client =
        scene.yuctl(&["ship", script.task(), "--repo", origin, "--no-pr", "--check", "true"]).start();
    script.request();
    let waited = began.elapsed();
    script.end_with([Turn::bash("echo shipped > note.txt")]);
    client.wait().exits(0);
    waited
}
