//! Telling the user's webhooks what happens. A message is stored first, and sent until it is accepted.

mod courier;
mod news;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

pub use news::{News, Topic};

use crate::config::{Settings, Webhooks};
use crate::store::{self, Delivery, Store, Tables};

pub struct Outbox {
    store: Store,
    /// The user's own file. No project has a say.
    settings: PathBuf,
    /// As they were last read. They stand in while the file is faulty.
    hooks: Mutex<Option<Arc<Webhooks>>>,
    added: Notify,
}

impl Outbox {
    /// Starts on what an earlier daemon left unsent.
    pub fn open(store: Store, settings: PathBuf) -> Arc<Self> {
        let outbox = Arc::new(Self { store, settings, hooks: Mutex::default(), added: Notify::new() });
        tokio::spawn(Arc::clone(&outbox).deliver());
        outbox
    }

    /// Stores news of `run` for each webhook that wants it, in the transaction that makes it true.
    pub fn add(&self, tables: &Tables, run: &str, news: &News) -> store::Result<()> {
        let Some(hooks) = self.hooks().filter(|hooks| !hooks.is_empty()) else { return Ok(()) };
        let Some(run) = tables.runs_named(run)?.pop() else { return Ok(()) };
        let shipment = tables.docket(&run.session)?.map(|docket| docket.shipment);
        let id = format!("msg_{}{}", store::new_id(), store::new_id());
        let body = news.body(&id, &run, shipment.as_ref());
        for (name, hook) in hooks.iter() {
            if hook.levels.contains(&news.topic.level()) && (hook.runs || shipment.is_some()) {
                let (id, hook, run, body) = (id.clone(), name.clone(), run.run.clone(), body.clone());
                tables.save_delivery(&Delivery {
                    id,
                    hook,
                    run,
                    body,
                    failures: 0,
                    due_ms: store::now_ms(),
                })?;
                // The courier cannot read the store before the transaction has ended.
                self.added.notify_one();
            }
        }
        Ok(())
    }

    /// For news that no transaction goes with.
    pub fn post(&self, run: &str, news: &News) {
        if let Err(error) = self.store.write(|tables| self.add(tables, run, news)) {
            tracing::warn!(%error, "cannot store a webhook's message");
        }
    }

    /// `None` if the settings have been faulty since the daemon started.
    fn hooks(&self) -> Option<Arc<Webhooks>> {
        let mut hooks = self.hooks.lock();
        if let Some(settings) = Settings::of_file(&self.settings) {
            *hooks = Some(Arc::new(settings.webhooks));
        }
        hooks.clone()
    }
}
