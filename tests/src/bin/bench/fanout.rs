//! Compares the input bill of eight sub-agents with that of eight fresh agents that read the same files.
//!
//! The real programs run against the fake server, whose cache and token counts are a model of DeepSeek's.

use serde_json::json;
use yu_tests::fake::{Request, Script, Turn};
use yu_tests::scene::{Launch, Scene};

const AGENTS: usize = 8;
const FILES: usize = 5;
const TARGET: f64 = 0.25;
/// Flash at peak hours, in US dollars for a million tokens.
const HIT: f64 = 0.006;
const MISS: f64 = 0.30;

pub fn run() -> bool {
    let scene = project();
    let mut parent = scene.dialogue();
    let children: Vec<_> = (0..AGENTS).map(|number| scene.script([write(number)])).collect();
    let delegate = children.iter().map(|child| Turn::call("subagent", json!({ "prompt": child.task() })));
    parent.end_with([read_all(), delegate.fold(Turn::say(""), Turn::and)]);
    scene.run(&parent).args(["--check", "true"]).finish().exits(0);

    let scene = project();
    let fresh: Vec<_> = (0..AGENTS).map(|number| scene.script([read_all(), write(number)])).collect();
    for script in &fresh {
        scene.run(script).args(["--check", "true"]).finish().exits(0);
    }

    let at_fork = &parent.requests()[1];
    let (forked, alone, own) = (bill(&children), bill(&fresh), bill(&[parent]));
    println!("The parent at the fork: {} tokens", at_fork.hit + at_fork.miss);
    println!("{AGENTS} fresh agents:        ${alone:.4}");
    println!("{AGENTS} children:            ${forked:.4}, {:.2} of that", forked / alone);
    println!("with their parent:     ${:.4}, {:.2} of that", forked + own, (forked + own) / alone);
    forked / alone < TARGET
}

fn project() -> Scene {
    let scene = Scene::folder(&[]);
    for file in 0..FILES {
        let line = |line: usize| format!("pub const LIMIT_{file}_{line}: u32 = {};\n", line * 7919 + file);
        scene.write(format!("module{file}.rs"), (0..400).map(line).collect::<String>());
    }
    scene
}

fn read_all() -> Turn {
    (0..FILES).map(|file| Turn::read(&format!("module{file}.rs"))).fold(Turn::say(""), Turn::and)
}

fn write(number: usize) -> Turn {
    Turn::write(&format!("part{number}.txt"), "done\n")
}

fn bill(scripts: &[Script]) -> f64 {
    let price = |request: Request| (request.hit as f64 * HIT + request.miss as f64 * MISS) / 1e6;
    scripts.iter().flat_map(Script::requests).map(price).sum()
}
