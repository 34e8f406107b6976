//! Keeping an eye on open pull requests. Each has a task of its own, so with none open nothing ticks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use secrecy::ExposeSecret;
use tokio_util::sync::CancellationToken;
use yu_proto::Problem;
use yu_proto::v1::{Caller, RefreshRequest, RunState, Shipment};

use crate::config::{Settings, Shipping};
use crate::forge::Forge;
use crate::runs::{Runs, admit};
use crate::ship::backends;
use crate::store;

/// By session.
#[derive(Default)]
pub struct Watches(Mutex<HashMap<String, Arc<Watch>>>);

#[derive(Default)]
pub(super) struct Watch {
    /// The last client that brought the secrets, which are not stored.
    pub lender: Mutex<Option<Caller>>,
    /// Kept between looks, since it makes their requests conditional.
    pub forge: Mutex<Option<Arc<Forge>>>,
    pub looking: tokio::sync::Mutex<()>,
    over: CancellationToken,
}

impl Watches {
    pub(super) fn end(&self, session: &str) {
        self.0.lock().remove(session).inspect(|watch| watch.over.cancel());
    }
}

impl Runs {
    /// Takes over an earlier daemon's pull requests.
    pub(in crate::runs) fn keep_watches(self: &Arc<Self>) -> store::Result<()> {
        for shipment in self.services.store.read(|tables| tables.shipments_under_way())? {
            self.watch(&shipment);
        }
        Ok(())
    }

    pub async fn refresh(self: &Arc<Self>, request: RefreshRequest) -> Result<Shipment, Problem> {
        let latest = self.find(&self.shipment(&request.run)?.run)?;
        // Its client may have seen its result a moment ago.
        if let Some(leaving) = self.active(&latest.run).filter(|_| latest.state() == RunState::Ended) {
            leaving.ended().await;
        }
        let shipment = self.shipment(&request.run)?;
        let Some(watch) = self.watch(&shipment) else { return Ok(shipment) };
        let caller = request.caller.unwrap_or_default();
        let environment = admit::environment(&caller);
        let settings = self.services.user_settings(&environment)?;
        let has_key =
            backends::state(&shipment.backend, &self.services.paths, &settings, &environment).available;
        // A client that has no token, or the same one and no key, takes nothing away.
        if let Ok(forge) = self.services.connect(&shipment.repo, &environment).await
            && (has_key || !watch.has_token_of(&forge))
        {
            watch.lend(caller, forge);
        }
        // A client that hangs up must not cut a merge or a reaction short.
        let runs = Arc::clone(self);
        let looked = tokio::spawn(async move { runs.look(&shipment.session, &watch).await });
        looked.await.map_err(|error| Problem::internal(error.to_string()))??;
        self.shipment(&request.run)
    }

    /// The watch on the shipment's pull request, if that is open. It starts if there was none.
    pub(super) fn watch(self: &Arc<Self>, shipment: &Shipment) -> Option<Arc<Watch>> {
        if shipment.pull_request == 0 || shipment.state().is_final() {
            return None;
        }
        let start = || {
            let watch = Arc::<Watch>::default();
            tokio::spawn(Arc::clone(self).keep_looking(shipment.session.clone(), Arc::clone(&watch)));
            watch
        };
        Some(Arc::clone(self.services.watches.0.lock().entry(shipment.session.clone()).or_insert_with(start)))
    }

    async fn keep_looking(self: Arc<Self>, session: String, watch: Arc<Watch>) {
        loop {
            let settings = Settings::of_file(&self.services.paths.settings());
            let seconds = settings.map_or_else(Shipping::default, |settings| settings.ship).poll_seconds;
            tokio::select! {
                () = tokio::time::sleep(Duration::from_secs(seconds.get().into())) => {}
                () = watch.over.cancelled() => return,
                () = self.stopped() => return,
            }
            if let Err(problem) = self.look(&session, &watch).await {
                tracing::warn!(%problem, session, "cannot look at a pull request");
            }
        }
    }
}

impl Watch {
    pub fn lend(&self, caller: Caller, forge: Arc<Forge>) {
        *self.lender.lock() = Some(caller);
        if !self.has_token_of(&forge) {
            *self.forge.lock() = Some(forge);
        }
    }

    fn has_token_of(&self, forge: &Forge) -> bool {
        self.forge
            .lock()
            .as_ref()
            .is_some_and(|kept| kept.token().expose_secret() == forge.token().expose_secret())
    }
}
