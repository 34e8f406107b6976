//! What one execution of the check proves, and whose fault it is if it fails.

use std::collections::BTreeSet;

use super::tally::Tally;
use crate::exec::Exit;
use crate::shell::Ending;

/// The shell's exit codes for a program that is missing or cannot be executed.
const COULD_NOT_RUN: [i32; 2] = [126, 127];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    Passed,
    Failed,
    TimedOut,
    /// It lacks a program, a module or the network, which may be the run's doing.
    Blocked,
    /// It proves nothing, for this reason, and the model cannot help that.
    Void(Doubt),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Doubt {
    NotStarted,
    NoTests,
    Rewrote(Vec<String>),
    /// Someone else changed files while it ran.
    Disturbed,
}

#[derive(Debug, Clone)]
pub struct Trial {
    pub finding: Finding,
    pub tally: Tally,
    /// A few words for a person.
    pub summary: String,
    /// The digest of its output.
    pub output: String,
}

impl Trial {
    pub fn new(ending: Ending, tally: Tally, output: String) -> Self {
        let failures = tally.totals.map_or(0, |totals| totals.failed);
        let ran_none = tally.executed() == Some(0);
        let is_missing = matches!(ending, Ending::Exited(Exit::Code(code)) if COULD_NOT_RUN.contains(&code));
        let (finding, remark) = match (ending, &tally.obstacle) {
            (Ending::TimedOut(_), _) => (Finding::TimedOut, None),
            _ if failures > 0 && ending.is_success() => {
                (Finding::Failed, Some(format!("but {failures} failed")))
            }
            _ if failures > 0 => (Finding::Failed, None),
            _ if ran_none && (ending.is_success() || tally.found_no_test) => {
                (Finding::Void(Doubt::NoTests), Some("no test ran".into()))
            }
            _ if ending.is_success() => (Finding::Passed, None),
            (_, Some(obstacle)) => (Finding::Blocked, Some(obstacle.chars().take(200).collect())),
            _ if is_missing => (Finding::Blocked, None),
            _ => (Finding::Failed, None),
        };
        let summary = remark.map_or_else(|| ending.to_string(), |remark| format!("{ending}, {remark}"));
        Self { finding, tally, summary, output }
    }

    pub fn not_started(error: &impl ToString) -> Self {
        let finding = Finding::Void(Doubt::NotStarted);
        Self { finding, tally: Tally::default(), summary: error.to_string(), output: String::new() }
    }

    /// Takes a pass back, because files changed under it.
    pub fn void(&mut self, doubt: Doubt) {
        self.summary.push_str(", but files changed");
        self.finding = Finding::Void(doubt);
    }

    pub fn lacks_something(&self) -> bool {
        self.finding == Finding::Blocked || (self.finding == Finding::Failed && self.tally.obstacle.is_some())
    }

    /// Whether the same check on the starting files could excuse this one.
    pub fn may_be_excused(&self) -> bool {
        match self.finding {
            Finding::Blocked => true,
            Finding::Failed => self.tally.names_every_failure(),
            Finding::Passed | Finding::TimedOut | Finding::Void(_) => false,
        }
    }

