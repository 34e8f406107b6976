//! Telling a step that showed or changed something new from one that did not.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use regex::Regex;

use crate::store::Change;

/// Output that differs from earlier output in no more numbers than this differs only by counters and clocks.
const MAX_COUNTERS: usize = 8;
const MAX_COMPARED_NUMBERS: usize = 256;

/// Durations, addresses and temporary names, of which any number vary without meaning; then other numbers.
#[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?-u)[0-9][0-9.]* ?(?:ms|s|sec|seconds)\b|0x[0-9a-f]+|/tmp[./\w-]*|(?<number>[0-9a-f]{7,}|[0-9]+)",
    )
    .unwrap()
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    None,
    Made,
}

impl Progress {
    fn when(new: bool) -> Self {
        if new { Self::Made } else { Self::None }
    }
}

#[derive(Default)]
pub struct Novelty {
    hasher: RandomState,
    known: HashSet<u64>,
    /// For each text without what varies, the numbers that it last came with.
    shapes: HashMap<u64, Vec<u64>>,
}

impl Novelty {
    /// Taking a file back to a state that it was in before is no progress.
    pub fn of_change(&mut self, change: &Change) -> Progress {
        self.of_exact((&change.path, change.after))
    }

    /// For the contents of files, where every digit counts.
    pub fn of_exact(&mut self, seen: impl Hash) -> Progress {
        Progress::when(self.known.insert(self.hasher.hash_one(seen)))
    }

    /// For the output of commands, where counters, times and process ids vary without meaning.
    pub fn of_output(&mut self, text: &str) -> Progress {
        let numbers = VARYING.captures_iter(text).filter_map(|found| found.name("number"));
        let numbers: Vec<_> =
            numbers.take(MAX_COMPARED_NUMBERS).map(|number| self.hasher.hash_one(number.as_str())).collect();
        let shape = self.hasher.hash_one(VARYING.replace_all(text, "0"));
        let differs =
            |last: &Vec<u64>| last.iter().zip(&numbers).filter(|(a, b)| a != b).count() > MAX_COUNTERS;
        let new_shape = self.shapes.get(&shape).is_none_or(differs);
        self.shapes.insert(shape, numbers);
        self.of_exact(text).min(Progress::when(new_shape))
    }

    /// A command that looks at a file for the first time shows something new, however alike the files are.
    pub fn of_command(&mut self, command: &str, output: &str, is_file: impl Fn(&str) -> bool) -> Progress {
        let mut words =
            command.split(|c: char| c.is_whitespace() || "'\";|<>".contains(c)).take(MAX_COMPARED_NUMBERS);
        let shown = self.of_output(output);
        shown.max(Progress::when(
            shown == Progress::None
                && words.any(|word| is_file(word) && self.of_exact(word) == Progress::Made),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_ones<const N: usize>(outputs: [&str; N]) -> [bool; N] {
        let mut novelty = Novelty::default();
        outputs.map(|output| novelty.of_output(output) == Progress::Made)
    }

    #[test]
    fn a_counter_a_clock_or_an_address_is_nothing_new() {
        assert_eq!(
            new_ones(["try 9 at 10:59:59", "try 10 at 11:00:00", "done", "try 11 at 11:00:01"]),
            [true, false, true, false]
        );
        assert_eq!(new_ones(["<a at 0x7fa0> /tmp/tmp.Xq", "<a at 0x55be> /tmp/tmp.b9"]), [true, false]);
        assert_eq!(new_ones([&"t took 1.5 ms\n".repeat(20), &"t took 2 s\n".repeat(20)]), [true, false]);
    }

    #[test]
    fn another_table_of_numbers_is_new_once() {
        let (first, second) = ("1 2 3 4 5 6 7 8 9 10", "11 12 13 14 15 16 17 18 19 20");
        assert_eq!(new_ones([first, second, first]), [true, true, false]);
    }

    #[test]
    fn files_that_differ_by_a_number_are_each_new() {
        let mut novelty = Novelty::default();
        let steps = [
            ("cat 1.txt", "port=1"),
            ("cat 2.txt", "port=2"),
            ("cat 2.txt", "port=2"),
            ("echo port=3", "port=3"),
        ];
        let new =
            steps.map(|(command, output)| novelty.of_command(command, output, |word| word.ends_with(".txt")));
        assert_eq!(new, [Progress::Made, Progress::Made, Progress::None, Progress::None]);
    }
}
