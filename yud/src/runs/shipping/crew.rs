//! Who does a shipment's work.

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::{BackendState, Caller, StopReason};

use crate::agent::CODING;
use crate::config::Environment;
use crate::events::Stop;
use crate::runs::admit::Admission;
use crate::runs::drive::Driver;
use crate::runs::{Runs, admit};
use crate::shell::Stage;
use crate::ship::backends::{self, Guest, Kit};
use crate::ship::{Crew, NATIVE, Ship, Worker};
use crate::task::Task;

impl Runs {
    pub fn backends(&self, caller: &Caller) -> Result<Vec<BackendState>, Problem> {
        let environment = admit::environment(caller);
        Ok(backends::states(&self.services.paths, &self.services.user_settings(&environment)?, &environment))
    }
}

impl Admission {
    /// As a run's log names them. Another backend chooses its own.
    pub(super) fn model_and_effort_of(&self, backend: &str) -> (String, String) {
        match backend {
            NATIVE => self.model_and_effort(),
            guest => (guest.into(), String::new()),
        }
    }
}

impl Driver {
    /// `None` for yu's own agent. Fails if the shipment's backend has no way to its model.
    pub(super) fn guest(&self, ship: &mut Ship, environment: &Environment) -> Result<Option<Guest>, Stop> {
        let (name, session) = (&ship.docket.shipment.backend, self.slot.session.clone());
        if name == NATIVE {
            return self.endpoint().map(|_| None);
        }
        let mut kit = Kit::pack(name, &self.admission.settings, environment).map_err(|why| {
            let hint = "`yuctl resume RUN` carries on, with the keys of the terminal that it is given in.";
            Stop::new(StopReason::NoKey, format!("`{name}` cannot be used, because {why}"), hint)
        })?;
        ship.forge.iter().for_each(|forge| kit.withhold(forge.token()));
        ship.secrets.extend(kit.secrets());
        Ok(Some(Guest { kit, quarters: self.services.yard.quarters(&session), session }))
    }

    pub(super) async fn crew(&mut self, guest: Option<Guest>, stage: Arc<Stage>) -> Result<Crew, Stop> {
        if let Some(guest) = guest {
            let desk = Arc::new(self.desk(stage, self.admission.types.get(CODING)?.rights.clone()));
            let (gate, steering) = (self.gate(&desk), Arc::clone(&self.slot.steering));
            return Ok(Crew { worker: Worker::Guest(guest.into()), gate, desk, steering });
        }
        let endpoint = self.endpoint()?;
        let agent_type = self.agent_type(&endpoint).await?;
        let Task { mut agent, gate, desk, steering, .. } = self.task(agent_type, &endpoint, stage)?;
        if agent.has_begun()? {
            agent.catch_up()?;
        }
        Ok(Crew { worker: Worker::Native { agent: agent.into(), error_repairs: 0 }, gate, desk, steering })
    }
}
