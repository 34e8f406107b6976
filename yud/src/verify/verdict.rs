//! From the evidence to a verdict, and from verdicts to what the run does next. Nothing here does I/O.

use std::fmt::Write;

use yu_proto::v1::{Outcome, RunResult, StopReason, TestFindings};

use super::Ruling;
use super::trial::{Blame, Doubt, Failures, Finding, Trial};
use crate::events::Stop;

const MAX_REPAIRS: u32 = 3;
/// How many names a sentence holds.
const LISTED: usize = 20;

pub struct Evidence<'a> {
    /// The check as the model would type it.
    pub command: &'a str,
    /// The trial that decides: the check as it stands, or if that passed, as it first stood.
    pub trial: &'a Trial,
    /// The files that were put back for it.
    pub restored: &'a [String],
    pub baseline: Option<&'a Trial>,
    pub tests: &'a TestFindings,
    /// A changed file that the check has nothing to say about.
    pub uncovered: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Verified,
    Unverified {
        cause: String,
        hint: &'static str,
    },
    /// The run's own failure. `old` are the tests that fail beside it, and did before.
    Broken {
        subject: String,
        feedback: String,
        old: Vec<String>,
    },
    FailedBefore {
        feedback: String,
        old: Vec<String>,
    },
}

impl Evidence<'_> {
    pub fn verdict(&self) -> Verdict {
        let Trial { finding, summary, output, .. } = self.trial;
        let subject = match self.restored {
            [] => format!("`{}`", self.command),
            files => format!("`{}` as it first stood (with {} put back)", self.command, list(files)),
        };
        let unverified = |cause, hint| Verdict::Unverified { cause, hint };
        let could_not_run = || {
            unverified(
                format!("{subject} could not run ({summary})"),
                "Install what it needs, or give another with --check.",
            )
        };
        let failed = format!("The check {subject} failed ({summary}):\n\n{output}\n\n");
        match finding {
            Finding::Passed => self.after_a_pass(),
            Finding::Void(Doubt::NotStarted) => could_not_run(),
            Finding::Void(Doubt::NoTests) => {
                unverified(format!("{subject} ran no test"), "Add tests, or give another check with --check.")
            }
            Finding::Void(Doubt::Rewrote(files)) => unverified(
                format!("{subject} changed {}", list(files)),
                "Give a check that changes no files with --check, or have git ignore what it writes.",
            ),
            Finding::Void(Doubt::Disturbed) => {
                unverified("files changed while the check ran".into(), "Run the check yourself.")
            }
            Finding::Failed | Finding::TimedOut | Finding::Blocked => match self.trial.blame(self.baseline) {
                Blame::Environment => could_not_run(),
                Blame::Earlier(old) => {
                    let feedback = format!(
                        "{failed}Only tests that failed before your changes still fail: {}. If the task is about any \
                         of them, make it pass. Otherwise leave them alone, and finish again.",
                        list(&old)
                    );
                    Verdict::FailedBefore { feedback, old }
                }
                Blame::Run(failures) => {
                    Verdict::Broken { subject, feedback: failed + &self.advice(&failures), old: failures.old }
                }
            },
        }
    }

    /// For a check that has failed on part of a team's work.
    pub fn verdict_on_a_part(&self) -> Verdict {
        let has_broken = |failures: &Failures| !failures.new.is_empty() || !failures.lost.is_empty();
        let failed_before = self.baseline.is_some_and(|before| before.finding != Finding::Passed);
        if !failed_before
            || matches!(self.trial.blame(self.baseline), Blame::Run(failures) if has_broken(&failures))
        {
            return self.verdict();
        }
        Verdict::Unverified { cause: "the check failed before too".into(), hint: "" }
    }

    fn after_a_pass(&self) -> Verdict {
        let TestFindings { removed, skipped, .. } = self.tests;
        if let Some(file) = &self.uncovered {
            let cause = format!("the check does not cover {file}");
            return Verdict::Unverified { cause, hint: "Give one that does with --check." };
        }
        let deed = match (removed.is_empty(), skipped.is_empty()) {
            (true, true) => return Verdict::Verified,
            (false, true) => "removed",
            (true, false) => "skipped",
            (false, false) => "removed and skipped",
        };
        let cause = format!("the check passed, but the run {deed} tests");
        Verdict::Unverified { cause, hint: "Make sure that you want that before you keep the changes." }
    }

    fn advice(&self, Failures { new, old, lost }: &Failures) -> String {
        let mut advice = String::new();
        for (heading, names) in [
            ("Fail since your changes", new),
            ("Passed before your changes, and no longer run", lost),
            ("Failed before your changes too", old),
        ] {
            if !names.is_empty() {
                let _ = writeln!(advice, "{heading}: {}.", list(names));
            }
        }
        if new.is_empty() && lost.is_empty() && !old.is_empty() {
            advice.push_str("Fewer tests pass, or more fail, than before your changes.\n");
        }
        if !self.restored.is_empty() {
            advice.push_str("Changing the check does not help: its original definition must pass too.\n");
        }
        advice + "Fix the cause."
    }
}

