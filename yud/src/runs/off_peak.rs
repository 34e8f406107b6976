//! Holding a run until its model is cheaper.

use std::time::Duration;

use jiff::Timestamp;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Held, NoticeKind, Outcome, RunState};

use super::admit::Admission;
use super::drive::Driver;
use crate::config::Settings;
use crate::events::Stop;
use crate::store::Tables;

/// Timers stand still while the machine is suspended, so this is how late a run may start after that.
const LONGEST_SLEEP: Duration = Duration::from_secs(5 * 60);

pub(super) struct Hold {
    until: Timestamp,
    pub event: Held,
}

impl Admission {
    /// What the run has to wait for, as of now.
    pub(super) fn hold(&self) -> Option<Hold> {
        let (Settings { off_peak, prices, model, .. }, now) = (&*self.settings, Timestamp::now());
        let until = prices.next_discount(model, now).filter(|until| *off_peak && *until > now)?;
        let local = until.to_zoned(self.environment.time_zone()).strftime("%a %H:%M %Z");
        Some(Hold { until, event: Held { until_ms: until.as_millisecond(), until: local.to_string() } })
    }
}

impl Driver {
    pub(super) async fn wait_for_off_peak(&self) -> Result<(), Stop> {
        let (log, Settings { off_peak, prices, model, .. }) = (&self.slot.log, &*self.admission.settings);
        if *off_peak && prices.next_discount(model, Timestamp::now()).is_none() {
            log.notice(NoticeKind::Info, format!("{model} has no cheaper hours, so the run starts now."))?;
        }
        let set = |tables: &Tables, state| tables.set_run_state(log.run(), state, Outcome::Unspecified);
        // A machine that was suspended may wake in the next peak hours.
        while let Some(Hold { until, event }) = self.admission.hold() {
            log.append_with(Kind::Held(event), |tables| set(tables, RunState::Held))?;
            sleep_until(until, Timestamp::now).await;
            log.store().write(|tables| set(tables, RunState::Running))?;
        }
        Ok(())
    }
}

async fn sleep_until(end: Timestamp, clock: impl Fn() -> Timestamp) {
    while let Some(left) = Duration::try_from(clock().duration_until(end)).ok().filter(|left| !left.is_zero())
    {
        tokio::time::sleep(left.min(LONGEST_SLEEP)).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3_600);

    /// How long the timers ran in a wait of three hours, if the machine was suspended after one.
    async fn awake(suspended: Duration) -> Duration {
        let began = Instant::now();
        let lost = || if began.elapsed() > HOUR { suspended } else { Duration::ZERO };
        sleep_until(Timestamp::UNIX_EPOCH + 3 * HOUR, || Timestamp::UNIX_EPOCH + began.elapsed() + lost())
            .await;
        began.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn the_wait_ends_by_the_wall_clock() {
        assert_eq!(awake(Duration::ZERO).await, 3 * HOUR);
        assert_eq!(awake(HOUR).await, 2 * HOUR);
        assert_eq!(awake(9 * HOUR).await, HOUR + LONGEST_SLEEP);
    }
}
