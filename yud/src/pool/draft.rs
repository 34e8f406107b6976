//! The pool of a task that is about to start: what stays, what is rebuilt, and what enters.

use super::disk::Disk;
use super::entry::Entry;
use super::forecast::{Forecast, HORIZON, length};
use crate::store::{BYTES_PER_TOKEN, LinesPooled};

const MAX_BYTES: usize = 40_000 * BYTES_PER_TOKEN as usize;
/// Where the allowance does not cover a newcomer, its start enters if it is this long.
const MIN_INSTALMENT_LINES: u64 = 50;

pub struct Draft<'a> {
    pub disk: &'a mut Disk,
    /// What is left of the [account's](super::account::allowance).
    pub allowance: f64,
    pub entries: Vec<Standing>,
}

/// An entry as it was pooled, as it is now, and the bytes that it takes to tell the difference.
pub struct Standing {
    pub pooled: Entry,
    present: Option<Entry>,
    correction_bytes: usize,
    is_cached: bool,
}

impl Draft<'_> {
    /// Appends what becomes of a part that was `before`. Any change to it loses the cache of so many bytes `behind`.
    pub fn add_part(&mut self, before: &[Entry], behind: f64, forecast: &Forecast) -> &[Standing] {
        let start = self.entries.len();
        let mut part: Vec<_> = before.iter().map(|pooled| Standing::of(pooled, self.disk)).collect();
        let rebuilt = part.split_off(rebuild_from(&part, behind, forecast));
        let lost_by_growing = if rebuilt.is_empty() { behind } else { 0.0 };
        let survivors = rebuilt.into_iter().filter_map(|entry| {
            entry.present.filter(|present| forecast.saving(&present.name, &present.span) > 0.0)
        });
        self.entries.extend(part.into_iter().chain(survivors.map(Standing::fresh)));
        self.grow(lost_by_growing, forecast);
        &self.entries[start..]
    }

    /// Adds the newcomers that there is room and allowance for, if together they gain more than the bytes `lost`.
    fn grow(&mut self, lost: f64, forecast: &Forecast) {
        let present = self.entries.iter().flat_map(|entry| &entry.present);
        let spans: Vec<_> = present.map(|entry| (entry.name.clone(), entry.span.clone())).collect();
        let mut room =
            MAX_BYTES.saturating_sub(self.entries.iter().map(|entry| entry.pooled.text.len()).sum());
        let (mut admitted, mut allowance, mut profit) = (Vec::new(), self.allowance, 0.0);
        for (name, span) in forecast.newcomers(&spans) {
            let saving = forecast.saving(&name, &span);
            let (wanted, stake) = (length(&span), forecast.stake(saving));
            let lines = wanted.min((allowance / stake) as u64);
            let span = *span.start()..=span.start() + lines - 1;
            // No line takes less than a byte, and most take tens.
            if lines >= wanted.min(MIN_INSTALMENT_LINES)
                && room > lines as usize
                && let Some(entry) = self.disk.admit(&name, &span).filter(|entry| entry.text.len() <= room)
            {
                (room, allowance) = (room - entry.text.len(), allowance - stake * lines as f64);
                profit += forecast.profit(saving) * entry.text.len() as f64;
                admitted.push(Standing::fresh(entry));
            }
        }
        if profit > lost {
            self.allowance = allowance;
            self.entries.extend(admitted);
        }
    }
}

/// The place from which it pays best to rebuild, or from which it must be done. The end, if neither.
fn rebuild_from(entries: &[Standing], behind: f64, forecast: &Forecast) -> usize {
    let must = entries.iter().position(|entry| entry.present.is_none()).unwrap_or(entries.len());
    let mut best = (if must == entries.len() { 0.0 } else { f64::NEG_INFINITY }, must);
    let mut gain = -behind;
    for (place, entry) in entries.iter().enumerate().rev() {
        if let Some(present) = &entry.present {
            let (bytes, saving) = (present.text.len() as f64, forecast.saving(&present.name, &present.span));
            // Half the horizon, because a file that has changed is likely to change again.
            gain += entry.correction_bytes as f64 * HORIZON / 2.0
                - if saving > 0.0 { bytes } else { saving * bytes * HORIZON };
        }
        if place <= must && gain > best.0 {
            best = (gain, place);
        }
    }
    best.1
}

impl Standing {
    /// For the account. New lines are missed `fills` times.
    pub fn as_pooled(&self, fills: f64) -> LinesPooled {
        let Entry { name, span, text } = self.present.as_ref().unwrap_or(&self.pooled);
        let misses = if self.is_cached { self.correction_bytes as f64 / text.len() as f64 } else { fills };
        LinesPooled { name: name.clone(), span: span.clone(), misses }
    }

    fn of(pooled: &Entry, disk: &mut Disk) -> Self {
        let present = disk.present(pooled);
        let correction_bytes = present.as_ref().map_or(0, |present| present.bytes_after(pooled));
        Self { pooled: pooled.clone(), present, correction_bytes, is_cached: true }
    }

    fn fresh(entry: Entry) -> Self {
        Self { present: Some(entry.clone()), pooled: entry, correction_bytes: 0, is_cached: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pool::forecast::Terms;
    use crate::store::{LinesRead, PastTask};
    use crate::workspace::fixture::Fixture;

    #[test]
    fn as_much_enters_as_the_allowance_covers() {
        let fixture = Fixture::new(&[("a", &"line\n".repeat(200))]);
        let task = |()| {
            let readings = vec![LinesRead { name: "a".into(), span: 1..=200, step: 5 }];
            PastTask { focus: None, steps: 8, readings, pooled: Vec::new(), found_expired: false }
        };
        // A line that is read for certain, at the fifth step, stakes a tenth of a miss.
        let forecast = Forecast::for_all(&[(); 2].map(task), Terms { hit: 0.02, fills: 1.0 });
        let admitted = |allowance| {
            let disk = &mut Disk::new(fixture.files.workspace());
            let mut draft = Draft { disk, allowance, entries: Vec::new() };
            draft.add_part(&[], 0.0, &forecast).first().map(|entry| entry.pooled.span.clone())
        };
        assert_eq!([-9.0, 4.0, 8.05, 99.0].map(admitted), [None, None, Some(1..=80), Some(1..=200)]);
    }
}
