//! Times the everyday commands against 10,000 stored runs, and fails if one is too slow.

use std::time::Duration;

use rusqlite::Connection;
use yu_tests::fake::Turn;
use yu_tests::scene::{Launch, Scene};

use crate::probe::{command_time, sample};

const RUNS: u32 = 10_000;
const STEPS: u32 = 12;
const PROJECTS: u32 = 20;
const YEAR_MS: u64 = 365 * 24 * 60 * 60 * 1000;
const LIMIT: Duration = Duration::from_millis(50);

/// All that holds rows of a run, parents first.
const TABLES: [&str; 8] = ["sessions", "runs", "orders", "events", "messages", "remarks", "changes", "bill"];

const COMMANDS: [&str; 7] =
    ["daemon start", "ps", "ps --all", "session list", "session list --all", "stats", "pools"];

pub fn run() -> bool {
    let source: String =
        (0..40).map(|line| format!("let value_{line} = compute(input, {line});\n")).collect();
    let scene = Scene::repository(&[("main.rs", &source), ("Makefile", "test:\n\t@true\n")]);
    store_one_run(&scene, &source);
    multiply(&Connection::open(scene.paths().database()).unwrap()).unwrap();
    let megabytes = scene.paths().database().metadata().unwrap().len() / 1_000_000;
    let requests = &scene.yuctl(&["stats", "--json"]).finish().last()["requests"];
    println!("{RUNS} runs, {requests} requests, {megabytes} MB\n{:20}{:>10}{:>10}", "", "median", "slowest");

    let medians = COMMANDS.map(|command| {
        let (median, slowest) = sample(|| time(&scene, command));
        println!("{command:20}{median:>10.1?}{slowest:>10.1?}");
        median
    });
    medians.iter().all(|median| *median < LIMIT)
}

fn store_one_run(scene: &Scene, source: &str) {
    let step = |step| match step % 3 {
        0 => Turn::read("main.rs"),
        1 => Turn::write(&format!("part{step}.rs"), source),
        _ => Turn::bash(&format!("grep -n compute part{}.rs", step - 1)),
    };
    scene.run(&scene.script((0..STEPS - 1).map(step))).finish().exits(0);
    scene.yuctl(&["daemon", "stop"]).finish().exits(0);
}

/// Copies the stored run, spread over a year and over projects, models and agent types.
fn multiply(database: &Connection) -> rusqlite::Result<()> {
    database.execute_batch(&format!(
        "PRAGMA journal_mode = OFF; PRAGMA cache_size = -200000; BEGIN;
         CREATE TEMP TABLE copies AS
             WITH RECURSIVE copy (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n + 1 < {RUNS}) SELECT n FROM copy;"
    ))?;
    for table in TABLES {
        let mut names = database.prepare("SELECT name FROM pragma_table_info(?) WHERE name != 'number'")?;
        let columns = names.query_map([table], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
        let values: Vec<_> = columns.iter().map(|column| varied(column)).collect();
        let (columns, values) = (columns.join(", "), values.join(", "));
        database.execute(
            &format!("INSERT INTO {table} ({columns}) SELECT {values} FROM copies CROSS JOIN {table}"),
            [],
        )?;
    }
    database.execute_batch(
        "DELETE FROM bill_days;
         INSERT INTO bill_days SELECT date(time_ms / 1000, 'unixepoch'), project, model, agent,
             count(*), sum(hit), sum(miss), sum(output), sum(usd), sum(saved_usd) FROM bill GROUP BY 1, 2, 3, 4;
         COMMIT; PRAGMA journal_mode = WAL;",
    )
}

/// A column's value in copy number `n`.
fn varied(column: &str) -> String {
    match column {
        "id" | "run" | "session" => format!("printf('%08x', n * 2654435761 % 4294967296) || {column}"),
        "workspace" | "project" => format!("{column} || iif(n % {PROJECTS}, n % {PROJECTS}, '')"),
        "model" => "iif(n % 7, model, 'deepseek-v4-pro')".into(),
        "agent" => "iif(n % 3, agent, 'review')".into(),
        _ if column.ends_with("_ms") => format!("{column} - ({RUNS} - n) * {}", YEAR_MS / u64::from(RUNS)),
        _ => column.into(),
    }
}

fn time(scene: &Scene, command: &str) -> Duration {
    if command == "daemon start" {
        scene.yuctl(&["daemon", "stop"]).finish().exits(0);
    }
    command_time(scene, command)
}