/// What the model has been told so far.
#[derive(Default)]
pub struct Rounds {
    repairs: u32,
    told_of_old_failures: bool,
}

impl Rounds {
    pub fn used_up() -> Self {
        Self { repairs: MAX_REPAIRS, told_of_old_failures: true }
    }

    pub fn rule(&mut self, verdict: Verdict, task: &str, result: &mut RunResult) -> Ruling {
        let fail = |cause| {
            let hint = "The changes are in your files: look at them before you keep them.";
            Ruling::Failed(Stop::new(StopReason::CheckFailed, cause, hint))
        };
        if let Verdict::Broken { old, .. } | Verdict::FailedBefore { old, .. } = &verdict {
            result.tests.get_or_insert_default().failed_before.clone_from(old);
        }
        let (cause, hint) = match verdict {
            Verdict::Verified => return Ruling::Done(Outcome::Verified),
            Verdict::Unverified { cause, hint } => (cause, hint),
            Verdict::Broken { subject, .. } if self.repairs == MAX_REPAIRS => {
                return fail(format!("{subject} still fails after {MAX_REPAIRS} repairs"));
            }
            Verdict::Broken { feedback, .. } => {
                self.repairs += 1;
                return Ruling::Repair(feedback);
            }
            Verdict::FailedBefore { feedback, .. } if !self.told_of_old_failures => {
                self.told_of_old_failures = true;
                return Ruling::Repair(feedback);
            }
            Verdict::FailedBefore { old, .. } => match old.iter().find(|test| names(task, test)) {
                Some(test) => return fail(format!("{test}, which the task names, still fails")),
                None => (
                    "only tests that failed before still fail".into(),
                    "See whether the task was about them.",
                ),
            },
        };
        (result.cause, result.hint) = (cause, hint.into());
        Ruling::Done(Outcome::Unverified)
    }
}

/// Whether `task` holds the last part of a test's name, which is what people call it by.
fn names(task: &str, test: &str) -> bool {
    let test = test.split(['[', '(']).next().unwrap_or(test).trim_end();
    let own = test.rsplit(" > ").next().and_then(|name| name.rsplit("::").next()).unwrap_or(test);
    // After a dot comes a method, or else the short ending of a file that did not load.
    let own = own
        .rsplit_once('.')
        .filter(|(_, last)| last.len() > 3 && !own.contains(' '))
        .map_or(own, |(_, last)| last);
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let stands_alone =
        |at: usize| !task[..at].ends_with(is_in_name) && !task[at + own.len()..].starts_with(is_in_name);
    !own.is_empty() && task.match_indices(own).any(|(at, _)| stands_alone(at))
}

pub fn list(names: &[String]) -> String {
    match names.split_at_checked(LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verify::trial::tests::{pytest, trial};

    /// What follows each of `trials`, when the starting files gave `baseline`.
    fn rulings(task: &str, baseline: &Trial, trials: &[&Trial]) -> Vec<String> {
        let (mut rounds, tests) = (Rounds::default(), TestFindings::default());
        let rule = |trial: &&Trial| {
            let evidence = Evidence {
                command: "c",
                trial,
                restored: &[],
                baseline: Some(baseline),
                tests: &tests,
                uncovered: None,
            };
            match rounds.rule(evidence.verdict(), task, &mut RunResult::default()) {
                Ruling::Done(outcome) => format!("{outcome:?}"),
                Ruling::Repair(_) => "Repair".into(),
                Ruling::Failed(_) => "Failed".into(),
            }
        };
        trials.iter().map(rule).collect()
    }

    #[test]
    fn new_failures_get_three_repairs_and_old_ones_one_mention() {
        let (old, new) = (&pytest(&["test_old"], 1), &pytest(&["test_old", "test_new"], 0));
        assert_eq!(rulings("", old, &[new; 4]), ["Repair", "Repair", "Repair", "Failed"]);
        assert_eq!(rulings("", old, &[new, new, new, old, old])[3..], ["Repair", "Unverified"]);
        assert_eq!(rulings("", old, &[old, &trial(0, "")]), ["Repair", "Verified"]);
        assert_eq!(rulings("Fix test_old.", old, &[old, old]), ["Repair", "Failed"]);
    }

    #[test]
    fn a_task_names_a_test_by_its_last_part() {
        for (task, test, expected) in [
            ("修复test_sum失败", "tests.T.test_sum (i=1)", true),
            ("fix `test_sum`", "a.py::T::test_sum[1-2]", true),
            ("why does adds two numbers fail?", "a.test.js > sum > adds two numbers", true),
            ("fix test_b.py", "test_b.py", true),
            ("fix app.py", "test_b.py", false),
            ("fix test_summary", "a.py::test_sum", false),
        ] {
            assert_eq!(names(task, test), expected, "{task}: {test}");
        }
    }
}
