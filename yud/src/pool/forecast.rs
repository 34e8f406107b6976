//! Which lines are worth their place in a pool. Nothing here does I/O.
//!
//! Costs are in misses of the lines concerned. Pooled lines are missed when they enter, and are then paid for as hits at
//! every step of every task. A task that reads them saves their miss, less the hits that it paid before it needed them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use crate::store::PastTask;

/// Over how many tasks a rebuild must pay for itself.
pub const HORIZON: f64 = 10.0;
/// The same for new lines. It is shorter, because the lines that look best have often just been lucky.
const PAYBACK_TASKS: f64 = 4.0;
/// The project's habit of reading lines again weighs as much as this many tasks of the lines' own history.
const PRIOR_TASKS: f64 = 4.0;
/// The first guess at how much of its focus a task reads again weighs as much as this many lines.
const PRIOR_FOCUS_LINES: f64 = 100.0;
const MIN_LINES: u64 = 10;

#[derive(Clone, Copy)]
pub struct Terms {
    /// A hit's price, in misses.
    pub hit: f64,
    /// How often new lines are missed before the cache has them.
    pub fills: f64,
}

pub struct Forecast {
    /// By file and in order, each with what it saves a task.
    stretches: Vec<Stretch>,
    /// What lines cost a task that does not read them: hits, and a miss if the cache has expired.
    idle_cost: f64,
    fills: f64,
}

/// Lines that the same tasks have read.
pub struct Stretch {
    pub name: String,
    pub span: RangeInclusive<u64>,
    rereads: f64,
    /// How many tasks came after the first that read them.
    chances: f64,
    /// How many of those it took until one read them again; all, if none has.
    wait: f64,
    /// At which step they are read, on average.
    pub step: f64,
    saving: f64,
}

impl Forecast {
    /// For any task. `tasks` are oldest first. That those with one focus read the same lines says nothing about it.
    pub fn for_all(all: &[PastTask], terms: Terms) -> Self {
        let tasks = Vec::from_iter(all);
        let mut stretches =
            stretches(&tasks, |first, later| first.focus.is_none() || first.focus != later.focus);
        let is_a_focus = |name: &str| tasks.iter().any(|task| task.focus.as_deref() == Some(name));
        let shared =
            BTreeSet::from_iter(stretches.iter().filter(|it| it.rereads > 0.0).map(|it| it.name.clone()));
        // Files count whole. Their lines that were read again would, by themselves, show a habit that never fails.
        stretches.retain(|stretch| shared.contains(&stretch.name) || !is_a_focus(&stretch.name));
        let habit = habit(&stretches, 0.0, 0.0);
        stretches.retain(|stretch| stretch.rereads > 0.0 || !is_a_focus(&stretch.name));
        Self::new(&tasks, stretches, |_| habit, expiry(all), terms)
    }

    /// For a task with this focus, a file of so many `lines`. The habits are learned from the tasks of every focus.
    pub fn for_focus(focus: &str, lines: usize, tasks: &[PastTask], terms: Terms) -> Self {
        let with = |focus| Vec::from_iter(tasks.iter().filter(|task| task.focus.as_deref() == Some(focus)));
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        for focus in BTreeSet::from_iter(tasks.iter().filter_map(|task| task.focus.as_deref())) {
            for stretch in stretches(&with(focus), |_, _| true) {
                if stretch.name == focus { &mut inside } else { &mut outside }.push(stretch);
            }
        }
        let (expiry, tasks) = (expiry(tasks), with(focus));
        let stretches = stretches(&tasks, |_, _| true);
        // Tasks that read all of a file must overlap. Those that read a tenth of it seldom do.
        let of_focus = stretches.iter().filter(|stretch| stretch.name == focus);
        let read: f64 = of_focus.map(|stretch| (1.0 + stretch.rereads) * length(&stretch.span) as f64).sum();
        let share = (read / (tasks.len() * lines).max(1) as f64).min(1.0);
        let (inside, outside) = (habit(&inside, share, PRIOR_FOCUS_LINES), habit(&outside, 0.0, 0.0));
        Self::new(&tasks, stretches, |name| if name == focus { inside } else { outside }, expiry, terms)
    }

    fn new(
        tasks: &[&PastTask],
        mut stretches: Vec<Stretch>,
        habit: impl Fn(&str) -> f64,
        expiry: f64,
        Terms { hit, fills }: Terms,
    ) -> Self {
        let carrying =
            hit * tasks.iter().map(|task| f64::from(task.steps)).sum::<f64>() / tasks.len().max(1) as f64;
        for stretch in &mut stretches {
            let chance =
                (stretch.rereads + PRIOR_TASKS * habit(&stretch.name)) / (stretch.chances + PRIOR_TASKS);
            stretch.saving = chance * (1.0 - hit * stretch.step) - (1.0 - chance) * carrying - expiry;
        }
        Self { stretches, idle_cost: carrying + expiry, fills }
    }

