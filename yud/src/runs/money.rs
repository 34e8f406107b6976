//! What a run may spend, and what all have spent.

use std::sync::Arc;

use jiff::civil::Date;
use jiff::{Span, Timestamp};
use yu_proto::Problem;
use yu_proto::v1::{GetStatsRequest, GetStatsResponse};

use super::Runs;
use super::drive::Driver;
use crate::config::time_zone;
use crate::policy::Budget;

impl Driver {
    pub(super) fn budget(&self) -> Budget {
        Budget {
            reservations: Arc::clone(&self.services.reservations),
            store: self.services.store.clone(),
            settings: Arc::clone(&self.admission.settings),
            settings_file: self.services.paths.settings(),
            run: self.slot.log.whole_run().into(),
            project: self.admission.project.root().to_string_lossy().into(),
            zone: self.admission.environment.time_zone(),
        }
    }
}

impl Runs {
    pub fn stats(&self, request: &GetStatsRequest) -> Result<GetStatsResponse, Problem> {
        let today = time_zone(&request.time_zone).to_datetime(Timestamp::now()).date();
        let earlier = request.days.checked_sub(1).and_then(|days| Span::new().try_days(days).ok());
        let since = earlier.map_or(Date::ZERO, |earlier| today.saturating_sub(earlier).max(Date::ZERO));
        Ok(self.services.store.read(|tables| tables.stats(since, today))?)
    }
}
