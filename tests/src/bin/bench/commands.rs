//! Each command that reads or undoes what is stored, at a usual size and at ten times it.

use std::time::Duration;

use yu_proto::v1::ListRunsRequest;
use yu_proto::v1::run_service_client::RunServiceClient;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene, Terminal};

use crate::probe::{command_time, grow, sample, timed};

const COMMANDS: [&str; 18] = [
    "--version",
    "daemon status",
    "config",
    "route fix-it",
    "agents",
    "tail RUN",
    "trace RUN",
    "diff RUN",
    "undo RUN",
    "session show SESSION",
    "session export SESSION",
    "session search bug",
    "memory facts",
    "memory search value",
    "knowledge search value",
    "team status crew",
    "team task crew list",
    "mcp list",
];

pub fn run() -> bool {
    let [usual, tenfold] = [1, 10].map(measure);
    println!("{:30}{:>10}{:>10}", "median", "usual", "ten times");
    let names = COMMANDS.iter().chain(&["run, with one reply", "chat, to its prompt", "gRPC ListRuns"]);
    for (name, (usual, tenfold)) in names.zip(usual.iter().zip(&tenfold)) {
        println!("{name:30}{usual:>10.1?}{tenfold:>10.1?}");
    }
    usual.iter().zip(&tenfold).all(|(usual, tenfold)| *tenfold < *usual * 12)
}

/// At size 1 there are 1,000 files, 20 facts, 20 tasks on a board, and a run of 40 steps that changed 20 files.
fn measure(size: usize) -> Vec<Duration> {
    let scene = Scene::repository(&[("Makefile", "test:\n\t@true\n")]);
    grow(&scene, 1000 * size);
    command_time(&scene, "team create crew lead:plan coder:coding");
    let mut turns = Vec::new();
    for number in 0..20 * size {
        command_time(&scene, &format!("memory fact-set key{number} value{number}"));
        command_time(&scene, &format!("team task crew create task{number}"));
        let path = format!("pkg{}/mod{}.txt", number / 100, number % 100);
        turns.extend([Turn::read(&path), Turn::write(&path, &format!("changed {number}\n").repeat(20))]);
    }
    let result = scene.run(&scene.script(turns)).args(["--max-turns", "999"]).finish().exits(0).last();
    let [run, session] = ["run", "session"].map(|id| result[id].as_str().unwrap());

    let commands = COMMANDS.map(|command| command.replace("RUN", run).replace("SESSION", session));
    let mut medians = Vec::from(commands.map(|command| sample(|| command_time(&scene, &command)).0));
    medians.push(sample(|| timed(|| _ = scene.run(&scene.script([])).finish().exits(0)).1).0);
    let open_chat = || {
        let chat = Terminal::start(scene.yuctl(&["chat"]));
        chat.shows("/help lists");
        chat
    };
    medians.push(sample(|| timed(open_chat).1).0);

    let (runtime, channel) = scene.connect();
    let mut runs = RunServiceClient::new(channel);
    let request = ListRunsRequest { ended: 50, ..Default::default() };
    medians.push(sample(|| timed(|| runtime.block_on(runs.list_runs(request.clone())).unwrap()).1).0);
    medians
}
