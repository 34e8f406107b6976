//! Starting a run, starting it again, and adding words to it.

use std::sync::Arc;

use prost::Message;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{
    Event, Outcome, ResumeRequest, ResumeResponse, Resumed, Run, RunKind, RunState, Session, Started,
    SubmitRequest,
};

use super::admit::{self, Admission};
use super::drive::{Driver, Errand};
use super::{Runs, Slot, shipping};
use crate::agent::dispatch::TEAM;
use crate::context::{json, parse};
use crate::ship;
use crate::store::{self, Order, Tables};

impl Runs {
    /// Stores the task, starts it, and returns its first event.
    pub async fn submit(self: &Arc<Self>, request: SubmitRequest) -> Result<Event, Problem> {
        if let Some(name) = &request.session {
            self.refuse_member_session(&self.find_session(name)?.session)?;
        }
        self.start(request).await
    }

    /// Like `submit`, and also in the session of a team's member.
    pub(super) async fn start(self: &Arc<Self>, mut request: SubmitRequest) -> Result<Event, Problem> {
        let caller = request.caller.take().unwrap_or_default();
        let mut claim = self.claim(&request.idempotency_key, &caller, &request).await?;
        if let Some(started) = claim.as_mut().and_then(|claim| claim.earlier.take()) {
            return Ok(started);
        }
        let SubmitRequest { mut task, options, session, latest_session, compact, images, files, .. } =
            request;
        let (run, mut options) = (store::new_id(), options.unwrap_or_default());
        if compact {
            task = "Compact the conversation".into();
        }
        let earlier = self.session_to_continue(&caller, session.as_deref(), latest_session || compact)?;
        if let Some(Session { model, effort, .. }) =
            earlier.clone().filter(|session| !session.model.is_empty() && options.agent() != TEAM)
        {
            // Another model or effort would lose the whole cache, so only a flag changes them.
            options.model.get_or_insert(model);
            options.reasoning_effort.get_or_insert(effort);
        }
        let mut admission = Admission::new(&self.services, caller, options)?;
        if task.is_empty()
            && !admission.is_team()
            && let Some(agent) = &admission.options.agent
        {
            task = admission.types.get(agent)?.default_task.clone().unwrap_or_default();
        }
        admit::check_task(&task)?;
        admission.admit_pictures(&images)?;
        let given_files = admission.admit_files(&files)?;
        admission.route(&self.services, &task, earlier.is_some())?;
        if admission.options.worktree {
            admission.move_to_worktree(&self.services, &run).await?;
        }

        let session = earlier.as_ref().map_or_else(store::new_id, |session| session.session.clone());
        let started = Kind::Started(Started {
            session: session.clone(),
            task: task.clone(),
            workspace: admission.workspace.root().to_string_lossy().into(),
            model: admission.settings.model.clone(),
            effort: admission.settings.reasoning_effort.to_string(),
            held: admission.hold().map(|hold| hold.event),
            given_files,
            lacks_key: admission.endpoint.is_none(),
        });
        let (started, slot) = self.register(run, &session, started, |tables, run| {
            if earlier.is_none() {
                tables.add_session(&session, &admission.project.root().to_string_lossy())?;
            }
            tables.add_run(run, &session, if compact { RunKind::Compact } else { RunKind::Task }, &task)?;
            claim.iter().try_for_each(|claim| claim.record(tables, run))?;
            images.iter().try_for_each(|image| tables.add_picture(run, &image.data))?;
            admission.worktree.iter().try_for_each(|worktree| tables.assign_worktree(run, &worktree.id))?;
            save_order(tables, run, &admission)
        })?;
        self.drive(slot, admission, if compact { Errand::Compact } else { Errand::Task });
        Ok(started)
    }