    /// What these lines save a task, on average. It is negative once they have gone cold.
    pub fn saving(&self, name: &str, span: &RangeInclusive<u64>) -> f64 {
        let read = self.stretches.iter().filter(|stretch| stretch.name == name);
        let gain: f64 = read
            .map(|stretch| length(&overlap(&stretch.span, span)) as f64 * (stretch.saving + self.idle_cost))
            .sum();
        gain / length(span).max(1) as f64 - self.idle_cost
    }

    /// What is left of a `saving` by the time that new lines must have paid for entering.
    pub fn profit(&self, saving: f64) -> f64 {
        saving * PAYBACK_TASKS - self.fills
    }

    /// What new lines with this `saving` are expected to lose until the cache has them.
    pub fn stake(&self, saving: f64) -> f64 {
        self.fills * (1.0 - saving)
    }

    /// The lines that would pay for entering and are not `pooled`, the most rewarding first.
    pub fn newcomers(&self, pooled: &[(String, RangeInclusive<u64>)]) -> Vec<(String, RangeInclusive<u64>)> {
        let mut found = Vec::<(String, RangeInclusive<u64>)>::new();
        for stretch in self.stretches.iter().filter(|stretch| self.profit(stretch.saving) > 0.0) {
            let is_pooled = |number: &u64| {
                pooled.iter().any(|(name, span)| *name == stretch.name && span.contains(number))
            };
            for number in stretch.span.clone().filter(|number| !is_pooled(number)) {
                match found
                    .last_mut()
                    .filter(|(name, span)| *name == stretch.name && span.end() + 1 == number)
                {
                    Some((_, span)) => *span = *span.start()..=number,
                    None => found.push((stretch.name.clone(), number..=number)),
                }
            }
        }
        found.retain(|(_, span)| length(span) >= MIN_LINES);
        found.sort_by(|a, b| self.saving(&b.0, &b.1).total_cmp(&self.saving(&a.0, &a.1)));
        found
    }
}

/// How likely a task is to read a line that just one has read so far, so a few hot lines do not vouch for the rest.
/// It starts from a `guess` that weighs `prior_lines`.
fn habit(stretches: &[Stretch], guess: f64, prior_lines: f64) -> f64 {
    let total = |of: fn(&Stretch) -> f64| {
        stretches.iter().map(|stretch| of(stretch) * length(&stretch.span) as f64).sum::<f64>()
    };
    (total(|stretch| stretch.rereads.min(1.0)) + prior_lines * guess)
        / (total(|stretch| stretch.wait) + prior_lines).max(1.0)
}

/// How likely a task is to find that the API has dropped its pool.
fn expiry(tasks: &[PastTask]) -> f64 {
    let with_a_pool = Vec::from_iter(tasks.iter().filter(|task| !task.pooled.is_empty()));
    // One more, so that a single night does not empty a pool.
    with_a_pool.iter().filter(|task| task.found_expired).count() as f64 / (with_a_pool.len() + 1) as f64
}

/// `counts` tells whether a task is evidence about lines that a first one has read.
pub fn stretches(tasks: &[&PastTask], counts: fn(&PastTask, &PastTask) -> bool) -> Vec<Stretch> {
    let mut by_file = BTreeMap::<&str, Vec<_>>::new();
    for (place, task) in tasks.iter().enumerate() {
        task.readings
            .iter()
            .for_each(|reading| by_file.entry(&reading.name).or_default().push((place, reading)));
    }
    let mut stretches = Vec::new();
    for (name, readings) in by_file {
        let edges = readings.iter().flat_map(|(_, reading)| [*reading.span.start(), reading.span.end() + 1]);
        for edges in Vec::from_iter(BTreeSet::from_iter(edges)).windows(2) {
            let mut readers: Vec<_> =
                readings.iter().filter(|(_, reading)| reading.span.contains(&edges[0])).collect();
            readers.dedup_by_key(|(place, _)| *place);
            let Some((first, _)) = readers.first() else { continue };
            let counts = |place: &usize| place > first && counts(tasks[*first], tasks[*place]);
            let again = readers.iter().map(|(place, _)| *place).find(counts);
            stretches.push(Stretch {
                name: name.into(),
                span: edges[0]..=edges[1] - 1,
                rereads: readers.iter().filter(|(place, _)| counts(place)).count() as f64,
                chances: (0..tasks.len()).filter(counts).count() as f64,
                wait: (0..again.map_or(tasks.len(), |place| place + 1)).filter(counts).count() as f64,
                step: readers.iter().map(|(_, reading)| f64::from(reading.step)).sum::<f64>()
                    / readers.len() as f64,
                saving: 0.0,
            });
        }
    }
    stretches
}

