//! Making sure, while the model thinks, that the watcher has missed nothing of a run's commands.
//! The gate then need not keep the user waiting for a look at every file.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::task::{block_in_place, yield_now};
use tokio_util::task::AbortOnDropHandle;

use super::Tree;
use super::index::Scope;
use crate::store;

/// Commands that follow each other more closely than this get one audit between them.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Audit(Mutex<Option<AbortOnDropHandle<bool>>>);

impl Audit {
    pub fn restart(&self, tree: Arc<Tree>) {
        let audit = tokio::spawn(async move {
            tokio::time::sleep(PAUSE).await;
            tree.is_as_last_seen().await.unwrap_or(false)
        });
        *self.0.lock() = Some(AbortOnDropHandle::new(audit));
    }

    /// Tells whether it had finished and found nothing.
    pub fn stop(&self) -> bool {
        matches!(self.0.lock().take().and_then(FutureExt::now_or_never), Some(Ok(true)))
    }
}

impl Tree {
    /// Whether the metadata of every file and folder agrees with what a watcher has said.
    /// It looks at a few at a time, so that nobody waits for it.
    pub(super) async fn is_as_last_seen(&self) -> store::Result<bool> {
        let mut state = self.state().await?;
        if !state.index.is_watched() {
            return Ok(false);
        }
        block_in_place(|| self.refresh_for_turns(&mut state, Scope::Touched, None))?;
        let mut folders = state.index.every_folder().into_iter().peekable();
        drop(state);
        while folders.peek().is_some() {
            let state = self.state().await?;
            if block_in_place(|| state.index.has_missed_in_next(&mut folders)) {
                return Ok(false);
            }
            drop(state);
            yield_now().await;
        }
        Ok(true)
    }
}
