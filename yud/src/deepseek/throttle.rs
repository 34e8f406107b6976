//! Bounds the parallel requests of one account. The real bound depends on its balance and shows only in a 429.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

/// The most that DeepSeek allows any account.
const WIDEST: usize = 2_500;
const SUCCESSES_PER_SLOT: usize = 4;
/// How long a limit that the server named is believed, and how long an unused throttle remembers.
const MEMORY: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Throttle {
    /// Fair, so that no run starves.
    slots: Semaphore,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    limit: usize,
    /// Slots that exist, free or taken. Above `limit`, they are retired as they come back.
    issued: usize,
    successes: usize,
    /// How often the limit was lowered. Requests that were refused together lower it once.
    round: u64,
    lowered: Option<Instant>,
    named: bool,
}

/// The right to have one request under way.
pub(super) struct Slot<'a> {
    throttle: &'a Throttle,
    permit: Option<SemaphorePermit<'a>>,
    round: u64,
    /// The limit under which it was given.
    limit: usize,
}

impl Default for Throttle {
    fn default() -> Self {
        let state =
            State { limit: WIDEST, issued: WIDEST, successes: 0, round: 0, lowered: None, named: false };
        Self { slots: Semaphore::new(WIDEST), state: Mutex::new(state) }
    }
}

impl Throttle {
    pub async fn enter(&self) -> Slot<'_> {
        let permit = self.slots.acquire().await.ok();
        let State { round, limit, .. } = *self.state.lock();
        Slot { throttle: self, permit, round, limit }
    }

    pub fn was_lowered_lately(&self) -> bool {
        self.state.lock().was_lowered_lately()
    }
}

impl State {
    fn was_lowered_lately(&self) -> bool {
        self.lowered.is_some_and(|at| at.elapsed() < MEMORY)
    }
}

impl Slot<'_> {
    /// The request got a 429, which may have named the limit. Returns whether the next will have less company.
    pub fn crowded(self, named: Option<u32>) -> bool {
        let Throttle { slots, state } = self.throttle;
        let mut state = state.lock();
        let busy = state.issued - slots.available_permits();
        state.limit = match named {
            Some(limit) => (limit as usize).clamp(1, state.limit),
            // A lone request was not refused for the company it kept.
            None if busy > 1 && self.round == state.round => (busy / 2).min(state.limit),
            None => return state.limit < self.limit,
        };
        state.issued -= slots.forget_permits(state.issued - state.limit);
        state.round += 1;
        state.lowered = Some(Instant::now());
        state.named = named.is_some();
        state.limit < self.limit
    }

    pub fn succeeded(self) {
        let mut state = self.throttle.state.lock();
        if state.limit == WIDEST || (state.named && state.was_lowered_lately()) {
            return;
        }
        state.successes += 1;
        if state.successes.is_multiple_of(SUCCESSES_PER_SLOT) {
            state.limit += 1;
            if state.issued < state.limit {
                state.issued += 1;
                self.throttle.slots.add_permits(1);
            }
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.throttle.state.lock();
        if let Some(permit) = self.permit.take()
            && state.issued > state.limit
        {
            permit.forget();
            state.issued -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Takes every slot that is free, up to `most`.
    fn take(throttle: &Throttle, most: usize) -> Vec<Slot<'_>> {
        std::iter::from_fn(|| throttle.enter().now_or_never()).take(most).collect()
    }

    fn succeed(throttle: &Throttle, times: usize) {
        (0..times).for_each(|_| take(throttle, 1).remove(0).succeeded());
    }

    #[tokio::test]
    async fn a_burst_of_refusals_halves_the_parallelism_once_and_successes_restore_it() {
        let throttle = Throttle::default();
        take(&throttle, 20).into_iter().for_each(|slot| assert!(slot.crowded(None)));
        assert_eq!(take(&throttle, 50).len(), 10);
        succeed(&throttle, 3 * SUCCESSES_PER_SLOT);
        assert_eq!(take(&throttle, 50).len(), 13);
    }

    #[tokio::test(start_paused = true)]
    async fn a_named_limit_holds_for_a_while() {
        let throttle = Throttle::default();
        let mut slots = take(&throttle, 6);
        slots.remove(0).crowded(Some(3));
        slots.truncate(3);
        assert_eq!(take(&throttle, 50).len(), 0);
        drop(slots);
        succeed(&throttle, 40);
        assert_eq!(take(&throttle, 50).len(), 3);
        tokio::time::advance(MEMORY).await;
        succeed(&throttle, SUCCESSES_PER_SLOT);
        assert_eq!(take(&throttle, 50).len(), 4);
    }

    #[tokio::test]
    async fn a_lone_refusal_lowers_nothing() {
        let throttle = Throttle::default();
        assert!(!take(&throttle, 1).remove(0).crowded(None));
        assert_eq!(take(&throttle, 50).len(), 50);
    }
}
