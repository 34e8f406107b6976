//! The flow of a shipment, from a task to a pull request that is looked after.
//!
//! Each step is entered in the store before it is taken, and first looks at what is already so.
//! After a crash, the stored step can therefore simply be taken again.

pub mod backends;
mod brief;
mod checkout;
mod commit;
mod deliver;
pub mod direct;
mod git;
mod mirror;
mod pull;
pub mod reactions;
mod scan;
mod setup;
pub mod target;
pub mod text;
mod work;
mod worker;

use std::sync::Arc;

use ignore::gitignore::Gitignore;
use secrecy::SecretString;
use yu_proto::v1::{RunResult, Shipment, ShipmentState, StopReason};

pub use checkout::Checkout;
pub use mirror::{Heads, Mirror, Yard};
pub use work::Crew;
pub use worker::Worker;

use crate::config::Repo;
use crate::events::{Log, Stop};
use crate::forge::Forge;
use crate::secrets;
use crate::store::{self, Docket};

pub const NATIVE: &str = "native";

/// A shipment while one of its runs is active. Nothing else writes its docket meanwhile.
pub struct Ship {
    pub docket: Docket,
    pub log: Arc<Log>,
    pub mirror: Mirror,
    /// `None` if the shipment needs none, and has no token for one.
    pub forge: Option<Arc<Forge>>,
    pub repo: Repo,
    pub protected: Gitignore,
    /// The run's own keys and tokens.
    pub secrets: Vec<SecretString>,
}

impl Ship {
    pub fn state(&self) -> ShipmentState {
        self.docket.shipment.state()
    }

    pub fn checkout(&self) -> Checkout {
        Checkout::at(&self.docket.shipment.checkout)
    }

    /// Puts where the shipment stands in a run's result, and takes secrets out of it.
    pub fn report(&self, result: &mut RunResult) {
        let Shipment { run, checkout, .. } = &self.docket.shipment;
        if !checkout.is_empty() {
            result.notes.push(format!(
                "The work is kept in {checkout}.\n`yuctl diff {run}` shows it, and `yuctl ship abandon {run}` deletes it."
            ));
        }
        for text in result.check.iter_mut().map(|check| &mut check.excerpt).chain([&mut result.summary]) {
            *text = secrets::redact(text, &self.secrets);
        }
        result.shipment = Some(Box::new(self.docket.shipment.clone()));
    }

    fn enter(&mut self, state: ShipmentState) -> store::Result<()> {
        let Docket { shipment, progress, .. } = &mut self.docket;
        shipment.set_state(state);
        if state == ShipmentState::Open {
            progress.handled.append(&mut progress.pending);
        }
        self.log.store().write(|tables| tables.save_docket(&self.docket))
    }
}

/// Whether there is work to do or to mend before anything can be pushed.
pub fn needs_worker(shipment: &Shipment) -> bool {
    use ShipmentState::{Blocked, Provisioning, Working};
    !shipment.direct && matches!(shipment.state(), Provisioning | Working | Blocked)
}

/// Whether it takes a forge's API, and not only git.
pub fn needs_forge(shipment: &Shipment) -> bool {
    shipment.direct || !shipment.no_pr
}

/// Whether going on takes the model's key.
pub fn needs_key(shipment: &Shipment) -> bool {
    shipment.backend == NATIVE && needs_worker(shipment)
}

fn blocked(cause: String, hint: impl Into<String>) -> Stop {
    Stop::new(StopReason::Blocked, cause, hint)
}
