//! The samples are from real runs, without their stack traces.

use super::*;

macro_rules! sample {
    ($name:literal) => {
        include_str!(concat!("samples/", $name, ".txt"))
    };
}

/// `totals` are passed, failed and skipped.
#[track_caller]
fn check(output: &str, totals: [u64; 3], failed: &[&str]) -> Tally {
    let tally = Tally::parse(output);
    assert_eq!(tally.totals.map(|totals| [totals.passed, totals.failed, totals.skipped]), Some(totals));
    assert_eq!(Vec::from_iter(&tally.failed), failed);
    tally
}

#[track_caller]
fn assert_others(tally: &Tally, passed: &[&str], skipped: &[&str]) {
    assert_eq!(Vec::from_iter(&tally.passed), passed);
    assert_eq!(Vec::from_iter(&tally.skipped), skipped);
}

#[test]
fn python_s_runners_are_read() {
    let tally = check(sample!("unittest"), [2, 2, 1], &["test_a.T.test_bad", "test_a.T.test_err"]);
    assert_others(&tally, &["test_a.T.test_doc", "test_a.T.test_good"], &["test_a.T.test_skip"]);
    check(
        "FAIL: test_x (m.T) (i=1)\nRan 1 test in 0.0s\n\nFAILED (failures=1)",
        [0, 1, 0],
        &["m.T.test_x (i=1)"],
    );

    let failed = ["test_a.py::T::test_bad", "test_a.py::T::test_err"];
    check(sample!("pytest"), [2, 2, 1], &failed);
    let tally = check(sample!("pytest-verbose"), [2, 2, 1], &failed);
    assert_others(
        &tally,
        &["test_a.py::T::test_doc", "test_a.py::T::test_good"],
        &["test_a.py::T::test_skip"],
    );
    check("ERROR test_b.py\n1 error in 0.14s", [0, 1, 0], &["test_b.py"]);
    check("[gw0] [ 20%] FAILED a.py::t \n== 1 failed in 61.44s (0:01:01) ==", [0, 1, 0], &["a.py::t"]);
}

#[test]
fn rust_s_runners_are_read() {
    let tally = check(sample!("cargo"), [4, 1, 1], &["s::bad"]);
    assert_others(&tally, &["it::good", "s::good", "s::p", "src/lib.rs - f"], &["s::skip"]);
    check(sample!("cargo-quiet"), [2, 1, 1], &["bad"]);
    assert_others(
        &check(sample!("nextest"), [3, 1, 1], &["s::bad"]),
        &["s::good", "s::it::good", "s::p"],
        &[],
    );
}

#[test]
fn go_s_tests_are_named_with_their_package() {
    let failed = ["m/a::TestBad", "m/a::TestBad/sub"];
    assert_others(&check(sample!("go"), [1, 2, 0], &failed), &["m/c"], &[]);
    let tally = check(sample!("go-verbose"), [2, 2, 1], &failed);
    assert_others(&tally, &["m/a::TestGood", "m/c::TestGood"], &["m/a::TestSkip"]);
    assert!(!check("FAIL\tm/c [setup failed]\nFAIL", [0, 1, 0], &[]).names_every_failure());
}

#[test]
fn javascript_s_runners_are_read() {
    let failed = ["t/a.test.js > sum > bad", "t/b.test.js"];
    check(sample!("jest"), [2, 2, 1], &failed);
    assert_others(&check(sample!("jest-verbose"), [2, 1, 1], &failed[..1]), &["good", "top"], &["skip"]);
    assert_others(&check(sample!("vitest"), [2, 2, 1], &failed), &["good", "top"], &["skip"]);
    assert_others(&check(sample!("mocha"), [2, 1, 1], &["sum > bad"]), &["good", "top"], &[]);
    for node in [sample!("node-tap"), sample!("node-spec")] {
        assert_others(&check(node, [2, 1, 1], &["bad", "sum"]), &["good", "top"], &["skip"]);
    }
    // The file that did not load is counted, and not named.
    assert!(!check(sample!("bun"), [2, 2, 1], &failed[..1]).names_every_failure());
    check("1..3\nok 1 adds\nnot ok 2 divides\nnot ok 3 later # TODO", [1, 1, 1], &["divides"]);
}

#[test]
fn the_jvm_s_runners_are_read() {
    check(sample!("maven"), [1, 2, 1], &["p.ATest.bad", "p.ATest.err"]);
    check(sample!("gradle"), [1, 2, 1], &["ATest > bad", "ATest > err"]);
    check("> Task :a:test NO-SOURCE\n> Task :b:testClasses\n> Task :b:test", [1, 0, 0], &[]);
}

#[test]
fn the_runners_in_one_output_add_up() {
    let output = [sample!("cargo"), sample!("mocha"), sample!("pytest")].concat();
    check(&output, [8, 4, 3], &["s::bad", "sum > bad", "test_a.py::T::test_bad", "test_a.py::T::test_err"]);
}

#[test]
fn each_runner_s_way_to_say_that_nothing_ran_is_known() {
    for output in [
        "Ran 0 tests in 0.000s\n\nOK",
        "Ran 0 tests in 0.000s\n\nNO TESTS RAN",
        "Ran 2 tests in 0.000s\n\nOK (skipped=2)",
        "5 deselected in 0.01s",
        "===== no tests ran in 0.01s =====",
        "test result: ok. 0 passed; 0 failed; 1 ignored; 0 measured; 3 filtered out; finished in 0.00s",
        "     Summary [   0.000s] 0 tests run: 0 passed, 5 skipped\nerror: no tests to run",
        "ok  \tm/a\t0.003s [no tests to run]\n?   \tm/b\t[no test files]",
        "No tests found, exiting with code 0",
        "\x1b[31mNo test files found, exiting with code 1",
        "  0 passing (1ms)",
        "1..0",
        "bun test v1.5.0 (9749a871a)\nThe following filters did not match any test files:",
        "[INFO] Tests are skipped.",
        "> Task :test NO-SOURCE",
    ] {
        assert_eq!(Tally::parse(output).executed(), Some(0), "{output}");
    }
}

#[test]
fn other_output_is_unknown() {
    for output in ["", "two", "OK", "ok then", "FAIL here", "0 errors in 1s", "# fail fast", "é ✓", " 3 fail"]
    {
        assert_eq!(Tally::parse(output), Tally::default(), "{output}");
    }
}

#[test]
fn no_cut_of_a_sample_panics_or_counts_more_than_the_whole() {
    for sample in [sample!("vitest"), sample!("node-spec"), sample!("jest-verbose"), sample!("nextest")] {
        for line in sample.lines() {
            for (cut, _) in line.char_indices() {
                assert!(Tally::parse(&line[..cut]).executed() <= Some(4), "{line}");
            }
        }
    }
}

#[test]
fn no_more_failures_are_named_than_a_log_has_lines_when_fuzzed() {
    let samples = [
        sample!("cargo"),
        sample!("nextest"),
        sample!("go-verbose"),
        sample!("jest-verbose"),
        sample!("vitest"),
        sample!("mocha"),
        sample!("node-tap"),
        sample!("pytest"),
        sample!("unittest"),
    ];
    crate::fuzz::run(|fuzz| {
        let log = fuzz.text(&samples);
        let tally = Tally::parse(&log);
        _ = (tally.executed(), tally.names_every_failure());
        assert!(tally.failed.len() <= log.lines().count());
    });
}
