//! The real `yuctl` and `yud` against the fake server. These tests prove the wiring; edge cases
//! belong to the unit tests of each part.

#![allow(clippy::unwrap_used, reason = "helpers are test code too")]

mod acp;
mod agents;
mod any_order;
mod api;
mod approvals;
mod bad_input;
mod beyond;
mod chat;
mod code;
mod commands;
mod crashes;
mod daemon;
mod diagnostics;
mod disk;
mod doctor;
mod gate;
mod gate_before;
mod gate_cheats;
mod grpc;
mod knowledge;
mod limits;
mod mcp;
mod mcp_serve;
mod memory;
mod money;
mod overview;
mod pictures;
mod profile;
mod recovery;
mod sandbox;
mod service;
mod session_commands;
mod sessions;
mod ship;
mod standing_teams;
mod subagents;
mod team_run;
mod terminal;
mod thrift;
mod tools;
mod top;
mod trace;
mod undo;
mod upgrade;
mod web;
mod webhooks;

use yu_tests::fake::{Request, Turn};
use yu_tests::scene::{Launch, Output, Scene};

/// A project whose check passes once `a.txt` says "two".
const CHECKED: &[(&str, &str)] = &[
    ("a.txt", "one\n"),
    ("Makefile", "test:\n\t@grep -q two a.txt || { echo wanted-$$((1+1)); exit 1; }\n"),
];

/// A project with no check.
const PLAIN: &[(&str, &str)] = &[("a.txt", "one\n")];

/// Runs one task to its end under `--json`.
fn play(scene: &Scene, turns: impl IntoIterator<Item = Turn>) -> (Output, Vec<Request>) {
    play_with(scene, &[], turns)
}

fn play_with(scene: &Scene, flags: &[&str], turns: impl IntoIterator<Item = Turn>) -> (Output, Vec<Request>) {
    let script = scene.script(turns);
    (scene.run(&script).args(flags).finish(), script.requests())
}

/// Asserts the exit code, and the outcome and reason of the result.
#[track_caller]
fn assert_ends(output: &Output, code: i32, outcome: &str, reason: &str) {
    let result = output.exits(code).last();
    assert_eq!(
        [&result["type"], &result["outcome"], &result["reason"]],
        ["result", outcome, reason],
        "{output}"
    );
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in:\n{text}");
}

fn run_id(output: &Output) -> String {
    output.last()["run"].as_str().unwrap().to_owned()
}
