//! Giving a run its agent type, and telling what a task would be given.

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{self, Caller, RouteRequest, Routed, StopReason};

use super::admit::{self, Admission};
use super::drive::Driver;
use super::submit::save_order;
use super::{Runs, Services};
use crate::agent::{AgentType, CLASSIFIER, CODING, Choice, dispatch};
use crate::config::Settings;
use crate::deepseek::Endpoint;
use crate::events::Stop;

impl Admission {
    /// Settles the agent type if that takes no request.
    pub(super) fn route(&mut self, services: &Services, task: &str, continues: bool) -> Result<(), Problem> {
        let choice = match &self.options.agent {
            Some(agent) => Some(Choice { agent: agent.clone(), reason: "it was asked for".into() }),
            // A follow-up makes sense only with its conversation, and may ask for anything.
            None if continues => {
                Some(Choice { agent: CODING.into(), reason: "the task continues a conversation".into() })
            }
            None => dispatch::choose_locally(&services.store, task, &self.settings, &self.types)?,
        };
        let was_asked_for = self.options.agent.is_some();
        choice.map_or(Ok(()), |choice| {
            self.cast(&if was_asked_for { choice } else { self.feasible(choice) }, task)
        })
    }

    /// Routing never refuses a task.
    fn feasible(&self, choice: Choice) -> Choice {
        match self.expect_repository() {
            Err(problem) if choice.agent == dispatch::TEAM => {
                Choice { agent: CODING.into(), reason: problem.cause }
            }
            _ => choice,
        }
    }

    fn cast(&mut self, choice: &Choice, task: &str) -> Result<(), Problem> {
        if choice.agent == dispatch::TEAM {
            self.expect_repository()?;
            // Each member has a model of its own, so none is fixed here.
            let (agent_type, reason) = (choice.agent.clone(), choice.reason.clone());
            self.options.agent = Some(agent_type.clone());
            self.routed = Some(Routed { agent_type, reason, ..Routed::default() });
            return Ok(());
        }
        let agent = self.types.get(&choice.agent)?;
        let routed = dispatch::cast(Arc::make_mut(&mut self.settings), &agent, &choice.reason, task);
        // Stored with the run, so that it is resumed as it began.
        (self.options.agent, self.options.model) =
            (Some(routed.agent_type.clone()), Some(routed.model.clone()));
        self.options.reasoning_effort = Some(routed.effort.clone());
        self.routed = Some(routed);
        self.check_sight()
    }
}

impl Driver {
    /// The run's agent type, for which the model is asked if the task was unclear.
    pub(super) async fn agent_type(&mut self, endpoint: &Endpoint) -> Result<Arc<AgentType>, Stop> {
        let log = Arc::clone(&self.slot.log);
        if self.admission.routed.is_none() {
            let (task, mut settings) = (log.task()?, Settings::clone(&self.admission.settings));
            // The task's own first request will wait out an outage.
            settings.api.retries = settings.api.retries.min(1);
            dispatch::cast(&mut settings, &*self.admission.types.get(CLASSIFIER)?, "", "");
            let model = self.model(endpoint, Arc::new(settings), CLASSIFIER);
            let classified =
                async { Ok(dispatch::classify(model, &task, &self.admission.types, &log).await?) };
            let choice = self.admission.feasible(self.unless_halted(classified).await?);
            self.admission.cast(&choice, &task)?;
            log.store().write(|tables| save_order(tables, log.run(), &self.admission))?;
        }
        let routed = self
            .admission
            .routed
            .clone()
            .ok_or_else(|| Stop::new(StopReason::Internal, "the run has no agent", ""))?;
        let agent =
            self.admission.types.get(if self.admission.is_team() { CODING } else { &routed.agent_type })?;
        if !log.store().read(|tables| tables.has_begun(log.run()))? {
            log.append(Kind::Routed(routed))?;
        }
        Ok(agent)
    }
}

impl Runs {
    /// What a task would be given. Nothing is spent, so for an unclear one this is what the fallback would be.
    pub fn route(&self, request: RouteRequest) -> Result<(Routed, bool), Problem> {
        admit::check_task(&request.task)?;
        let mut admission = Admission::new(
            &self.services,
            request.caller.unwrap_or_default(),
            request.options.unwrap_or_default(),
        )?;
        admission.route(&self.services, &request.task, false)?;
        let is_unclear = admission.routed.is_none();
        if is_unclear {
            let reason =
                format!("the task is unclear, so a run would ask `{CLASSIFIER}`; this is the fallback");
            admission.cast(&Choice { agent: CODING.into(), reason }, &request.task)?;
        }
        Ok((admission.routed.unwrap_or_default(), is_unclear))
    }

    pub fn agent_types(&self, caller: &Caller) -> Result<Vec<v1::AgentType>, Problem> {
        let (root, config) = (
            admit::workspace(caller).map(|workspace| workspace.root().to_owned()),
            &self.services.paths.config,
        );
        // Outside any project, the user's own types are still worth listing.
        let types = crate::agent::AgentTypes::load(config, root.as_deref().unwrap_or(config));
        let describe = |it: Arc<AgentType>| v1::AgentType {
            name: it.name.clone(),
            description: it.description.clone(),
            model: it.model.clone().unwrap_or_default(),
            effort: it.effort.to_string(),
            steps: it.steps.get(),
            tools: it.rights.names(),
            source: it.source.clone(),
        };
        types.iter().map(|it| it.map(describe)).collect()
    }
}
