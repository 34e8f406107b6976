//! The benchmarks: the real programs against the fake server. `bench NAME…` runs some, and `bench` all.

#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod commands;
mod fanout;
mod huge;
mod indexing;
mod load;
mod probe;
mod shipping;
mod stored;
mod teams;

use std::process::ExitCode;

/// Prints its figures, and tells whether they meet its target.
type Benchmark = fn() -> bool;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("commands", commands::run),
    ("stored", stored::run),
    ("idle", load::idle),
    ("crowd", load::crowd),
    ("succession", load::succession),
    ("marathon", load::marathon),
    ("many-files", huge::many_files),
    ("gigabyte", huge::gigabyte),
    ("fanout", fanout::run),
    ("teams", teams::run),
    ("indexing", indexing::run),
    ("shipping", shipping::run),
];

fn main() -> ExitCode {
    let (wanted, names): (Vec<_>, Vec<_>) =
        (std::env::args().skip(1).collect(), BENCHMARKS.iter().map(|(name, _)| *name).collect());
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no benchmark `{unknown}`; choose from {}", names.join(", "));
        return ExitCode::from(2);
    }
    let mut code = ExitCode::SUCCESS;
    for (name, run) in
        BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
    {
        println!("\n## {name}");
        if !run() {
            println!("{name} misses its target");
            code = ExitCode::FAILURE;
        }
    }
    code
}
