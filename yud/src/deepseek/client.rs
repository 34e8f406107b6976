//! Asks until there is a reply, over connections and limits that all runs share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::attempt::{Outcome, attempt};
use super::endpoint::Account;
use super::failure::Failure;
use super::route::Route;
use super::throttle::Throttle;
use super::{ApiError, Flaw, Progress, Reply, Request};
use crate::policy::Purchase;

const MOST_ROUTES: usize = 8;
/// Each is paid for, and a model that stays silent needs a different request.
const EMPTY_RETRIES: u32 = 2;
const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(10);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// One for the whole daemon.
#[derive(Debug, Default)]
pub struct Client {
    /// The most recently used is first.
    pools: Mutex<Vec<(Route, reqwest::Client)>>,
    /// Held while a route is opened, so that runs which start together open it once.
    opening: tokio::sync::Mutex<()>,
    throttles: Mutex<HashMap<Account, Arc<Throttle>>>,
}

impl Client {
    /// Dropping the future cancels the request.
    pub async fn complete(
        &self,
        mut request: Request<'_>,
        purchase: Purchase<'_>,
        progress: &mut (dyn FnMut(Progress<'_>) + Send),
    ) -> Result<Reply, ApiError> {
        let http = self.pool(&request.endpoint.route).await?;
        let throttle = self.throttle(request.endpoint.account);
        let (mut attempts, mut empties, mut shrunk) = (0, 0, false);
        let mut retries = request.patience.retries;
        loop {
            attempts += 1;
            let may_retry = attempts <= retries;
            let mut charge = purchase.reserve().await.map_err(ApiError::Unpaid)?;
            let slot = throttle.enter().await;
            let Outcome { result, retry_after } = attempt(&http, request, &mut charge.cost, progress).await;
            charge.settle().map_err(ApiError::Unpaid)?;
            match &result {
                Ok(_) => slot.succeeded(),
                Err(Failure::Crowded { limit, .. }) => {
                    // Finding the account's limit takes refusals, which are no sign of an outage.
                    retries = retries.saturating_add(slot.crowded(*limit).into());
                }
                Err(_) => drop(slot),
            }
            let cause = match result {
                Ok(Reply { flaw: Some(Flaw::Empty), .. }) if may_retry && empties < EMPTY_RETRIES => {
                    empties += 1;
                    Flaw::Empty.to_string()
                }
                Ok(reply) => return Ok(reply),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::BudgetTooLarge { cause, room }) => {
                    if std::mem::replace(&mut shrunk, true) {
                        return Err(ApiError::ContextOverflow(cause));
                    }
                    request.max_tokens = Some(room);
                    continue;
                }
                Err(Failure::Passing(cause) | Failure::Crowded { cause, .. }) if may_retry => cause,
                Err(Failure::Passing(cause) | Failure::Crowded { cause, .. }) => {
                    return Err(ApiError::Unreachable { attempts, cause });
                }
            };
            let delay = delay(attempts, retry_after, fastrand::f64());
            progress(Progress::Retry { attempt: attempts, delay, cause: &cause });
            tokio::time::sleep(delay).await;
        }
    }

    pub(super) async fn pool(&self, route: &Route) -> Result<reqwest::Client, ApiError> {
        if let Some(http) = self.known_pool(route) {
            return Ok(http);
        }
        let _opening = self.opening.lock().await;
        if let Some(http) = self.known_pool(route) {
            return Ok(http);
        }
        let opened = route.clone();
        let http = tokio::task::spawn_blocking(move || opened.open())
            .await
            .map_err(|error| ApiError::Unreachable { attempts: 1, cause: error.to_string() })??;
        let mut pools = self.pools.lock();
        pools.insert(0, (route.clone(), http.clone()));
        pools.truncate(MOST_ROUTES);
        Ok(http)
    }

    fn known_pool(&self, route: &Route) -> Option<reqwest::Client> {
        let mut pools = self.pools.lock();
        let at = pools.iter().position(|(known, _)| known == route)?;
        pools[..=at].rotate_right(1);
        Some(pools[0].1.clone())
    }

    fn throttle(&self, account: Account) -> Arc<Throttle> {
        let mut throttles = self.throttles.lock();
        throttles.retain(|_, throttle| Arc::strong_count(throttle) > 1 || throttle.was_lowered_lately());
        throttles.entry(account).or_default().clone()
    }
}

/// The wait after `attempts` failures. `chance`, from 0 to 1, keeps runs that failed together apart.
pub(super) fn delay(attempts: u32, retry_after: Option<Duration>, chance: f64) -> Duration {
    let backoff = FIRST_DELAY.saturating_mul(2_u32.saturating_pow(attempts - 1)).min(LONGEST_DELAY);
    retry_after.map_or(backoff, |asked| asked.min(LONGEST_RETRY_AFTER)).mul_f64(1.0 + chance / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_up_to_a_bound() {
        let delays = [1, 2, 3, 5, 6, 99].map(|attempts| delay(attempts, None, 0.0).as_millis());
        assert_eq!(delays, [500, 1_000, 2_000, 8_000, 10_000, 10_000]);
        assert_eq!(delay(1, None, 1.0).as_millis(), 625);
    }

    #[test]
    fn retry_after_is_obeyed_within_reason() {
        let delays = [0, 30, 9_999].map(|asked| delay(3, Some(Duration::from_secs(asked)), 0.0).as_secs());
        assert_eq!(delays, [0, 30, 60]);
    }
}