    /// Compares a trial that did not pass with the one on the starting files.
    pub fn blame(&self, baseline: Option<&Self>) -> Blame {
        let Some(baseline) = baseline.filter(|_| self.may_be_excused()) else {
            return Blame::Run(Failures::default());
        };
        if self.finding == Finding::Blocked {
            let was_blocked = baseline.finding == Finding::Blocked;
            return if was_blocked { Blame::Environment } else { Blame::Run(Failures::default()) };
        }
        let (now, before) = (&self.tally, &baseline.tally);
        let list = |names: BTreeSet<String>| Vec::from_iter(names);
        let failures = Failures {
            new: list(&now.failed - &before.failed),
            old: list(&now.failed & &before.failed),
            lost: list(&(&before.passed - &now.passed) - &now.failed),
        };
        // The counts catch what the names cannot: a runner that lists no passes, or two tests of one name.
        let is_no_worse = now
            .totals
            .zip(before.totals)
            .is_some_and(|(now, before)| now.passed >= before.passed && now.failed <= before.failed);
        if failures.new.is_empty() && failures.lost.is_empty() && is_no_worse {
            Blame::Earlier(failures.old)
        } else {
            Blame::Run(failures)
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Blame {
    Run(Failures),
    /// Only these tests fail, and they did before.
    Earlier(Vec<String>),
    /// The check could not run before either.
    Environment,
}

/// All empty where tests cannot be compared by name.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Failures {
    pub new: Vec<String>,
    pub old: Vec<String>,
    /// They passed before, and no longer run.
    pub lost: Vec<String>,
}

#[cfg(test)]
pub mod tests {
    use std::time::Duration;

    use super::*;

    pub fn trial(code: i32, output: &str) -> Trial {
        Trial::new(Ending::Exited(Exit::Code(code)), Tally::parse(output), output.into())
    }

    /// A run of pytest in which the tests named in `failed` fail, and `passed` others pass.
    pub fn pytest(failed: &[&str], passed: u64) -> Trial {
        let names: String = failed.iter().map(|name| format!("FAILED a.py::{name} - no\n")).collect();
        trial(1, &format!("{names}{} failed, {passed} passed in 0.1s", failed.len()))
    }

    #[test]
    fn the_exit_code_and_the_output_decide_together() {
        let no_rust_test = "test result: ok. 0 passed; 0 failed; 0 ignored";
        for (code, output, expected) in [
            (0, "", Finding::Passed),
            (0, "No module named x\n3 passed in 1s", Finding::Passed),
            (0, &format!("{no_rust_test}\n1 passed in 1s"), Finding::Passed),
            (0, "1 failed, 2 passed in 1s", Finding::Failed),
            (1, "", Finding::Failed),
            (1, no_rust_test, Finding::Failed),
            (1, "No module named x\n1 failed in 1s", Finding::Failed),
            (0, no_rust_test, Finding::Void(Doubt::NoTests)),
            (0, "make: 'test' is up to date.", Finding::Void(Doubt::NoTests)),
            (0, "make: Nothing to be done for 'test'.", Finding::Void(Doubt::NoTests)),
            (0, "make: 'app' is up to date.\nmake[1]: Nothing to be done for 'test'.", Finding::Passed),
            (0, "2 skipped in 1s", Finding::Void(Doubt::NoTests)),
            (5, "no tests ran in 0.1s", Finding::Void(Doubt::NoTests)),
            (127, "", Finding::Blocked),
            (2, "make: *** [Makefile:2: test] Error 127", Finding::Blocked),
            (1, "/usr/bin/python3: No module named pytest", Finding::Blocked),
            (101, "[6] Could not resolve hostname", Finding::Blocked),
        ] {
            assert_eq!(trial(code, output).finding, expected, "exit {code}: {output}");
        }
        let timed_out =
            Trial::new(Ending::TimedOut(Duration::ZERO), Tally::parse("1 passed in 1s"), String::new());
        assert_eq!(timed_out.finding, Finding::TimedOut);
    }

    #[test]
    fn only_what_was_as_bad_before_is_excused() {
        let names = |names: &[&str]| names.iter().map(|name| format!("a.py::{name}")).collect::<Vec<_>>();
        let run =
            |new, old, lost| Blame::Run(Failures { new: names(new), old: names(old), lost: names(lost) });
        let listing =
            |passed| trial(1, &format!("PASSED a.py::{passed}\nFAILED a.py::x\n1 failed, 1 passed in 1s"));
        let unnamed = trial(1, "FAILED a.py::x\n2 failed in 1s");
        for (before, now, expected) in [
            (pytest(&["x", "y"], 1), pytest(&["x"], 2), Blame::Earlier(names(&["x"]))),
            (pytest(&["x"], 2), pytest(&["x", "y"], 1), run(&["y"], &["x"], &[])),
            (trial(0, ""), pytest(&["x"], 1), run(&["x"], &[], &[])),
            (pytest(&["x"], 2), pytest(&["x"], 1), run(&[], &["x"], &[])),
            (listing("p"), listing("q"), run(&[], &["x"], &["p"])),
            (unnamed.clone(), unnamed, run(&[], &[], &[])),
            (trial(1, ""), trial(1, ""), run(&[], &[], &[])),
            (trial(127, ""), trial(127, ""), Blame::Environment),
            (trial(1, ""), trial(127, ""), run(&[], &[], &[])),
        ] {
            assert_eq!(now.blame(Some(&before)), expected, "{before:?} then {now:?}");
        }
    }
}
