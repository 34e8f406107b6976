//! The logs are what the real programs printed.

use super::*;

fn condensed(log: &str) -> String {
    let condensed = sift(log.as_bytes(), Path::new("/project")).unwrap();
    let lines: Vec<_> = condensed.lines.iter().map(|(_, line)| line.as_str()).collect();
    format!("{}\n[{}]", lines.join("\n"), condensed.left_out())
}

fn logs() -> impl Iterator<Item = (&'static str, &'static str)> {
    macro_rules! logs {
        ($folder:literal: $($name:literal),*) => { [$(($name, include_str!(concat!($folder, "/", $name, ".txt")))),*] };
    }
    let own = logs!("logs": "unittest", "pytest", "pip", "npm", "tsc-build", "tsc-pretty");
    let tallied = logs!("../../verify/tally/samples": "cargo", "nextest", "go-verbose", "jest-verbose", "vitest", "mocha", "node-spec", "node-tap");
    own.into_iter().chain(tallied)
}

#[test]
fn real_logs_keep_every_failure_with_its_message_and_place_and_the_totals() {
    let all: Vec<_> = logs().map(|(name, log)| format!("#### {name}\n{}", condensed(log))).collect();
    insta::assert_snapshot!(all.join("\n\n"));
}

#[test]
fn output_of_no_known_program_is_left_alone() {
    let look_alikes = "step 1 ... ok\n✓ uploaded\nok 1 - fine\ntest a ... ok\n".repeat(100);
    assert!(condense(look_alikes.as_bytes(), Path::new("/project")).is_none());
}

#[test]
fn lines_of_a_message_that_look_like_the_names_of_tests_stay() {
    let log = "AssertionError: left over:\nann (admin)\nbob (guest)\n-----\nRan 1 test in 0.001s";
    assert!(condensed(log).starts_with(log));
}

#[test]
fn ticks_in_the_message_of_a_failure_stay() {
    let failure = "FAIL a.test.js\n  ● reports\n      ✓ built\n    - ✓ uploaded";
    assert_eq!(
        condensed(&format!("{failure}\nPASS b.test.js\n  ✓ adds\nTest Suites: 1 failed")),
        format!("{failure}\nTest Suites: 1 failed\n[2 passing lines]")
    );
}

#[test]
fn a_log_that_a_failing_test_quotes_stays() {
    let failure = "failures:\n---- a stdout ----\ntest inner ... ok\ntest result: FAILED.";
    assert_eq!(condensed(&format!("{failure}\ntest b ... ok")), format!("{failure}\n[1 passing lines]"));
}

#[test]
fn a_line_that_repeats_is_counted() {
    let log = format!("running 1 test\n{}test result: FAILED.", "retrying\n".repeat(500));
    assert_eq!(
        condensed(&log),
        "retrying\n[that line 499 more times]\ntest result: FAILED.\n[500 progress or repeated lines]"
    );
}

#[test]
fn a_file_or_a_selection_that_the_model_asked_for_is_not_condensed() {
    let scripts = [
        "make test",
        "cd a && cargo test 2>&1 | tail -50",
        "cat test.log 2>&1",
        "cd a; git show",
        "pytest -v | grep PASSED",
    ];
    assert_eq!(scripts.map(may_condense), [true, true, false, false, false]);
}

#[test]
fn logs_only_ever_lose_lines_and_never_an_unknown_one_when_fuzzed() {
    const UNKNOWN: &str = "the widget broke at w.c:7";
    crate::fuzz::run(|fuzz| {
        let log = fuzz.bytes(&Vec::from_iter(logs().map(|(_, log)| log)));
        let mut lines = Vec::from_iter(log.lines());
        lines.insert(log.len() % (lines.len() + 1), UNKNOWN.as_bytes());
        let Some(Condensed { lines: kept, .. }) = sift(&lines.join(&b'\n'), Path::new("/nowhere")) else {
            return;
        };
        assert!(kept.is_sorted_by(|a, b| a.0 < b.0) && kept.iter().any(|(_, line)| line == UNKNOWN));
        for (number, line) in kept.iter().filter(|(_, line)| !line.starts_with("[that line ")) {
            assert_eq!(line.trim_end(), readable(lines[number - 1]).trim_end());
        }
    });
}
