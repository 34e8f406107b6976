//! Shipments as runs: starting, showing, unblocking and giving up.

mod crew;
mod drive;
mod look;
mod resume;
mod submit;
mod watch;

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::{AllowRequest, ListShipmentsRequest, ListShipmentsResponse, Run, Shipment, ShipmentState};

pub use watch::Watches;

use super::{Page, Runs, Services, scratch};
use crate::config::Environment;
use crate::forge::{Forge, ForgeError};
use crate::ship::Checkout;
use crate::store::{self, Docket};
use crate::webhooks::News;

impl Runs {
    pub fn shipment(&self, name: &str) -> Result<Shipment, Problem> {
        Ok(self.docket(name)?.shipment)
    }

    pub fn shipments(&self, request: &ListShipmentsRequest) -> Result<ListShipmentsResponse, Problem> {
        let page = Page { size: request.page_size, token: &request.page_token, sizes: 50..=500 };
        let (numbered, next_page_token) = page.read(
            |(number, _): &(i64, Shipment)| *number,
            |before, limit| {
                self.services
                    .store
                    .read(|tables| tables.shipments(request.all, before.unwrap_or(i64::MAX), limit))
            },
        )?;
        Ok(ListShipmentsResponse {
            shipments: numbered.into_iter().map(|(_, shipment)| shipment).collect(),
            next_page_token,
        })
    }

    pub async fn allow(&self, request: AllowRequest) -> Result<Shipment, Problem> {
        let _none_resumes = self.resuming.lock().await;
        let mut docket = self.docket(&request.run)?;
        self.expect_idle(&docket.shipment.run)?;
        let Docket { shipment, progress, .. } = &mut docket;
        for id in request.obstacles {
            if !shipment.obstacles.iter().any(|obstacle| obstacle.id == id) && !progress.allowed.contains(&id)
            {
                return Err(Problem::not_found(format!("nothing with the id `{id}` blocks that shipment"))
                    .hint(format!("`yuctl ship status {}` lists what does.", request.run)));
            }
            progress.allowed.insert(id);
        }
        shipment.obstacles.retain(|obstacle| !progress.allowed.contains(&obstacle.id));
        shipment.allow_unverified |= request.unverified;
        self.services.store.write(|tables| tables.save_docket(&docket))?;
        Ok(docket.shipment)
    }

    pub async fn abandon(&self, name: &str) -> Result<Shipment, Problem> {
        self.finish(name, ShipmentState::Abandoned).await
    }

    /// Ends a shipment's run, its watch and its hold on a checkout.
    async fn finish(&self, name: &str, state: ShipmentState) -> Result<Shipment, Problem> {
        loop {
            // Cancelling takes the lock too, so a run can start between the two.
            self.cancel(&self.shipment(name)?.run).await?;
            let _none_resumes = self.resuming.lock().await;
            let mut docket = self.docket(name)?;
            if self.is_active(&docket.shipment.run) {
                continue;
            }
            if !docket.shipment.state().is_final() {
                docket.shipment.set_state(state);
                (docket.shipment.ready, docket.shipment.attention) = Default::default();
                let news = News::of_end(state, &docket.shipment.url);
                self.services.save_with_news(&docket, news.as_ref())?;
                self.services.release_checkout(&mut docket, Leftovers::Delete)?;
                self.services.watches.end(&docket.shipment.session);
            }
            return Ok(docket.shipment);
        }
    }

    /// The shipment that `run` belongs to, if it belongs to one.
    pub(super) fn shipment_of(&self, run: &Run) -> store::Result<Option<Shipment>> {
        Ok(self.services.store.read(|tables| tables.docket(&run.session))?.map(|docket| docket.shipment))
    }

    fn docket(&self, name: &str) -> Result<Docket, Problem> {
        let run = self.find(name)?;
        self.services.store.read(|tables| tables.docket(&run.session))?.ok_or_else(|| {
            Problem::invalid(format!("run {} is no shipment", run.run))
                .hint("`yuctl ship list --all` lists them.")
        })
    }
}

enum Leftovers {
    /// The next shipment cleans them away.
    Keep,
    Delete,
}

impl Services {
    async fn connect(&self, url: &str, environment: &Environment) -> Result<Arc<Forge>, ForgeError> {
        let forges = self.user_settings(environment)?.forges;
        Forge::connect(url, &forges, &self.paths, environment).await.map(Arc::new)
    }

    /// Even where its API is not needed, git can use a forge's token over HTTP.
    async fn forge_for(
        &self,
        url: &str,
        is_needed: bool,
        environment: &Environment,
    ) -> Result<Option<Arc<Forge>>, ForgeError> {
        match is_needed {
            true => self.connect(url, environment).await.map(Some),
            false if url.starts_with("http") => Ok(self.connect(url, environment).await.ok()),
            false => Ok(None),
        }
    }

    /// In one transaction, so that a crash neither loses the news nor has it told again.
    fn save_with_news(&self, docket: &Docket, news: Option<&News>) -> store::Result<()> {
        self.store.write(|tables| {
            tables.save_docket(docket)?;
            news.map_or(Ok(()), |news| self.outbox.add(tables, &docket.shipment.run, news))
        })
    }

    /// Saves the docket, and lets other shipments have its checkout.
    fn release_checkout(&self, docket: &mut Docket, leftovers: Leftovers) -> store::Result<()> {
        self.store.write(|tables| tables.save_docket(docket))?;
        if docket.shipment.state().is_final() {
            scratch::remove(&self.yard.quarters(&docket.shipment.session));
        }
        let folder = std::mem::take(&mut docket.shipment.checkout);
        if folder.is_empty() {
            return Ok(());
        }
        let checkout = Checkout::at(folder);
        self.trees.disown(&checkout.root);
        if matches!(leftovers, Leftovers::Delete) || !checkout.is_worth_keeping() {
            checkout.delete();
        }
        self.store.write(|tables| tables.save_docket(docket))
    }
}
