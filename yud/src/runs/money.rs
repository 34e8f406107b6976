//! What a run may spend, and what all have spent.

use std::sync::Arc;

use jiff::civil::Date;
use jiff::{Span, Timestamp};
use yu_proto::Problem;
use yu_proto::v1::{GetStatsRequest, GetStatsResponse};

use super::admit::Admission;
use super::drive::Driver;
use super::{Runs, Services};
use crate::config::{Environment, Settings, time_zone};
use crate::policy::Budget;

impl Services {
    /// `run` is empty for what the user spends outside any.
    pub(super) fn budget(
        &self,
        settings: Arc<Settings>,
        run: &str,
        project: String,
        environment: &Environment,
    ) -> Budget {
        Budget {
            reservations: Arc::clone(&self.reservations),
            store: self.store.clone(),
            settings,
            settings_file: self.paths.settings(),
            run: run.into(),
            project,
            zone: environment.time_zone(),
        }
    }
}

impl Driver {
    pub(super) fn budget(&self) -> Budget {
        let Admission { settings, project, environment, .. } = &self.admission;
        let project = project.root().to_string_lossy().into();
        self.services.budget(Arc::clone(settings), self.slot.log.whole_run(), project, environment)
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
