//! What a run does on the forge: opening the pull request, and answering on it.

use jiff::Timestamp;
use yu_proto::v1::{NoticeKind, Shipment, ShipmentState, StopReason};

use super::git::failure;
use super::{Ship, text};
use crate::events::Stop;
use crate::forge::{Forge, ForgeError, Proposal, PullState};

impl Ship {
    pub(super) async fn open_pull(&mut self) -> Result<(), Stop> {
        let Shipment { branch, pushed: commit, base, title, .. } = &self.docket.shipment;
        let proposal = Proposal { branch, commit, base, title, body: &self.docket.progress.description };
        let pull = self.ask(|forge| forge.open_pull(proposal)).await?;
        let said = format!("Opened {}", pull.url);
        (self.docket.shipment.pull_request, self.docket.shipment.url) = (pull.number, pull.url);
        self.enter(pull.state.into())?;
        Ok(self.log.notice(NoticeKind::Info, said)?)
    }

    /// Tells the reviewers what a reaction came to. The work does not depend on that.
    pub async fn reply(&self) -> Result<(), Stop> {
        let reply = text::reply(&self.docket, &self.secrets);
        if let Err(stop) = self.ask(|forge| forge.comment(self.docket.shipment.pull_request, &reply)).await {
            self.log.notice(NoticeKind::Warning, format!("The reviewers got no reply: {}", stop.cause))?;
        }
        Ok(())
    }

    /// Waits out a rate limit, however long: nobody is there to try again.
    pub(super) async fn ask<'a, T, Answer: Future<Output = Result<T, ForgeError>>>(
        &'a self,
        request: impl Fn(&'a Forge) -> Answer,
    ) -> Result<T, Stop> {
        let forge = self.forge.as_deref().ok_or_else(|| failure("the repository is on no forge"))?;
        loop {
            match request(forge).await {
                Err(ref error @ ForgeError::RateLimited { until, .. }) => {
                    self.log.notice(NoticeKind::Warning, format!("Waiting, since {error}."))?;
                    tokio::time::sleep(Timestamp::now().duration_until(until).try_into().unwrap_or_default())
                        .await;
                }
                answer => return Ok(answer?),
            }
        }
    }
}

impl From<ForgeError> for Stop {
    fn from(error: ForgeError) -> Self {
        let hint = format!("{} Then `yuctl resume RUN` carries on.", error.hint());
        Self::new(StopReason::Shipping, error.to_string(), hint.trim_start())
    }
}

impl From<PullState> for ShipmentState {
    fn from(state: PullState) -> Self {
        match state {
            PullState::Open => Self::Open,
            PullState::Merged => Self::Merged,
            PullState::Closed => Self::Closed,
        }
    }
}