    /// Carries on from the run's last stored step. A run that is active or has finished is left as it is.
    pub async fn resume(self: &Arc<Self>, request: ResumeRequest) -> Result<ResumeResponse, Problem> {
        let _one_at_a_time = self.resuming.lock().await;
        let run = self.find(&request.run)?;
        let left = ResumeResponse { run: run.run.clone(), resumed: None };
        let was_lost = run.state() == RunState::Parked && run.outcome() == Outcome::Unspecified;
        let shipment = self.shipment_of(&run)?;
        let is_held_back =
            run.outcome() == Outcome::Unverified && shipment.as_ref().is_some_and(ship::needs_worker);
        let has_stopped =
            was_lost || is_held_back || matches!(run.outcome(), Outcome::Failed | Outcome::Cancelled);
        if self.is_active(&run.run) && request.options.as_ref().is_some_and(|new| *new != Default::default())
        {
            let hint = format!(
                "Follow it with `yuctl tail {0}`, or `yuctl cancel {0}` and then resume it.",
                run.run
            );
            return Err(Problem::precondition(format!(
                "run {} is active, so its flags cannot change",
                run.run
            ))
            .hint(hint));
        }
        if self.is_active(&run.run) || !has_stopped || (request.only_after_crash && !was_lost) {
            return Ok(left);
        }
        shipment.iter().try_for_each(|shipment| shipping::expect_current(shipment, &run))?;
        let order = self.resumable(&run)?;
        let (mut options, new) = (order.options, request.options.unwrap_or_default());
        options
            .merge(new.encode_to_vec().as_slice())
            .map_err(|error| Problem::internal(error.to_string()))?;
        let caller = request.caller.unwrap_or_default();
        let lent = shipment.as_ref().map(|_| caller.clone());
        let mut admission = Admission::again(&self.services, order.caller, caller, options)?;
        if request.only_after_crash
            && admission.endpoint.is_none()
            && shipment.as_ref().is_none_or(ship::needs_key)
        {
            return Ok(left);
        }
        if admission.options.agent.is_some() {
            admission.route(&self.services, "", false)?;
        }
        admission.return_to_worktree(&self.services, &run.run).await?;
        if new.check.is_none() {
            // The check stays as it was fixed at the start, whatever the run has done to the files that imply it.
            admission.keep_recipe(parse(&order.recipe)?);
        }

        let (model, effort) =
            admission.model_and_effort(shipment.as_ref().map_or(ship::NATIVE, |it| &it.backend));
        let resumed = Kind::Resumed(Resumed { title: run.title, model, effort, usage: run.usage });
        let (resumed, slot) = self.register(run.run, &run.session, resumed, |tables, run| {
            tables.set_run_state(run, RunState::Running, Outcome::Unspecified)?;
            save_order(tables, run, &admission)
        })?;
        match lent {
            Some(caller) => self.drive_shipment(slot, admission, caller),
            None => self.drive(slot, admission, Errand::Task),
        }
        Ok(ResumeResponse { resumed: Some(resumed), ..left })
    }

    /// Has the run's next request carry `text`.
    pub fn steer(&self, name: &str, text: &str) -> Result<Run, Problem> {
        admit::check_task(text)?;
        let run = self.find(name)?;
        let heard = match self.active(&run.run) {
            Some(active) => run.kind() == RunKind::Task && active.steering.send(text)?,
            None if run.state() == RunState::Parked => {
                self.services.store.write(|tables| tables.add_steering(&run.run, text)).map(|()| true)?
            }
            None => false,
        };
        if !heard {
            return Err(Problem::precondition(format!("run {} has ended", run.run)).hint(continue_hint(&run)));
        }
        Ok(run)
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

    fn drive(self: &Arc<Self>, slot: Slot, admission: Admission, errand: Errand) {
        let driver = Driver { services: Arc::clone(&self.services), admission, slot: slot.clone() };
        self.spawn(slot, driver.drive(errand));
    }
}

/// Stores what the run would need to go on after a restart, which is all but the secrets.
pub(super) fn save_order(tables: &Tables, run: &str, admission: &Admission) -> store::Result<()> {
    let (caller, options) = (admission.stored_caller(), admission.options.clone());
    let order =
        Order { caller, options, recipe: json(&admission.recipe)?, may_use_login: admission.may_use_login };
    tables.save_order(run, &order)
}

fn continue_hint(run: &Run) -> String {
    format!("Go on with `yuctl run --session {} TASK`.", run.session)
}
