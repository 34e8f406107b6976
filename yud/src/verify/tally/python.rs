//! unittest and pytest. Each reader returns `Some` for a line that was its own.

use super::{Status, Tally, before, counted};

#[derive(Default)]
pub struct Unittest {
    /// The test whose result is still to come: a docstring puts it on the next line.
    running: Option<String>,
    /// The number in `Ran 5 tests`, which the next line breaks down.
    ran: Option<u64>,
}

impl Unittest {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(ran) = self.ran
            && ["OK", "FAILED", "NO TESTS RAN"].contains(&before(line, " ("))
        {
            self.ran = None;
            summarise(ran, line, tally);
        } else if let Some((ran, "test" | "tests")) = line.strip_prefix("Ran ").and_then(counted) {
            self.ran = Some(line.contains(" in ").then_some(ran)?);
        } else if let Some(("FAIL" | "ERROR" | "UNEXPECTED SUCCESS", test)) = line.split_once(": ") {
            tally.name(Status::Failed, qualified(test)?);
        } else {
            let Some((test, result)) = line.split_once(" ... ") else {
                self.running = qualified(line);
                return None;
            };
            let name = qualified(test).or(self.running.take())?;
            match before(result, " ") {
                "ok" => tally.name(Status::Passed, name),
                "skipped" | "expected" => tally.name(Status::Skipped, name),
                _ => return None,
            };
        }
        Some(())
    }
}

/// Reads `FAILED (failures=1, errors=1, skipped=1)`.
fn summarise(ran: u64, line: &str, tally: &mut Tally) {
    let mut passed = ran;
    for (kind, number) in line.split(['(', ',', ')']).filter_map(|part| part.trim().split_once('=')) {
        let number = number.parse().unwrap_or(0);
        let is_skip = matches!(kind, "skipped" | "expected failures");
        tally.count(if is_skip { Status::Skipped } else { Status::Failed }, number);
        passed = passed.saturating_sub(number);
    }
    tally.count(Status::Passed, passed);
    tally.found_no_test |= line.starts_with("NO TESTS RAN");
}

/// Turns `test_a (module.Class.test_a) (i=1)` into `module.Class.test_a (i=1)`.
fn qualified(test: &str) -> Option<String> {
    let (method, rest) = test.split_once(" (")?;
    let (place, parameters) = rest.split_once(')')?;
    let is_name =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
    // Before Python 3.11 the place does not end with the method.
    let class = place.strip_suffix(method).and_then(|class| class.strip_suffix('.')).unwrap_or(place);
    (is_name(method) && is_name(place)).then(|| format!("{class}.{method}{parameters}"))
}

pub fn pytest(line: &str, tally: &mut Tally) -> Option<()> {
    if let Some((summary, time)) = line.trim_matches(['=', ' ']).rsplit_once(" in ")
        && before(time, " (").strip_suffix('s').is_some_and(|seconds| seconds.parse::<f64>().is_ok())
    {
        return pytest_summary(summary, tally);
    }
    // pytest-xdist starts a line with `[gw0] [ 20%]`.
    let line = if line.starts_with("[gw") { line.split_once("%] ")?.1 } else { line };
    let (first, rest) = line.split_once(' ')?;
    let (status, name) = match pytest_status(first) {
        Some(status) => (status, before(rest, " - ")),
        None => (pytest_status(before(rest, " "))?, first),
    };
    let file = before(name, "::");
    (!file.contains(' ') && (file.len() < name.len() || file.ends_with(".py"))).then(|| {
        tally.name(status, name);
    })
}

fn pytest_summary(summary: &str, tally: &mut Tally) -> Option<()> {
    const OUTCOMES: &[&str] = &["passed", "failed", "skipped", "error", "errors", "xfailed", "xpassed"];
    // pytest leaves out what it has none of, unlike the linters that print `0 errors in 1s`.
    let has = |words: &[&str]| {
        summary.split(", ").filter_map(counted).any(|(number, word)| number > 0 && words.contains(&word))
    };
    if has(OUTCOMES) {
        tally.count_all(summary);
        return Some(());
    }
    (summary == "no tests ran" || has(&["deselected"])).then(|| tally.note_no_test())
}

fn pytest_status(word: &str) -> Option<Status> {
    match word {
        "PASSED" | "XPASS" => Some(Status::Passed),
        "FAILED" | "ERROR" => Some(Status::Failed),
        "SKIPPED" | "XFAIL" => Some(Status::Skipped),
        _ => None,
    }
}
