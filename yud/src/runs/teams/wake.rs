//! Starting the runs that a team's mail calls for.
//!
//! All that is due is read from the tables, never from what has just happened. So tending a team once more
//! does no harm, and recovery from a crash is to tend every team.

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::{
    Caller, ResumeRequest, RunOptions, SubmitRequest, Team, TeamMember, TeamMemberState, TeamState,
};

use crate::runs::Runs;
use crate::store::Terms;
use crate::team::standing::{life, mail};

impl Runs {
    /// Takes over an earlier daemon's teams, and from then on tends each one that rings.
    pub(in crate::runs) fn keep_teams(self: &Arc<Self>) -> Result<(), Problem> {
        let (store, bell) = (&self.services.store, Arc::clone(&self.services.teams.bell));
        for team in store.read(|tables| tables.teams("", u32::MAX))? {
            if team.state() == TeamState::Creating {
                store.transact(|tables| life::advance(tables, &team.team, TeamState::Failed))?;
            }
            bell.ring(&team.team);
        }
        let runs = Arc::clone(self);
        tokio::spawn(async move {
            loop {
                let team = tokio::select! {
                    team = bell.answer() => team,
                    () = runs.stopped() => return,
                };
                if let Err(problem) = runs.tend(&team).await {
                    tracing::warn!(%problem, team, "cannot tend a team");
                }
            }
        });
        Ok(())
    }

    /// A run has left the session, which may be a member's.
    pub(in crate::runs) fn ring_team_of(&self, session: &str) {
        match self.services.store.read(|tables| tables.membership(session)) {
            Ok(Some((team, _))) => self.services.teams.bell.ring(&team),
            Ok(None) => {}
            Err(error) => tracing::warn!(%error, session, "cannot tell whether a session is a member's"),
        }
    }

    /// Reports the runs that have ended, wakes the members that have work, and ends a deletion.
    pub(super) async fn tend(self: &Arc<Self>, team: &str) -> Result<(), Problem> {
        let _tending = self.services.teams.tending.lock().await;
        let store = &self.services.store;
        let (team, members) = store.read(|tables| Ok((tables.team(team)?, tables.members(team)?)))?;
        for member in &members {
            self.tend_member(&team, member).await?;
        }
        if team.state() == TeamState::Deleting && members.iter().all(|member| self.is_resting(member)) {
            store.transact(|tables| life::advance(tables, &team.team, TeamState::Deleted))?;
        }
        self.services.teams.bell.publish();
        Ok(())
    }

    /// Tells whether all members are resting, and so have all been reported.
    pub(super) fn report_results(&self, team: &Team) -> Result<bool, Problem> {
        let members = self.services.store.read(|tables| tables.members(&team.team))?;
        let resting: Vec<_> = members.iter().filter(|member| self.is_resting(member)).collect();
        resting.iter().try_for_each(|member| self.report_result(team, member))?;
        Ok(resting.len() == members.len())
    }

    fn report_result(&self, team: &Team, member: &TeamMember) -> Result<(), Problem> {
        self.unstored.conclude(&self.services.store, |run| run == member.run)?;
        Ok(self.services.store.write(|tables| mail::report_result(tables, team, member))?)
    }

    fn is_resting(&self, member: &TeamMember) -> bool {
        self.active.lock().iter().all(|run| run.session != member.session)
    }

    async fn tend_member(self: &Arc<Self>, team: &Team, member: &TeamMember) -> Result<(), Problem> {
        // Resumed between the look and the start, the last run would read the mail that is the next one's task.
        let none_resumes = self.resuming.lock().await;
        if !self.is_resting(member) || self.drivers.is_closed() {
            return Ok(());
        }
        self.report_result(team, member)?;
        let store = &self.services.store;
        let is_interrupted = store.read(|tables| tables.interrupted_runs())?.contains(&member.run);
        let started = match (team.state() == TeamState::Active, is_interrupted) {
            (true, false) => self.wake(team, member).await,
            (true, true) => {
                drop(none_resumes);
                self.carry_on(team, member).await
            }
            (false, true) => {
                drop(none_resumes);
                self.cancel(&member.run).await?;
                return self.report_result(team, member);
            }
            (false, false) => Ok(()),
        };
        match started {
            Err(why) if !self.drivers.is_closed() => {
                Ok(store.write(|tables| mail::report_obstacle(tables, team, member, &why))?)
            }
            Ok(()) | Err(_) => Ok(()),
        }
    }

    /// Starts a run whose task is the member's oldest mail, if it has any that it may be given.
    async fn wake(self: &Arc<Self>, team: &Team, member: &TeamMember) -> Result<(), Problem> {
        let oldest = self.services.store.write(|tables| {
            let Some(oldest) = tables.oldest_unread(&member.session)? else { return Ok(None) };
            let (team, member) = (tables.team(&team.team)?, tables.member(&member.session)?);
            let is_stopped = member.is_none_or(|member| member.state() == TeamMemberState::Stopped);
            let is_paused = !team.pause.is_empty() || mail::pause_if_spent(tables, &team)?.is_some();
            Ok((!is_stopped && !is_paused).then_some(oldest))
        })?;
        let Some(oldest) = oldest else { return Ok(()) };
        let terms = self.services.store.read(|tables| tables.terms(&team.team))?;
        let request = SubmitRequest {
            task: mail::letter(&oldest),
            caller: Some(self.lender(team, &terms)?),
            options: Some(RunOptions { agent: Some(member.agent_type.clone()), ..terms.options }),
            session: Some(member.session.clone()),
            ..SubmitRequest::default()
        };
        self.start(request).await.map(drop)
    }

    /// Resumes the run that the last daemon's end interrupted.
    async fn carry_on(self: &Arc<Self>, team: &Team, member: &TeamMember) -> Result<(), Problem> {
        let terms = self.services.store.read(|tables| tables.terms(&team.team))?;
        let (run, caller) = (member.run.clone(), Some(self.lender(team, &terms)?));
        let resumed = self.resume(ResumeRequest { run, caller, ..ResumeRequest::default() }).await;
        let hint = format!("`yuctl cancel {}` gives up its interrupted run.", member.run);
        resumed.map(drop).map_err(|problem| problem.hint(hint))
    }

    /// The client whose key is in memory, or else the stored one if the saved login can stand in for its key.
    fn lender(&self, team: &Team, terms: &Terms) -> Result<Caller, Problem> {
        let lent = self.services.teams.lenders.lock().get(&team.team).cloned();
        let has_login = || terms.may_use_login && self.services.paths.saved_key().exists();
        lent.or_else(|| has_login().then(|| terms.caller.clone())).ok_or_else(|| {
            Problem::precondition("the team needs an API key").hint(format!(
                "Set DEEPSEEK_API_KEY, or save a key with `yuctl login`. Then `yuctl team send {} MEMBER TEXT` brings it.",
                team.name
            ))
        })
    }
}
