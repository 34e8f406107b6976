//! Times a team of six against a team of one with a model that takes a second a reply, and a worktree of a large
//! repository.

use std::thread;
use std::time::{Duration, Instant};

use yu_tests::cast::{self, Cast, Planned, TASK};
use yu_tests::fake::{Script, Turn};
use yu_tests::scene::{Launch, Scene};

use crate::probe::{CHECKED, grow};

const FILES: usize = 50_000;
const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const TARGET: f64 = 1.3;

pub fn run() -> bool {
    let [one, six] =
        [1, 6].map(|modules| time(&Scene::repository(&CHECKED), modules, Duration::from_secs(1)).0);
    let ratio = six.as_secs_f64() / one.as_secs_f64();
    println!("one module {one:.2?}, six modules {six:.2?}: {ratio:.2} times as long");

    let large = Scene::repository(&CHECKED);
    grow(&large, FILES);
    large.git(&["add", "--all"]);
    large.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message=Grow"]);
    // The daemon knows a project's files from its first task on.
    large.run(&large.script([Turn::bash("true")])).finish().exits(0);
    let (whole, worktree) = time(&large, 1, Duration::ZERO);
    let (started, by_git) = (Instant::now(), large.root.join("by-git"));
    large.git(&["worktree", "add", "--quiet", "--detach", &by_git.to_string_lossy()]);
    println!(
        "{FILES} files: a worktree {worktree:.2?} (`git worktree add` {:.2?}), a whole run of one module {whole:.2?}",
        started.elapsed()
    );
    ratio <= TARGET
}

/// The time of the whole run, and that from the plan to the first coder's start.
fn time(scene: &Scene, modules: usize, thinking: Duration) -> (Duration, Duration) {
    let planned: Vec<Planned> = NAMES[..modules].iter().map(|name| (*name, &[][..])).collect();
    let Cast { searcher, architect, coders, reviewers, .. } = Cast::new(scene, &planned);
    let mut parts =
        vec![(searcher, vec![Turn::read("a.txt"), cast::found()]), (architect, vec![cast::plan(&planned)])];
    for ((coder, reviewer), name) in coders.into_iter().zip(reviewers).zip(NAMES) {
        parts.push((
            coder,
            vec![Turn::write(&format!("{name}.new"), name), Turn::bash("make test"), Turn::done()],
        ));
        parts.push((reviewer, vec![cast::approval()]));
    }
    for (script, turns) in parts {
        thread::spawn(move || play(&script, turns, thinking));
    }
    let started = Instant::now();
    let output = scene.yuctl(&["team", "run", "--json", TASK]).finish();
    let (whole, events) = (started.elapsed(), output.exits(0).lines());
    let first_coding = |kind: &str| {
        let event = events.iter().find(|event| event["type"] == kind && event["phase"] == "coding");
        event.and_then(|event| event["time_ms"].as_u64()).unwrap_or_default()
    };
    (whole, Duration::from_millis(first_coding("agent_started") - first_coding("team_moved")))
}

fn play(script: &Script, turns: Vec<Turn>, thinking: Duration) {
    for turn in turns {
        script.request();
        thread::sleep(thinking);
        script.reply(turn);
    }
}
