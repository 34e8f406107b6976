//! How a change to a team's tables becomes known, so that nothing polls them.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

#[derive(Default)]
pub struct Bell {
    /// Each team is here once, however often it rings.
    unanswered: Mutex<VecDeque<String>>,
    rung: Notify,
    news: watch::Sender<()>,
}

impl Bell {
    /// The team may have members to wake, or a run to report.
    pub fn ring(&self, team: &str) {
        let mut unanswered = self.unanswered.lock();
        if !unanswered.iter().any(|other| other == team) {
            unanswered.push_back(team.into());
        }
        self.rung.notify_one();
    }

    /// The next team that has rung. Safe to cancel.
    pub async fn answer(&self) -> String {
        loop {
            if let Some(team) = self.unanswered.lock().pop_front() {
                return team;
            }
            self.rung.notified().await;
        }
    }

    /// Tells viewers to read their team's log again.
    pub fn publish(&self) {
        self.news.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }
}
