//! Starting a run again, from its last stored step.

use std::sync::Arc;

use prost::Message;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Event, Outcome, ResumeRequest, ResumeResponse, Resumed, Run, RunKind, RunState};

use super::admit::Admission;
use super::drive::Errand;
use super::submit::{continue_hint, save_order};
use super::{Runs, Slot};
use crate::context::parse;
use crate::store::Order;

impl Runs {
    /// A run that is active or has finished is left as it is.
    pub(super) async fn resume(self: &Arc<Self>, request: ResumeRequest) -> Result<ResumeResponse, Problem> {
        let _one_at_a_time = self.resuming.lock().await;
        let run = self.find(&request.run)?;
        let resumed = if self.is_active(&run.run) {
            expect_no_flags(&run.run, &request).map(|()| None)?
        } else if let Some(shipment) = self.shipment_of(&run)? {
            self.resume_shipment(&run, &shipment, request).await?
        } else {
            self.resume_task(&run, request).await?
        };
        Ok(ResumeResponse { run: run.run, resumed })
    }

    async fn resume_task(
        self: &Arc<Self>,
        run: &Run,
        request: ResumeRequest,
    ) -> Result<Option<Event>, Problem> {
        if !is_due(run, &request) {
            return Ok(None);
        }
        let admission = self.readmit(run, &request).await?;
        if request.only_after_crash && admission.endpoint.is_none() {
            return Ok(None);
        }
        let (resumed, slot) = self.reopen(run, &admission, admission.model_and_effort())?;
        self.drive(slot, admission, Errand::Task);
        Ok(Some(resumed))
    }

    /// On the run's stored terms, with the request's flags and key.
    pub(super) async fn readmit(&self, run: &Run, request: &ResumeRequest) -> Result<Admission, Problem> {
        let Order { caller, mut options, recipe, .. } = self.resumable(run)?;
        let flags = request.options.clone().unwrap_or_default();
        options
            .merge(flags.encode_to_vec().as_slice())
            .map_err(|error| Problem::internal(error.to_string()))?;
        let mut admission =
            Admission::again(&self.services, caller, request.caller.clone().unwrap_or_default(), options)?;
        if admission.options.agent.is_some() {
            admission.route(&self.services, "", false)?;
        }
        admission.return_to_worktree(&self.services, &run.run).await?;
        if flags.check.is_none() {
            // The check stays as it was fixed at the start, whatever the run has done to the files that imply it.
            admission.keep_recipe(parse(&recipe)?);
        }
        Ok(admission)
    }

    /// Counts the run as active again.
    pub(super) fn reopen(
        &self,
        run: &Run,
        admission: &Admission,
        (model, effort): (String, String),
    ) -> Result<(Event, Slot), Problem> {
        let resumed = Kind::Resumed(Resumed { title: run.title.clone(), model, effort, usage: run.usage });
        self.register(run.run.clone(), &run.session, resumed, |tables, run| {
            tables.set_run_state(run, RunState::Running, Outcome::Unspecified)?;
            save_order(tables, run, admission)
        })
    }

    fn resumable(&self, run: &Run) -> Result<Order, Problem> {
        let refuse = |why: &str| {
            Problem::precondition(format!("run {} cannot be resumed: {why}", run.run))
                .hint(continue_hint(run))
        };
        let (order, overtaken, moves, pruned) = self.services.store.read(|tables| {
            let run = &run.run;
            Ok((tables.order(run)?, tables.is_overtaken(run)?, tables.moves(run)?, tables.is_pruned(run)?))
        })?;
        match order.filter(|_| run.kind() == RunKind::Task) {
            None => Err(refuse("it is not a task").hint("Give the command again.")),
            Some(_) if overtaken => Err(refuse("its session has gone on")),
            Some(_) if moves.iter().any(|mover| *mover != run.run) || pruned => {
                Err(refuse("its changes were undone, applied or pruned"))
            }
            Some(order) => Ok(order),
        }
    }
}

/// Whether the run has stopped short, in a way that the request is meant for.
pub(super) fn is_due(run: &Run, request: &ResumeRequest) -> bool {
    let was_lost = run.state() == RunState::Parked && run.outcome() == Outcome::Unspecified;
    was_lost || (!request.only_after_crash && matches!(run.outcome(), Outcome::Failed | Outcome::Cancelled))
}

fn expect_no_flags(run: &str, request: &ResumeRequest) -> Result<(), Problem> {
    if request.options.as_ref().is_some_and(|flags| *flags != Default::default()) {
        return Err(Problem::precondition(format!("run {run} is active, so its flags cannot change")).hint(
            format!("Follow it with `yuctl tail {run}`, or `yuctl cancel {run}` and then resume it."),
        ));
    }
    Ok(())
}
