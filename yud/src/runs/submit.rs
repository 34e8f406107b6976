//! Starting a run, and adding words to it.

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Event, Run, RunKind, RunState, Session, Started, SubmitRequest};

use super::admit::{self, Admission};
use super::drive::{Driver, Errand};
use super::{Runs, Slot};
use crate::agent::dispatch::TEAM;
use crate::context::json;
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
        let (model, effort) = admission.model_and_effort();
        let started = Kind::Started(Started {
            session: session.clone(),
            task: task.clone(),
            workspace: admission.workspace.root().to_string_lossy().into(),
            model,
            effort,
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

    pub(super) fn drive(self: &Arc<Self>, slot: Slot, admission: Admission, errand: Errand) {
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

pub(super) fn continue_hint(run: &Run) -> String {
    format!("Go on with `yuctl run --session {} TASK`.", run.session)
}
