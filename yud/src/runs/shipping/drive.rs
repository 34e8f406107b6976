//! Taking one run of a shipment to its result.

use std::sync::Arc;
use std::time::Instant;

use yu_proto::Problem;
use yu_proto::v1::{Caller, Outcome, RunResult, ShipmentState, StopReason};

use super::Leftovers;
use crate::config::{self, Environment};
use crate::events::{Stop, elapsed_ms};
use crate::exec::{Lent, Spec};
use crate::runs::admit::{self, Admission};
use crate::runs::drive::Driver;
use crate::runs::submit::save_order;
use crate::runs::{Runs, Slot, scratch};
use crate::secrets;
use crate::shell::Stage;
use crate::ship::backends::Guest;
use crate::ship::{self, Ship, target};
use crate::store::{self, StoreError};
use crate::verify::Recipe;
use crate::workspace::History;

impl Runs {
    /// The `caller`'s secrets go only to the daemon's own git and to the forge.
    pub(super) fn drive_shipment(self: &Arc<Self>, slot: Slot, admission: Admission, caller: Caller) {
        let driver = Driver { services: Arc::clone(&self.services), admission, slot: slot.clone() };
        self.spawn(slot, driver.ship(Arc::clone(self), caller));
    }
}

impl Driver {
    async fn ship(mut self, runs: Arc<Runs>, caller: Caller) -> store::Result<()> {
        let (started, mut result) = (Instant::now(), RunResult::default());
        let environment = admit::environment(&caller);
        let ended = match self.unless_halted(self.board(&environment)).await {
            Ok(mut ship) => {
                ship.forge.iter().for_each(|forge| self.admission.withhold(forge.token()));
                let ended = self.advance(&mut ship, &environment, &mut result).await;
                ship.mirror.close().await;
                self.put_away(&mut ship, &ended)?;
                ship.report(&mut result);
                if let Some((watch, forge)) = runs.watch(&ship.docket.shipment).zip(ship.forge) {
                    watch.lend(caller, forge);
                }
                ended
            }
            Err(stop) => Err(stop),
        };
        result.elapsed_ms = elapsed_ms(started);
        self.conclude(ended, result)
    }

    async fn board(&self, environment: &Environment) -> Result<Ship, Stop> {
        let (services, settings) = (&self.services, &self.admission.settings);
        let docket = services.store.read(|tables| tables.docket(&self.slot.session))?;
        let mut docket = docket.ok_or_else(|| StoreError::Damaged("the run has no shipment".into()))?;
        (docket.shipment.attention, docket.progress.may_try_again) = Default::default();
        services.store.write(|tables| tables.save_docket(&docket))?;
        let (repo, url) = (target::repo_of(&docket, settings, environment.home())?, &docket.shipment.repo);
        let forge = services.forge_for(url, ship::needs_forge(&docket.shipment), environment).await?;
        let mut secrets = secrets::own_values(environment);
        secrets.extend(config::api_key(&services.paths, environment)?);
        secrets.extend(forge.iter().map(|forge| forge.token().clone()));
        Ok(Ship {
            log: Arc::clone(&self.slot.log),
            mirror: services.yard.mirror(url, environment, forge.as_deref()),
            protected: target::protected_paths(&repo)?,
            docket,
            forge,
            repo,
            secrets,
        })
    }

    async fn advance(
        &mut self,
        ship: &mut Ship,
        environment: &Environment,
        result: &mut RunResult,
    ) -> Result<Outcome, Stop> {
        let owes_reply = !ship.docket.progress.pending.is_empty();
        let has_work = ship::needs_worker(&ship.docket.shipment);
        let guest = if has_work { self.get_ready(ship, environment).await? } else { None };
        let _clock = self.start_clock();
        if has_work {
            let outcome = self.produce(ship, guest, result).await?;
            if ship::needs_worker(&ship.docket.shipment) {
                return Ok(outcome);
            }
        }
        let delivered = self.unless_halted(ship.deliver()).await;
        result.clone_from(&ship.docket.verdict);
        delivered?;
        if owes_reply {
            self.unless_halted(ship.reply()).await?;
        }
        Ok(result.outcome())
    }

    /// What comes before the work, and does not count against its time limit.
    async fn get_ready(&self, ship: &mut Ship, environment: &Environment) -> Result<Option<Guest>, Stop> {
        let guest = self.guest(ship, environment)?;
        ship.log.conceal(ship.secrets.clone());
        self.log_warnings()?;
        self.unless_halted(self.wait_for_off_peak()).await?;
        Ok(guest)
    }

