//! What a check's output says about its tests. One output may hold several runners'.
//!
//! Counts come from the runners' own summaries, and names from their lines about single tests.

mod compiled;
mod javascript;
mod obstacle;
mod python;

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::shell::Finished;

/// No runner says anything about a test this far into a line.
const LINE_BYTES: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    /// Many runners name the tests that pass or are skipped only when asked to.
    pub passed: BTreeSet<String>,
    pub failed: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
    /// `None` if no known runner gave a summary.
    pub totals: Option<Totals>,
    /// A runner said that it had nothing to run, which some treat as an error.
    pub found_no_test: bool,
    /// The first line that tells of a missing program, module or network.
    pub obstacle: Option<String>,
}

impl Tally {
    pub fn of(ran: &Finished) -> Self {
        let mut reader = Reader::default();
        let read = ran.job.read_log(|line| {
            reader.read(&line[..line.len().min(LINE_BYTES)].to_str_lossy());
            true
        });
        // The summary comes last, and the digest keeps the end of what the log has lost.
        if read.is_err() || !ran.job.is_log_whole() {
            ran.output.lines().for_each(|line| reader.read(line));
        }
        reader.finish()
    }

    #[cfg(test)]
    pub fn parse(output: &str) -> Self {
        let mut reader = Reader::default();
        output.lines().for_each(|line| reader.read(line));
        reader.finish()
    }

    /// How many tests passed or failed, if a runner said.
    pub fn executed(&self) -> Option<u64> {
        self.totals.map(|totals| totals.passed.saturating_add(totals.failed))
    }

    /// Whether tests failed, and each failure that was counted has a name of its own.
    pub fn names_every_failure(&self) -> bool {
        self.totals.is_some_and(|totals| (1..=self.failed.len() as u64).contains(&totals.failed))
    }

    fn name(&mut self, status: Status, name: impl Into<String>) -> bool {
        match status {
            Status::Passed => self.passed.insert(name.into()),
            Status::Failed => self.failed.insert(name.into()),
            Status::Skipped => self.skipped.insert(name.into()),
        }
    }

    fn count(&mut self, status: Status, number: u64) {
        let totals = self.totals.get_or_insert_default();
        let total = match status {
            Status::Passed => &mut totals.passed,
            Status::Failed => &mut totals.failed,
            Status::Skipped => &mut totals.skipped,
        };
        *total = total.saturating_add(number);
    }

    /// Adds a summary such as `2 failed, 1 passed`.
    fn count_all(&mut self, summary: &str) {
        self.count(Status::Passed, 0);
        for (number, word) in summary.split([',', ';', '|']).filter_map(counted) {
            match word {
                "passed" | "xpassed" => self.count(Status::Passed, number),
                "failed" | "error" | "errors" | "timed" => self.count(Status::Failed, number),
                "skipped" | "ignored" | "xfailed" | "todo" => self.count(Status::Skipped, number),
                _ => {}
            }
        }
    }

    fn note_no_test(&mut self) {
        self.count(Status::Passed, 0);
        self.found_no_test = true;
    }
}

/// Offers each line to every runner's format. They are matched by hand: compiling as many
/// regular expressions would take longer than all else that the gate does.
#[derive(Default)]
struct Reader {
    tally: Tally,
    unittest: python::Unittest,
    cargo: compiled::Cargo,
    go: compiled::Go,
    jest: javascript::Jest,
    mocha: javascript::Mocha,
    tap: javascript::Tap,
    bun: javascript::Bun,
}

impl Reader {
    fn read(&mut self, line: &str) {
        let plain = line.contains('\x1b').then(|| without_colours(line));
        let line = plain.as_deref().unwrap_or(line).trim_end();
        let (line, tally) = (line.rsplit('\r').next().unwrap_or(line), &mut self.tally);
        if line.is_empty() {
            return;
        }
        let known = None
            .or_else(|| self.unittest.read(line, tally))
            .or_else(|| python::pytest(line, tally))
            .or_else(|| self.cargo.read(line, tally))
            .or_else(|| compiled::nextest(line, tally))
            .or_else(|| self.go.read(line, tally))
            .or_else(|| compiled::surefire(line, tally))
            .or_else(|| compiled::gradle(line, tally))
            .or_else(|| compiled::make(line, tally))
            .or_else(|| self.mocha.read(line, tally))
            .or_else(|| self.jest.read(line, tally))
            .or_else(|| javascript::vitest(line, tally))
            .or_else(|| self.tap.read(line, tally))
            .or_else(|| self.bun.read(line, tally))
            .or_else(|| javascript::marked(line, tally));
        if known.is_none() && tally.obstacle.is_none() && obstacle::is_told_by(line) {
            tally.obstacle = Some(line.trim().into());
        }
    }

    fn finish(mut self) -> Tally {
        self.tap.finish(&mut self.tally);
        self.tally
    }
}

/// The number and the word that `text` starts with, as in `3 passed in 0.1s`.
fn counted(text: &str) -> Option<(u64, &str)> {
    let mut words = text.split_whitespace();
    Some((words.next()?.parse().ok()?, words.next()?))
}

/// What comes before the first `separator`, or all of `text`.
fn before<'a>(text: &'a str, separator: &str) -> &'a str {
    text.split_once(separator).map_or(text, |(start, _)| start)
}

fn without_colours(line: &str) -> String {
    let mut parts = line.split('\x1b');
    let first = parts.next();
    let rest = parts.map(|part| part.split_once(|c: char| c.is_ascii_alphabetic()).unwrap_or_default().1);
    first.into_iter().chain(rest).collect()
}

#[cfg(test)]
mod tests;
