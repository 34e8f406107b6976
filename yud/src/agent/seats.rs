//! The door through which sub-agents start: bounded by depth, for each run, by type and across the daemon.
//!
//! A run's own agent needs no seat, and one run can take only a part of the daemon's, so no terminal starves.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::Subagents;

const IN_THE_DAEMON: usize = 64;
const OF_ONE_TYPE: usize = 48;
const MOST_OF_ONE_RUN: u32 = 24;

/// The daemon's seats.
pub struct Seats {
    all: Arc<Semaphore>,
    by_type: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Default for Seats {
    fn default() -> Self {
        Self { all: Arc::new(Semaphore::new(IN_THE_DAEMON)), by_type: Mutex::default() }
    }
}

/// Held while a sub-agent works, and given up while it waits for its own.
pub struct Seat(#[expect(dead_code, reason = "held to be dropped")] Vec<OwnedSemaphorePermit>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoRoom {
    #[error("Sub-agents cannot be nested any deeper. Do the work yourself.")]
    TooDeep,
    #[error("This run has used up its sub-agents. Do the work yourself.")]
    TooMany,
}

/// One run's share.
pub struct Quota {
    seats: Arc<Seats>,
    limits: Subagents,
    own: Arc<Semaphore>,
    started: AtomicU32,
}

impl Quota {
    /// `started` counts those from before the run was resumed.
    pub fn new(seats: Arc<Seats>, limits: Subagents, started: u32) -> Self {
        let own = Arc::new(Semaphore::new(limits.at_once.get().min(MOST_OF_ONE_RUN) as usize));
        Self { seats, limits, own, started: AtomicU32::new(started) }
    }

    /// Counts one more sub-agent at `depth`, from 1, and returns its number in the run.
    pub fn admit(&self, depth: u32) -> Result<u32, NoRoom> {
        if depth > self.limits.depth {
            return Err(NoRoom::TooDeep);
        }
        let one_more = |started| (started < self.limits.per_run).then(|| started + 1);
        self.started
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more)
            .map(|before| before + 1)
            .map_err(|_| NoRoom::TooMany)
    }

    /// Always taken in this order, narrowest first, so that waiting for one never blocks another run.
    pub async fn seat(&self, agent_type: &str) -> Seat {
        let new = || Arc::new(Semaphore::new(OF_ONE_TYPE));
        let of_type = Arc::clone(self.seats.by_type.lock().entry(agent_type.into()).or_insert_with(new));
        let mut permits = Vec::new();
        for semaphore in [Arc::clone(&self.own), of_type, Arc::clone(&self.seats.all)] {
            permits.extend(semaphore.acquire_owned().await);
        }
        Seat(permits)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn fill(quota: &Quota, agent_type: &str) -> Vec<Seat> {
        std::iter::from_fn(|| tokio::task::unconstrained(quota.seat(agent_type)).now_or_never()).collect()
    }

    #[test]
    fn depth_and_count_are_bounded() {
        let quota = Quota::new(Arc::default(), Subagents { per_run: 3, ..Subagents::default() }, 1);
        assert_eq!(
            [3, 2, 1, 1].map(|depth| quota.admit(depth)),
            [Err(NoRoom::TooDeep), Ok(2), Ok(3), Err(NoRoom::TooMany)]
        );
    }

    #[test]
    fn no_run_and_no_type_can_take_every_seat() {
        let seats = Arc::new(Seats::default());
        let greedy = Subagents { at_once: u32::MAX.try_into().unwrap(), ..Subagents::default() };
        let taken = ["coding", "coding", "coding", "search", "plan"]
            .map(|name| fill(&Quota::new(Arc::clone(&seats), greedy, 0), name));
        assert_eq!(taken.each_ref().map(Vec::len), [24, 24, 0, 16, 0]);
    }
}
