//! What a pool has cost and saved, and so how much may be staked on it. Amounts are in missed lines.
//!
//! A forecast from a few tasks is often wrong, and a day may end before a bet has paid. So the pool stakes only what it
//! has won, and a small share of what its tasks read.

use super::forecast::{Terms, length, overlap, stretches};
use crate::store::PastTask;

const RISKED_SHARE: f64 = 0.05;
/// An entry's call and header cost as much as this many lines.
const FRAME_LINES: f64 = 8.0;

/// What the next task's pool may be expected to lose by growing.
pub fn allowance(tasks: &[PastTask], terms: Terms) -> f64 {
    tasks.iter().map(|task| credit(task, terms)).sum()
}

/// Its share of what the task read, and what the task would have paid more without its pool.
fn credit(task: &PastTask, Terms { hit, .. }: Terms) -> f64 {
    let (read, carrying) = (stretches(&[task], |_, _| true), hit * f64::from(task.steps));
    let mut credit = RISKED_SHARE * read.iter().map(|stretch| length(&stretch.span)).sum::<u64>() as f64;
    for pooled in &task.pooled {
        let misses = if task.found_expired { pooled.misses.max(1.0) } else { pooled.misses };
        credit -= (length(&pooled.span) as f64 + FRAME_LINES) * (misses + carrying);
        for stretch in read.iter().filter(|stretch| stretch.name == pooled.name) {
            let spared = length(&overlap(&stretch.span, &pooled.span)) as f64;
            credit += spared * (1.0 + carrying - hit * stretch.step);
        }
    }
    credit
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{LinesPooled, LinesRead};

    /// For a task of five steps that read lines 1 to 100 of `a` twice, and started with those of `pooled`.
    fn allowance_after(pooled: &str, misses: f64, found_expired: bool) -> f64 {
        let readings = [2, 4].map(|step| LinesRead { name: "a".into(), span: 1..=100, step }).into();
        let pooled = pooled.chars().map(|name| LinesPooled { name: name.into(), span: 1..=100, misses });
        let task = PastTask { focus: None, steps: 5, readings, pooled: pooled.collect(), found_expired };
        allowance(&[task], Terms { hit: 0.02, fills: 1.0 }).round()
    }

    #[test]
    fn hits_that_were_read_add_to_the_allowance_and_all_else_takes_from_it() {
        assert_eq!(allowance_after("", 0.0, false), 5.0);
        assert_eq!(allowance_after("a", 0.0, false), 100.0);
        assert_eq!(allowance_after("a", 1.0, false), -8.0);
        assert_eq!(allowance_after("a", 0.0, true), -8.0);
        assert_eq!(allowance_after("b", 0.0, false), -6.0);
        assert_eq!(allowance_after("b", 1.0, false), -114.0);
    }
}
