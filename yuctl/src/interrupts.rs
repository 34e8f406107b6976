//! Signals: Ctrl-C, counted, and those that end the program.

use std::process::ExitCode;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use yu_proto::Problem;

use crate::error::{Error, Result};

pub struct Interrupts {
    signal: Signal,
    count: u32,
}

impl Interrupts {
    /// From now on Ctrl-C does not end the process, and is remembered until someone asks.
    pub fn listen() -> Result<Self, Problem> {
        Ok(Self { signal: listen(SignalKind::interrupt())?, count: 0 })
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

/// Takes over the signals that would end the program with the terminal still raw, and gives a shell's code for them.
pub fn fatal_signal() -> Result<impl Future<Output = ExitCode>, Problem> {
    let mut signals = JoinSet::new();
    for kind in [SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit(), SignalKind::terminate()] {
        let mut arrivals = listen(kind)?;
        signals.spawn(async move {
            arrivals.recv().await;
            ExitCode::from(128 + kind.as_raw_value() as u8)
        });
    }
    Ok(async move { signals.join_next().await.and_then(Result::ok).unwrap_or(ExitCode::FAILURE) })
}

fn listen(kind: SignalKind) -> Result<Signal, Problem> {
    signal(kind).map_err(|error| Problem::internal(format!("cannot listen for signals: {error}")))
}
