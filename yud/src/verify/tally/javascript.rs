//! The runners of JavaScript, and TAP. Each reader returns `Some` for a line that was its own.

use super::{Status, Tally, before, counted};

#[derive(Default)]
pub struct Jest {
    /// The file whose failures follow.
    file: Option<String>,
}

impl Jest {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(summary) = line.strip_prefix("Tests: ").filter(|summary| summary.ends_with(" total")) {
            self.file = None;
            tally.count_all(summary);
        } else if line.starts_with("No tests found") && line.contains("exiting with code") {
            tally.note_no_test();
        } else if let Some(file) = line.strip_prefix("FAIL ") {
            self.file = Some(before(file, " (").into());
        } else {
            match (self.file.as_ref()?, line.strip_prefix("  ● ")?) {
                (_, "Console") => {}
                // The summary counts tests, and such a file has none.
                (file, "Test suite failed to run") => {
                    let is_new = tally.name(Status::Failed, file);
                    tally.count(Status::Failed, is_new.into());
                }
                (file, test) => {
                    tally.name(Status::Failed, format!("{file} > {}", test.replace(" › ", " > ")));
                }
            }
        }
        Some(())
    }
}

pub fn vitest(line: &str, tally: &mut Tally) -> Option<()> {
    if let Some(summary) = line.strip_prefix("      Tests  ") {
        tally.count_all(summary);
    } else if line.starts_with("No test files found") {
        tally.note_no_test();
    } else if let Some(suites) = line.trim_matches('⎯').strip_prefix(" Failed Suites ") {
        tally.count(Status::Failed, suites.trim().parse().ok()?);
    } else {
        tally.name(Status::Failed, before(line.strip_prefix(" FAIL  ")?, " [ "));
    }
    Some(())
}

#[derive(Default)]
pub struct Mocha {
    /// How many failures the summary has announced, and how many have been listed since.
    failing: u64,
    listed: u64,
    /// The failure being listed: its suites and its title have a line each.
    path: Vec<String>,
}

impl Mocha {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if line.starts_with("Error: No test files found") {
            tally.note_no_test();
            return Some(());
        }
        let line = line.strip_prefix("  ")?;
        if let Some((number, word)) = counted(before(line, " (")).filter(|_| line.split(' ').count() <= 3) {
            match word {
                "passing" => tally.count(Status::Passed, number),
                "pending" if tally.totals.is_some() => tally.count(Status::Skipped, number),
                "failing" => {
                    *self = Self { failing: number, ..Self::default() };
                    tally.count(Status::Failed, number);
                }
                _ => return None,
            }
            return Some(());
        }
        let part = if self.path.is_empty() {
            let (number, first) = line.split_once(") ")?;
            (self.listed < self.failing && number.parse() == Ok(self.listed + 1)).then_some(first)?
        } else {
            line.trim_start()
        };
        self.path.push(part.trim_end_matches(':').into());
        if part.ends_with(':') {
            self.listed += 1;
            tally.name(Status::Failed, std::mem::take(&mut self.path).join(" > "));
        }
        Some(())
    }
}

/// TAP, and the summary that `node --test` prints in any format.
#[derive(Default)]
pub struct Tap {
    has_plan: bool,
    /// The results since the last summary. They count only where there is a plan and no summary.
    results: Vec<Status>,
}

impl Tap {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(total) = line.strip_prefix("# ").or_else(|| line.strip_prefix("ℹ ")) {
            let (word, number) = total.split_once(' ')?;
            let status = match word {
                "pass" => Status::Passed,
                "fail" | "cancelled" => Status::Failed,
                "skipped" | "skip" | "todo" => Status::Skipped,
                _ => return None,
            };
            tally.count(status, number.trim().parse().ok()?);
            *self = Self::default();
        } else if let Some(planned) = line.strip_prefix("1..") {
            before(planned, " ").parse::<u64>().ok()?;
            self.has_plan = true;
        } else {
            let line = line.trim_start();
            let failed = line.strip_prefix("not ok ").map(|rest| (Status::Failed, rest));
            let (status, rest) = failed.or_else(|| Some((Status::Passed, line.strip_prefix("ok ")?)))?;
            let (number, test) = rest.split_once(' ').unwrap_or((rest, ""));
            number.parse::<u64>().ok()?;
            let (status, name) = with_directive(status, test.trim_start_matches("- "));
            self.results.push(status);
            if !name.is_empty() {
                tally.name(status, name);
            }
        }
        Some(())
    }

    pub fn finish(&self, tally: &mut Tally) {
        if self.has_plan {
            tally.count(Status::Passed, 0);
            self.results.iter().for_each(|status| tally.count(*status, 1));
        }
    }
}

/// Applies and removes a closing `# SKIP` or `# TODO`.
fn with_directive(status: Status, test: &str) -> (Status, &str) {
    let (name, directive) = test.split_once("# ").unwrap_or((test, ""));
    let is_skip = |word: &str| ["skip", "todo"].iter().any(|skip| word.eq_ignore_ascii_case(skip));
    (if directive.get(..4).is_some_and(is_skip) { Status::Skipped } else { status }, name.trim_end())
}

#[derive(Default)]
pub struct Bun {
    started: bool,
    file: Option<String>,
}

impl Bun {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let status = |word: &str| match word {
            "pass" => Some(Status::Passed),
            "fail" => Some(Status::Failed),
            "skip" | "todo" => Some(Status::Skipped),
            _ => None,
        };
        self.started |= line.starts_with("bun test v");
        if !self.started {
            return None;
        }
        if let Some((number, word)) = counted(line) {
            // A heading such as `2 tests failed:` starts a list that repeats tests without their files.
            self.file.take_if(|_| line.ends_with(':') && word.starts_with("test"));
            tally.count(status(word)?, number);
        } else if line.contains("did not match any test files") || line.starts_with("No tests found") {
            tally.note_no_test();
        } else if let Some(file) =
            line.strip_suffix(':').filter(|file| file.contains('.') && !file.contains(' '))
        {
            self.file = Some(file.into());
        } else {
            let (word, test) = line.strip_prefix('(')?.split_once(") ")?;
            tally.name(status(word)?, format!("{} > {}", self.file.as_ref()?, untimed(test)));
        }
        Some(())
    }
}

/// The ticks and crosses of jest, vitest, mocha and `node --test`. Only the last has no other list of failures.
pub fn marked(line: &str, tally: &mut Tally) -> Option<()> {
    let (mark, test) = line.trim_start().split_once(' ')?;
    let (status, test) = match mark {
        "✓" | "✔" => (Status::Passed, test),
        "✖" if untimed(test) != test => (Status::Failed, test),
        "↓" | "﹣" => (Status::Skipped, test),
        "○" => (Status::Skipped, test.strip_prefix("skipped ")?),
        _ => return None,
    };
    let (status, test) = with_directive(status, test);
    // vitest ticks whole files too, with a count that may grow.
    let name = untimed(test);
    let name = if name.ends_with(" tests)") || name.ends_with(" test)") { before(name, " (") } else { name };
    tally.name(status, name);
    Some(())
}

/// `test` without a closing `(3 ms)`, `[0.1ms]` or `2ms`.
fn untimed(test: &str) -> &str {
    let time = test.trim_end_matches([')', ']']).strip_suffix("ms").map(str::trim_end);
    let Some((name, time)) = time.and_then(|time| time.rsplit_once(' ')) else { return test };
    if time.trim_start_matches(['(', '[']).parse::<f64>().is_ok() { name } else { test }
}
