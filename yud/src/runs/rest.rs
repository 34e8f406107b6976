//! Giving memory back when there is nothing to do.

use std::sync::Arc;
use std::time::Duration;

use super::Runs;
use crate::exec;

/// The next task pays a few milliseconds for it, which a burst of tasks should not.
const REST: Duration = Duration::from_secs(5);

impl Runs {
    /// Shrinks the daemon once after each spell of work. At rest it has no timer.
    pub async fn shrink_at_rest(self: Arc<Self>) {
        let mut commits = self.services.store.commits();
        loop {
            commits.mark_unchanged();
            tokio::time::sleep(REST).await;
            if commits.has_changed().is_ok_and(|changed| !changed) && self.active_count() == 0 {
                exec::release_memory();
                exec::release_code();
            }
            if commits.changed().await.is_err() {
                return;
            }
        }
    }
}
