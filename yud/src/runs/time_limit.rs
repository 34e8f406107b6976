//! Stopping a run that has worked for too long.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use yu_proto::v1::StopReason;

use super::drive::Driver;
use crate::events::Stop;

impl Driver {
    /// Halts the run at its time limit, unless the clock is dropped first.
    pub(super) fn start_clock(&self) -> Option<AbortOnDropHandle<()>> {
        let (seconds, halt) =
            (self.admission.settings.time_limit_seconds?.get(), Arc::clone(&self.slot.halt));
        Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(Duration::from_secs(seconds.into())).await;
            let cause = format!("the run reached its time limit of {seconds} s");
            let hint = "`yuctl resume RUN` gives it as long again, or another --time-limit.";
            let _ = halt.set(Stop::new(StopReason::TimeLimit, cause, hint));
        })))
    }
}
