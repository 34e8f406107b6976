//! Telling a step that showed or changed something new from one that did not.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};

use crate::store::Change;

/// Output that differs from earlier output in no more numbers than this differs only by counters and clocks.
const MAX_COUNTERS: usize = 8;
const MAX_COMPARED_NUMBERS: usize = 256;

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
    /// For each text without its numbers, the numbers that it last came with.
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
        let words = text.split(|c: char| c.is_ascii_digit()).filter(|word| !word.is_empty());
        let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
        let numbers: Vec<_> =
            numbers.take(MAX_COMPARED_NUMBERS).map(|number| self.hasher.hash_one(number)).collect();
        let shape = self.hasher.hash_one(words.collect::<Vec<_>>());
        let differs =
            |last: &Vec<u64>| last.iter().zip(&numbers).filter(|(a, b)| a != b).count() > MAX_COUNTERS;
        let new_shape = self.shapes.get(&shape).is_none_or(differs);
        self.shapes.insert(shape, numbers);
        self.of_exact(text).min(Progress::when(new_shape))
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
    fn a_counter_or_a_clock_is_nothing_new() {
        assert_eq!(
            new_ones(["try 9 at 10:59:59", "try 10 at 11:00:00", "done", "try 11 at 11:00:01"]),
            [true, false, true, false]
        );
    }

    #[test]
    fn another_table_of_numbers_is_new_once() {
        let (first, second) = ("1 2 3 4 5 6 7 8 9 10", "11 12 13 14 15 16 17 18 19 20");
        assert_eq!(new_ones([first, second, first]), [true, true, false]);
    }
}
