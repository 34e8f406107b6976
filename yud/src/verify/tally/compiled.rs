//! The runners of Rust, Go and the JVM, and make. Each reader returns `Some` for a line that was its own.

use super::{Status, Tally, before, counted};

#[derive(Default)]
pub struct Cargo {
    /// The binary that is running, as a prefix: two may have tests of the same name.
    scope: String,
}

impl Cargo {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(summary) = line.strip_prefix("test result: ") {
            tally.count_all(summary.split_once(". ")?.1);
        } else if let Some(binary) = line.strip_prefix("     Running ") {
            self.scope = format!("{}::", binary.rsplit_once('/')?.1.rsplit_once('-')?.0);
        } else if line.starts_with("   Doc-tests ") {
            self.scope.clear();
        } else {
            let quiet = line.strip_suffix(" --- FAILED").map(|test| (test, "FAILED"));
            let (test, result) = quiet.or_else(|| line.strip_prefix("test ")?.split_once(" ... "))?;
            let status = match before(result, ",") {
                "ok" => Status::Passed,
                "FAILED" => Status::Failed,
                "ignored" => Status::Skipped,
                _ => return None,
            };
            // The line of a documentation test moves with any edit above it.
            let name = before(before(test, " - should panic"), " (line ");
            tally.name(status, format!("{}{name}", self.scope));
        }
        Some(())
    }
}

pub fn nextest(line: &str, tally: &mut Tally) -> Option<()> {
    if line == "error: no tests to run" {
        tally.note_no_test();
        return Some(());
    }
    let (word, rest) = line.strip_prefix(' ')?.trim_start().split_once(" [")?;
    let (_time, rest) = rest.split_once("] ")?;
    let status = match word {
        "Summary" => return rest.split_once(" run: ").map(|(_, summary)| tally.count_all(summary)),
        "PASS" | "LEAK" => Status::Passed,
        "FAIL" | "TIMEOUT" | "SIGSEGV" | "SIGABRT" => Status::Failed,
        "SKIP" => Status::Skipped,
        _ => return None,
    };
    let test = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    tally.name(status, test.replacen(' ', "::", 1));
    Some(())
}

#[derive(Default)]
pub struct Go {
    /// The tests of a package, whose name comes after them.
    tests: Vec<(Status, String)>,
}

impl Go {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(result) = line.trim_start().strip_prefix("--- ") {
            let (word, test) = result.split_once(": ")?;
            let status = match word {
                "PASS" => Status::Passed,
                "FAIL" => Status::Failed,
                "SKIP" => Status::Skipped,
                _ => return None,
            };
            self.tests.push((status, before(test, " ").into()));
            return Some(());
        }
        let (word, rest) = line.split_once('\t')?;
        let status = match word {
            "ok  " if !rest.ends_with("[no tests to run]") => Some(Status::Passed),
            "ok  " | "?   " => None,
            "FAIL" => Some(Status::Failed),
            _ => return None,
        };
        let package = before(before(rest, "\t"), " [");
        tally.count(Status::Passed, 0);
        // Without -v a package that passes names no test, and neither does one that does not build.
        match status {
            Some(Status::Passed) if self.tests.is_empty() => {
                tally.name(Status::Passed, package);
                tally.count(Status::Passed, 1);
            }
            Some(Status::Failed) if self.tests.iter().all(|(status, _)| *status != Status::Failed) => {
                tally.count(Status::Failed, 1);
            }
            _ => {}
        }
        for (status, test) in self.tests.drain(..) {
            tally.name(status, format!("{package}::{test}"));
            tally.count(status, 1);
        }
        Some(())
    }
}

pub fn surefire(line: &str, tally: &mut Tally) -> Option<()> {
    let line =
        line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_level, rest)| rest);
    if matches!(line, "No tests to run." | "Tests are skipped.") {
        tally.count(Status::Passed, 0);
    } else if line.starts_with("Tests run: ") {
        // Each class has such a line too, with its time.
        if !line.contains("Time elapsed") {
            let number = |label: &str| {
                line.split(", ").find_map(|part| part.strip_prefix(label)?.parse::<u64>().ok()).unwrap_or(0)
            };
            let (failed, skipped) =
                (number("Failures: ").saturating_add(number("Errors: ")), number("Skipped: "));
            tally.count(Status::Passed, number("Tests run: ").saturating_sub(failed).saturating_sub(skipped));
            tally.count(Status::Failed, failed);
            tally.count(Status::Skipped, skipped);
        }
    } else {
        let line = line.strip_suffix("<<< FAILURE!").or_else(|| line.strip_suffix("<<< ERROR!"))?;
        let test = line.split_once("Time elapsed")?.0.trim_end_matches([' ', '-']);
        // Surefire 2 writes `method(Class)`.
        let name = match test.strip_suffix(')').and_then(|test| test.split_once('(')) {
            Some((method, class)) if !method.contains('.') => format!("{class}.{method}"),
            _ => test.into(),
        };
        tally.name(Status::Failed, name);
    }
    Some(())
}

pub fn gradle(line: &str, tally: &mut Tally) -> Option<()> {
    if let Some(task) = line.strip_prefix("> Task ") {
        let (task, result) = task.split_once(' ').unwrap_or((task, ""));
        // Gradle counts tests only when one fails, so a test task that passes counts as one.
        let passed = u64::from(!matches!(result, "NO-SOURCE" | "SKIPPED" | "FAILED"));
        let is_test = task.ends_with(":test") || (task.ends_with("Test") && !task.contains(":compile"));
        return is_test.then(|| tally.count(Status::Passed, passed));
    }
    if let Some((completed, "test" | "tests")) = counted(line) {
        let (_, summary) = line.split_once(" completed, ")?;
        let others = summary.split(", ").filter_map(counted).map(|(number, _)| number);
        tally.count(Status::Passed, others.fold(completed, u64::saturating_sub));
        tally.count_all(summary);
        return Some(());
    }
    let (test, word) = line.rsplit_once(' ')?;
    let status = match word {
        "PASSED" => Status::Passed,
        "FAILED" => Status::Failed,
        "SKIPPED" => Status::Skipped,
        _ => return None,
    };
    test.contains(" > ").then(|| {
        tally.name(status, test);
    })
}

/// Make succeeds without doing anything if a file or a folder has the name of its goal.
pub fn make(line: &str, tally: &mut Tally) -> Option<()> {
    let said = line.strip_prefix("make: ")?;
    let goal = said.strip_suffix(" is up to date.").or(said.strip_prefix("Nothing to be done for "))?;
    matches!(goal.trim_matches(['\'', '`', '.']), "test" | "tests" | "check").then(|| tally.note_no_test())
}