    /// From wherever the work stands to its commit.
    async fn produce(
        &mut self,
        ship: &mut Ship,
        guest: Option<Guest>,
        result: &mut RunResult,
    ) -> Result<Outcome, Stop> {
        let is_fresh = ship.state() == ShipmentState::Provisioning;
        if is_fresh {
            self.services.trees.disown(&ship.checkout().root);
            self.unless_halted(ship.check_out()).await?;
        }
        let root = ship.checkout().root;
        if !root.is_dir() {
            return Err(Stop::new(
                StopReason::Shipping,
                "the shipment's checkout is gone",
                "Ship the task again.",
            ));
        }
        self.admission.workspace = self.admission.project.moved(&root, root.clone());
        let quarters = guest.as_ref().map(Guest::move_in).transpose()?;
        let lent = Lent { objects: Some(ship.mirror.objects()), quarters, ..Lent::default() };
        let stage = Arc::new(Stage::new(Spec { lent, ..self.spec() }, None));

        let worked = async {
            if is_fresh {
                self.unless_halted(ship.set_up(&stage)).await?;
            }
            let is_untouched = is_fresh || self.history()?.0.is_empty();
            self.fix_check(is_untouched)?;
            let adoption = self.adopt_files(is_untouched);
            let mut crew = self.crew(guest, Arc::clone(&stage)).await?;
            let adopted = tokio::spawn(adoption);
            let ended = self.unless_halted(ship.work(&mut crew, result)).await;
            adopted.await.map_err(|error| Problem::internal(error.to_string()))??;
            Ok::<_, Stop>((crew, ended))
        };
        let worked = worked.await;
        scratch::strike(&stage).await;
        let (crew, ended) = worked?;
        crew.desk.changes.settle().await?;
        let outcome = crew.gate.confirm(ended?, result).await?;
        self.unless_halted(ship.commit(outcome, &self.history()?, result)).await
    }

    /// The check is the one that the checkout implied before the run changed it, unless the user gives one.
    fn fix_check(&mut self, is_untouched: bool) -> store::Result<()> {
        let Admission { workspace, settings, environment, recipe, .. } = &mut self.admission;
        if is_untouched || recipe.as_ref().is_some_and(Recipe::is_given) {
            *recipe = Recipe::choose(workspace, settings, environment);
        }
        self.services.store.write(|tables| save_order(tables, self.slot.log.run(), &self.admission))
    }

    /// Makes all that changes in the checkout the run's, from its starting files on.
    /// The look at those goes on while the model thinks about its first step.
    fn adopt_files(&self, is_untouched: bool) -> impl Future<Output = store::Result<()>> + use<> {
        let (tree, run) =
            (self.services.trees.get(&self.admission.workspace), self.slot.log.run().to_owned());
        if !is_untouched {
            tree.dedicate(&run);
        }
        async move { tree.survey(None).await.map(|_| tree.dedicate(&run)) }
    }

    /// Frees the checkout, unless it holds work that is not pushed or its run is about to go on.
    fn put_away(&self, ship: &mut Ship, ended: &Result<Outcome, Stop>) -> store::Result<()> {
        let is_parked = ended
            .as_ref()
            .is_err_and(|stop| matches!(stop.reason, StopReason::Interrupted | StopReason::Outage));
        ship.docket.progress.may_try_again = ended.as_ref().is_err_and(|stop| match stop.reason {
            // Someone else has pushed meanwhile, and the next try starts from that.
            StopReason::Blocked => ship.state() == ShipmentState::Pushing,
            reason => reason == StopReason::CheckFailed || stop.is_the_models_doing(),
        });
        match ship.state() {
            ShipmentState::Provisioning | ShipmentState::Working
                if !is_parked && self.history()?.files().is_empty() =>
            {
                ship.docket.shipment.set_state(ShipmentState::Provisioning);
            }
            ShipmentState::Opening | ShipmentState::Open => {}
            state if state.is_final() => {}
            _ => return self.services.store.write(|tables| tables.save_docket(&ship.docket)),
        }
        self.services.release_checkout(&mut ship.docket, Leftovers::Keep)
    }

    fn history(&self) -> store::Result<History> {
        self.services.store.read(|tables| tables.changes(self.slot.log.run())).map(History)
    }
}
