//! From a commit to a pushed branch and its pull request, each made once.

use yu_proto::v1::{NoticeKind, Shipment, ShipmentState};

use super::{Ship, blocked};
use crate::events::Stop;

impl Ship {
    /// Takes the steps that follow the work.
    pub async fn deliver(&mut self) -> Result<(), Stop> {
        loop {
            match self.state() {
                ShipmentState::Scanning | ShipmentState::Blocked => self.scan()?,
                ShipmentState::Pushing if self.docket.shipment.direct => self.commit_directly().await?,
                ShipmentState::Pushing => self.push().await?,
                ShipmentState::Opening => self.open_pull().await?,
                _ => return Ok(()),
            }
        }
    }

    async fn push(&mut self) -> Result<(), Stop> {
        let (Shipment { branch, pushed, .. }, progress) = (&self.docket.shipment, &self.docket.progress);
        self.mirror.fetch().await?;
        let is_ours = match self.mirror.tip(branch)? {
            // It arrived before a crash.
            Some(tip) if self.mirror.builds_on(&tip, &progress.commit)? => return self.note_pushed(),
            Some(tip) => tip == progress.tip,
            None => pushed.is_empty(),
        };
        if !is_ours {
            let cause = format!(
                "someone else has changed the branch `{branch}` meanwhile, and yu never overwrites that"
            );
            return Err(blocked(
                cause,
                "Put the branch back and resume, or take the work from `yuctl diff`.",
            ));
        }
        self.mirror.push(&progress.commit, branch).await?;
        self.note_pushed()
    }

    pub(super) fn note_pushed(&mut self) -> Result<(), Stop> {
        let shipment = &mut self.docket.shipment;
        shipment.pushed.clone_from(&self.docket.progress.commit);
        let said = format!("Pushed {:.10} to {}.", shipment.pushed, shipment.branch);
        let next = match shipment.pull_request {
            0 if shipment.no_pr => ShipmentState::Pushed,
            0 => ShipmentState::Opening,
            _ => ShipmentState::Open,
        };
        self.enter(next)?;
        Ok(self.log.notice(NoticeKind::Info, said)?)
    }
}
