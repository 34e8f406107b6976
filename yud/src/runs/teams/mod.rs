//! What the user does with standing teams.

mod follow;
mod wake;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use yu_proto::Problem;
use yu_proto::v1::{
    BoardTask, Caller, CreateTeamRequest, ListBoardTasksRequest, ListBoardTasksResponse, ListTeamsRequest,
    ListTeamsResponse, Mail, SendMailRequest, Team, TeamMemberState, TeamState,
};

use super::admit::Admission;
use super::{Active, Page, Runs};
use crate::store::{Tables, Terms};
use crate::team::standing::board::Board;
use crate::team::standing::life::{self, Charter};
use crate::team::standing::{self, Author, Bell, mail};

const MAX_PAGE: u32 = 200;
/// How long a deletion is awaited. It goes on after that, but a step can take hours.
const DELETION_PATIENCE: Duration = Duration::from_secs(3);

/// What standing teams have in memory.
#[derive(Default)]
pub struct Teams {
    pub bell: Arc<Bell>,
    /// By team, the last client that brought a key.
    lenders: Mutex<HashMap<String, Caller>>,
    /// Held while members' results are reported or their runs are started, so that neither happens twice.
    tending: tokio::sync::Mutex<()>,
}

impl Runs {
    pub async fn create_team(&self, request: CreateTeamRequest) -> Result<Team, Problem> {
        let CreateTeamRequest { name, members, caller, options } = request;
        let (caller, options) = (unattended(caller.unwrap_or_default()), options.unwrap_or_default());
        if options.agent.is_some() || options.worktree {
            return Err(Problem::invalid("members have types of their own, and all work in your files")
                .hint("Leave out --agent and --worktree."));
        }
        let admission = Admission::new(&self.services, caller.clone(), options)?;
        let workspace = admission.project.root().to_string_lossy();
        let charter =
            Charter { name: &name, members: &members, workspace: &workspace, terms: &terms(&admission) };
        let _tending = self.services.teams.tending.lock().await;
        let team = charter.found(&self.services.store, &admission.types)?;
        self.lend(&team, caller, &admission)?;
        self.describe_team(self.find_team(&team)?)
    }

    pub fn teams(&self, request: &ListTeamsRequest) -> Result<ListTeamsResponse, Problem> {
        let page = Page { size: request.page_size, token: &request.page_token, sizes: MAX_PAGE..=MAX_PAGE };
        let (teams, next_page_token) = page.read(
            |team: &Team| team.name.clone(),
            |after, limit| self.services.store.read(|tables| tables.teams(&after.unwrap_or_default(), limit)),
        )?;
        let teams = teams.into_iter().map(|team| self.describe_team(team)).collect::<Result<_, _>>()?;
        Ok(ListTeamsResponse { teams, next_page_token })
    }

    /// The team once all that is due has happened, so that a member with unread mail is never shown as idle.
    pub async fn team(self: &Arc<Self>, name: &str) -> Result<Team, Problem> {
        let team = self.find_team(name)?.team;
        self.tend(&team).await?;
        self.describe_team(self.find_team(&team)?)
    }

    pub async fn shut_down_team(self: &Arc<Self>, name: &str) -> Result<Team, Problem> {
        let team = self.advance_team(name, TeamState::ShutdownRequested).await?;
        self.services.teams.lenders.lock().remove(&team);
        self.team(&team).await
    }

    pub async fn delete_team(self: &Arc<Self>, name: &str) -> Result<Team, Problem> {
        let team = self.advance_team(name, TeamState::Deleting).await?;
        let members = self.services.store.read(|tables| tables.members(&team))?;
        let working: Vec<_> = members.iter().filter_map(|member| self.active(&member.run)).collect();
        let _ = tokio::time::timeout(DELETION_PATIENCE, join_all(working.iter().map(Active::ended))).await;
        self.team(&team).await
    }

    pub async fn send_mail(&self, request: SendMailRequest) -> Result<Mail, Problem> {
        let SendMailRequest { team, to, text, caller } = request;
        self.speak(&team, caller, |tables, team| mail::send(tables, team, Author::User, &to, &text)).await
    }

    pub async fn change_board(
        &self,
        team: &str,
        caller: Option<Caller>,
        change: impl FnOnce(&Board) -> Result<BoardTask, Problem>,
    ) -> Result<BoardTask, Problem> {
        self.speak(team, caller, |tables, team| change(&Board { tables, team, author: Author::User })).await
    }