pub fn overlap(a: &RangeInclusive<u64>, b: &RangeInclusive<u64>) -> RangeInclusive<u64> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

pub fn length(span: &RangeInclusive<u64>) -> u64 {
    (span.end() + 1).saturating_sub(*span.start())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{LinesPooled, LinesRead};

    const TERMS: Terms = Terms { hit: 0.02, fills: 1.0 };

    /// Each task reads the first 100 lines of the files that its letters name. A capital is its focus.
    fn past(tasks: &str, steps: u32) -> Vec<PastTask> {
        let task = |letters: &str| PastTask {
            focus: letters.chars().find(char::is_ascii_uppercase).map(String::from),
            steps,
            readings: letters
                .chars()
                .map(|name| LinesRead { name: name.into(), span: 1..=100, step: 2 })
                .collect(),
            pooled: Vec::new(),
            found_expired: false,
        };
        tasks.split(' ').map(task).collect()
    }

    fn forecast(tasks: &str, steps: u32) -> Forecast {
        Forecast::for_all(&past(tasks, steps), TERMS)
    }

    fn admitted(tasks: &str, steps: u32) -> String {
        forecast(tasks, steps).newcomers(&[]).into_iter().map(|(name, _)| name).collect()
    }

    #[test]
    fn lines_enter_once_they_are_likely_to_pay() {
        for (tasks, steps, expected) in [
            ("ab", 8, ""),
            ("aa", 8, ""),
            ("Ab Ab Ab", 8, ""),
            ("Ab Cb Db", 8, "b"),
            ("ab cd ef gh", 8, ""),
            ("ab cd ae", 8, ""),
            ("ab ac ad", 8, "a"),
            // Where tasks nearly always overlap, one read is enough.
            ("ab ab abc", 8, "abc"),
            // Long tasks pay more for carrying what they do not read.
            ("ab ac ad", 100, ""),
            ("ab cd ef gh ij kl mn op aq", 8, ""),
        ] {
            assert_eq!(admitted(tasks, steps), expected, "{tasks} in {steps} steps");
        }
    }

    #[test]
    fn a_focus_brings_what_its_earlier_tasks_read_while_that_proves_right() {
        for (tasks, expected) in [("Cd", ""), ("Ab Cd", "A"), ("Cd Cd Ab", "Ab"), ("Cd Ce Cf Ab", "A")] {
            let newcomers = Forecast::for_focus("A", 100, &past(tasks, 8), TERMS).newcomers(&[]);
            assert_eq!(newcomers.into_iter().map(|(name, _)| name).collect::<String>(), expected, "{tasks}");
        }
    }

    #[test]
    fn a_small_part_of_a_large_focus_is_not_expected_again_until_it_has_been_seen_to_be() {
        let enters =
            |tasks| !Forecast::for_focus("A", 2000, &past(tasks, 8), TERMS).newcomers(&[]).is_empty();
        assert_eq!(["A", "A A"].map(enters), [false, true]);
    }

    #[test]
    fn lines_that_half_the_tasks_read_are_not_worth_a_pool_that_keeps_expiring() {
        let is_warm = |found_expired| {
            let mut tasks = past("a b a c a d", 8);
            for task in &mut tasks[2..] {
                task.pooled.push(LinesPooled { name: "a".into(), span: 1..=100, misses: 0.0 });
                task.found_expired = found_expired;
            }
            Forecast::for_all(&tasks, TERMS).saving("a", &(1..=100)) > 0.0
        };
        assert_eq!([false, true].map(is_warm), [true, false]);
    }

    #[test]
    fn a_chance_overlap_with_an_earlier_focus_does_not_vouch_for_other_files() {
        let mut tasks = past("A BAc", 8);
        tasks[0].readings[0].span = 1..=300;
        assert_eq!(Forecast::for_all(&tasks, TERMS).newcomers(&[]), [("A".into(), 1..=100)]);
    }

    #[test]
    fn only_lines_that_are_not_pooled_enter() {
        assert_eq!(forecast("a a", 8).newcomers(&[("a".into(), 5..=60)]), [("a".into(), 61..=100)]);
    }

    #[test]
    fn lines_that_nobody_reads_any_more_go_cold() {
        let is_warm = |tasks| forecast(tasks, 8).saving("a", &(1..=100)) > 0.0;
        assert_eq!(["a a b", "a a b c d e f g h i j k", "b"].map(is_warm), [true, false, false]);
    }
}
