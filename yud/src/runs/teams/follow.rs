//! One viewer's place in a team's log, which is always read from the store.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::watch;
use yu_proto::Problem;
use yu_proto::v1::{Mail, TeamState, WatchMailRequest};

use crate::runs::Runs;

const PAGE: u32 = 64;

pub struct MailFollower {
    runs: Arc<Runs>,
    team: String,
    after_seq: u64,
    page: VecDeque<Mail>,
    /// `None` once no more mail is awaited.
    news: Option<watch::Receiver<()>>,
}

impl Runs {
    pub async fn follow_mail(self: &Arc<Self>, request: WatchMailRequest) -> Result<MailFollower, Problem> {
        let WatchMailRequest { team, after_seq, follow, caller } = request;
        let team = self.find_team(&team)?;
        if let Some((caller, admission)) = self.admit_lender(&team, caller)? {
            self.lend(&team.team, caller, &admission)?;
        }
        self.tend(&team.team).await?;
        let news = follow.then(|| self.services.teams.bell.subscribe());
        Ok(MailFollower { runs: Arc::clone(self), team: team.team, after_seq, page: VecDeque::new(), news })
    }

    /// Whether the team's log is complete.
    async fn has_wound_up(&self, team: &str) -> Result<bool, Problem> {
        let _tending = self.services.teams.tending.lock().await;
        let team = self.find_team(team)?;
        Ok(team.state() != TeamState::Active && self.report_results(&team)?)
    }
}

impl MailFollower {
    pub async fn next(&mut self) -> Result<Option<Mail>, Problem> {
        while self.page.is_empty() {
            if self.news.is_some() && self.runs.has_wound_up(&self.team).await? {
                self.news = None;
            }
            let store = &self.runs.services.store;
            self.page = store.read(|tables| tables.mail(&self.team, self.after_seq, PAGE))?.into();
            let Some(news) = self.news.as_mut().filter(|_| self.page.is_empty()) else { break };
            tokio::select! {
                _ = news.changed() => {}
                () = self.runs.stopped() => {
                    return Err(Problem::unavailable("the daemon was stopped").hint("The team and its mail are kept."));
                }
            }
        }
        Ok(self.page.pop_front().inspect(|mail| self.after_seq = mail.seq))
    }
}