    pub fn board_task(&self, team: &str, id: &str) -> Result<BoardTask, Problem> {
        let team = &self.find_team(team)?;
        self.services.store.transact(|tables| Board { tables, team, author: Author::User }.get(id))
    }

    pub fn board_tasks(&self, request: &ListBoardTasksRequest) -> Result<ListBoardTasksResponse, Problem> {
        let team = self.find_team(&request.team)?.team;
        let page = Page { size: request.page_size, token: &request.page_token, sizes: MAX_PAGE..=MAX_PAGE };
        let (tasks, next_page_token) = page.read(
            |task: &BoardTask| task.id.parse().unwrap_or_default(),
            |after, limit| {
                self.services.store.read(|tables| tables.board_tasks(&team, after.unwrap_or_default(), limit))
            },
        )?;
        Ok(ListBoardTasksResponse { tasks, next_page_token })
    }

    /// A member's conversation takes mail only, and lasts as long as its team.
    pub(super) fn refuse_member_session(&self, session: &str) -> Result<(), Problem> {
        let Some((team, member)) = self.services.store.read(|tables| tables.membership(session))? else {
            return Ok(());
        };
        let team = self.find_team(&team)?.name;
        Err(Problem::precondition(format!("session {session} belongs to {member} of team {team}")).hint(
            format!("Write to it with `yuctl team send {team} {member} TEXT`, or delete the team first."),
        ))
    }

    /// The user's word, which lifts whatever has held the team, and brings it a key.
    async fn speak<T>(
        &self,
        name: &str,
        caller: Option<Caller>,
        word: impl FnOnce(&Tables, &Team) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let _tending = self.services.teams.tending.lock().await;
        let team = self.find_team(name)?;
        let lender = self.admit_lender(&team, caller)?;
        // Reported later, a run that has ended already would stop its member again.
        self.report_results(&team)?;
        let said = self.services.store.transact(|tables| {
            tables.attend_team(&team.team)?;
            word(tables, &team)
        })?;
        self.services.teams.bell.ring(&team.team);
        lender.map_or(Ok(()), |(caller, admission)| self.lend(&team.team, caller, &admission))?;
        Ok(said)
    }

    /// The client as the team's runs would have it, if the team can still start any.
    fn admit_lender(
        &self,
        team: &Team,
        caller: Option<Caller>,
    ) -> Result<Option<(Caller, Admission)>, Problem> {
        let Some(caller) = caller.filter(|_| team.state() == TeamState::Active) else { return Ok(None) };
        let terms = self.services.store.read(|tables| tables.terms(&team.team))?;
        let caller = unattended(Caller { directory: terms.caller.directory, ..caller });
        let admission = Admission::new(&self.services, caller.clone(), terms.options)?;
        Ok(Some((caller, admission)))
    }

    /// Has the team's next runs be this client's, unless it has no key.
    fn lend(&self, team: &str, caller: Caller, admission: &Admission) -> Result<(), Problem> {
        if admission.endpoint.is_some() {
            self.services.store.write(|tables| tables.set_terms(team, &terms(admission)))?;
            self.services.teams.lenders.lock().insert(team.into(), caller);
        }
        Ok(())
    }

    /// Returns the team's id.
    async fn advance_team(&self, name: &str, to: TeamState) -> Result<String, Problem> {
        let _tending = self.services.teams.tending.lock().await;
        let team = self.find_team(name)?.team;
        self.services.store.transact(|tables| life::advance(tables, &team, to))?;
        self.services.teams.bell.ring(&team);
        Ok(team)
    }

    fn find_team(&self, name: &str) -> Result<Team, Problem> {
        self.services.store.transact(|tables| standing::find(tables, name))
    }

    fn describe_team(&self, team: Team) -> Result<Team, Problem> {
        let mut members = self.services.store.read(|tables| tables.members(&team.team))?;
        for member in members.iter_mut().filter(|member| self.is_active(&member.run)) {
            let is_asking = self.inbox().holds(&member.run);
            member.set_state(if is_asking { TeamMemberState::Waiting } else { TeamMemberState::Working });
            member.cause.clear();
        }
        Ok(Team { members, ..team })
    }
}

/// No terminal follows a member's run, so its questions wait for `yuctl approve`.
fn unattended(caller: Caller) -> Caller {
    Caller { attended: false, detached: true, ..caller }
}

fn terms(admission: &Admission) -> Terms {
    Terms {
        caller: admission.stored_caller(),
        options: admission.options.clone(),
        may_use_login: admission.may_use_login,
        budget_usd: admission.settings.budget_usd.get(),
        reply_limit: admission.settings.team_reply_limit,
    }
}
