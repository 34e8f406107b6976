//! Starting a shipment's run again.

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::{Event, Outcome, ResumeRequest, Run, Shipment, ShipmentState};

use crate::runs::Runs;
use crate::runs::resume::is_due;
use crate::ship;

impl Runs {
    pub(in crate::runs) async fn resume_shipment(
        self: &Arc<Self>,
        run: &Run,
        shipment: &Shipment,
        request: ResumeRequest,
    ) -> Result<Option<Event>, Problem> {
        // Unverified work has finished, but waits for a check or for the user's leave to push it.
        let is_held_back =
            run.outcome() == Outcome::Unverified && ship::needs_worker(shipment) && !request.only_after_crash;
        if !is_held_back && !is_due(run, &request) {
            return Ok(None);
        }
        expect_current(shipment, run)?;
        let admission = self.readmit(run, &request).await?;
        if request.only_after_crash && admission.endpoint.is_none() && ship::needs_key(shipment) {
            return Ok(None);
        }
        let (resumed, slot) =
            self.reopen(run, &admission, admission.model_and_effort_of(&shipment.backend))?;
        self.drive_shipment(slot, admission, request.caller.unwrap_or_default());
        Ok(Some(resumed))
    }
}

/// Refuses to resume a run that its shipment has left behind.
fn expect_current(shipment: &Shipment, run: &Run) -> Result<(), Problem> {
    let why = match shipment.state() {
        ShipmentState::Merged | ShipmentState::Closed => "its pull request is no longer open".into(),
        ShipmentState::Abandoned => "its shipment was abandoned".into(),
        _ if shipment.run != run.run => format!("its shipment has gone on with run {}", shipment.run),
        _ => return Ok(()),
    };
    Err(Problem::precondition(format!("run {} cannot be resumed: {why}", run.run))
        .hint(format!("`yuctl diff {}` still shows its changes.", run.run)))
}
