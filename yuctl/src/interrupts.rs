//! Ctrl-C, counted.

use tokio::signal::unix::{Signal, SignalKind, signal};
use yu_proto::Problem;

use crate::error::{Error, Result};

pub struct Interrupts {
    signal: Signal,
    count: u32,
}

impl Interrupts {
    /// From now on Ctrl-C does not end the process, and is remembered until someone asks.
    pub fn listen() -> Result<Self, Problem> {
        let signal = signal(SignalKind::interrupt())
            .map_err(|error| Problem::internal(format!("cannot listen for Ctrl-C: {error}")))?;
        Ok(Self { signal, count: 0 })
    }

    /// Completes once Ctrl-C has been pressed `count` times in all. Safe to cancel.
    pub async fn reach(&mut self, count: u32) {
        while self.count < count {
            self.signal.recv().await;
            self.count += 1;
        }
    }

    /// Does the work, unless the presses reach `count` first.
    pub async fn until<T>(
        &mut self,
        count: u32,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            () = self.reach(count) => Err(Error::Interrupted),
            done = work => Ok(done?),
        }
    }
}
