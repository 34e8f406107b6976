//! Requests that would all miss the same cold prefix wait for the first to warm it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;

/// A smaller prefix costs less to miss than the wait is worth.
const WORTH_WAITING_TOKENS: u64 = 2_000;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// DeepSeek keeps an unused prefix for hours at least.
const STAYS_WARM: Duration = Duration::from_secs(3600);

type WarmedAt = Option<Instant>;

#[derive(Default)]
pub struct Warmth(parking_lot::Mutex<HashMap<String, Arc<Mutex<WarmedAt>>>>);

/// Held by the request that goes first. If it is dropped unused, the next in line goes.
pub struct Warming(OwnedMutexGuard<WarmedAt>);

impl Warmth {
    /// Returns once `prefix` is warm, or this request is the one to warm it.
    pub async fn wait(&self, prefix: String, tokens: u64) -> Option<Warming> {
        if tokens < WORTH_WAITING_TOKENS {
            return None;
        }
        let state = {
            let mut prefixes = self.0.lock();
            prefixes.retain(|_, state| {
                Arc::strong_count(state) > 1 || state.try_lock().is_ok_and(|at| is_warm(*at))
            });
            Arc::clone(prefixes.entry(prefix).or_default())
        };
        let turn = tokio::time::timeout(LONGEST_WAIT, state.lock_owned()).await.ok()?;
        (!is_warm(*turn)).then_some(Warming(turn))
    }
}

impl Warming {
    /// The model has begun to answer, so it has read the prefix.
    pub fn done(mut self) {
        *self.0 = Some(Instant::now());
    }
}

fn is_warm(warmed: WarmedAt) -> bool {
    warmed.is_some_and(|at| at.elapsed() < STAYS_WARM)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn one_request_warms_a_prefix_and_a_failed_one_hands_over() {
        let warmth = Warmth::default();
        let wait = |prefix: &str| Box::pin(warmth.wait(prefix.into(), 5_000));
        let first = wait("a").await.unwrap();
        let (mut second, mut third) = (wait("a"), wait("a"));
        assert!((&mut second).now_or_never().is_none() && (&mut third).now_or_never().is_none());
        assert!(wait("b").await.is_some());

        drop(first);
        second.await.unwrap().done();
        assert!(third.await.is_none());
        tokio::time::advance(STAYS_WARM).await;
        assert!(wait("a").await.is_some());
    }
}
