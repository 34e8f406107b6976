//! How things stand, for whoever keeps a list of runs on a screen.

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, stream};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio::time::sleep;
use tokio_util::task::task_tracker::TaskTrackerToken;
use yu_proto::Problem;
use yu_proto::v1::{GetStatsRequest, ListRunsRequest, WatchOverviewRequest, WatchOverviewResponse};

use super::Runs;
use crate::config::time_zone;

const MAX_ENDED: u32 = 100;
/// Commits come in bursts, and one look serves a whole burst.
const PAUSE: Duration = Duration::from_millis(200);

struct Onlooker {
    runs: Arc<Runs>,
    request: WatchOverviewRequest,
    commits: watch::Receiver<()>,
    shown: Option<WatchOverviewResponse>,
    _attached: TaskTrackerToken,
}

impl Runs {
    /// The overview now and after each change, until the daemon stops.
    pub fn overviews(
        self: Arc<Self>,
        request: WatchOverviewRequest,
    ) -> impl Stream<Item = Result<WatchOverviewResponse, Problem>> {
        let (commits, _attached) = (self.services.store.commits(), self.viewer());
        stream::try_unfold(
            Onlooker { runs: self, request, commits, shown: None, _attached },
            |mut onlooker| async { Ok(onlooker.next().await?.map(|overview| (overview, onlooker))) },
        )
    }
}

impl Onlooker {
    async fn next(&mut self) -> Result<Option<WatchOverviewResponse>, Problem> {
        loop {
            if self.shown.is_some() {
                let rest_of_today = self.rest_of_today().unwrap_or(Duration::MAX);
                tokio::select! {
                    _ = async { sleep(PAUSE).await; self.commits.changed().await } => {}
                    () = sleep(rest_of_today) => {}
                    () = self.runs.stopped() => return Ok(None),
                }
            }
            let overview = Some(block_in_place(|| self.look())?);
            if overview != self.shown {
                self.shown.clone_from(&overview);
                return Ok(overview);
            }
        }
    }

    fn look(&self) -> Result<WatchOverviewResponse, Problem> {
        let today = GetStatsRequest { days: 1, time_zone: self.request.time_zone.clone() };
        let listed = ListRunsRequest {
            ended: self.request.ended.min(MAX_ENDED),
            page_size: u32::MAX,
            ..Default::default()
        };
        Ok(WatchOverviewResponse {
            runs: self.runs.list(&listed)?.runs,
            approvals: self.runs.inbox().list(),
            today: self.runs.stats(&today)?.today,
        })
    }

    /// Today's spending starts afresh at midnight, with no commit to say so.
    fn rest_of_today(&self) -> Option<Duration> {
        let now = Timestamp::now().to_zoned(time_zone(&self.request.time_zone));
        now.duration_until(&now.tomorrow().ok()?.start_of_day().ok()?).try_into().ok()
    }
}
