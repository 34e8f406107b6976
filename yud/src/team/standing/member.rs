//! What makes an ordinary run a member's: its instructions, its mailbox and its capabilities.

use std::sync::Arc;

use yu_proto::Problem;
use yu_proto::v1::{StopReason, Team, TeamState};

use super::tools::{TeamSend, TeamTask};
use super::{Author, Bell, mail};
use crate::agent::{AgentType, Briefing, Form, Mailbox};
use crate::events::{Log, Stop};
use crate::store::{self, Speaker, Store, Tables};
use crate::tools::Tool;

const INSTRUCTIONS: &str = include_str!("member.md");

/// The team's capabilities come with this tool, which even the read-only types have.
pub(super) const RIGHT: &str = "read";

/// The types that classify or commit have flows of their own, and could not answer mail.
pub(super) fn can_serve(agent_type: &AgentType) -> bool {
    agent_type.rights.allows(RIGHT) && !matches!(agent_type.answer, Form::Commit | Form::Route)
}

/// A member during one of its runs.
pub struct Member {
    store: Store,
    bell: Arc<Bell>,
    team: String,
    name: String,
    session: String,
    run: String,
}

impl Member {
    /// `None` if the session is no member's.
    pub fn of(session: &str, log: &Log, bell: &Arc<Bell>) -> store::Result<Option<Arc<Self>>> {
        let membership = log.store().read(|tables| tables.membership(session))?;
        Ok(membership.map(|(team, name)| {
            let (store, bell) = (log.store().clone(), Arc::clone(bell));
            Arc::new(Self { store, bell, team, name, session: session.into(), run: log.run().into() })
        }))
    }

    /// The type keeps its model, rights and instructions. Mail can ask for anything, so the answer is prose.
    pub fn cast(&self, agent_type: &AgentType) -> store::Result<Arc<AgentType>> {
        let (team, members) =
            self.store.read(|tables| Ok((tables.team(&self.team)?, tables.members(&self.team)?)))?;
        let roster: Vec<_> = members.iter().map(|it| format!("{} ({})", it.name, it.agent_type)).collect();
        let instructions = format!(
            "{}\n\nYou are {} in the team {}: {}. {INSTRUCTIONS}",
            agent_type.instructions,
            self.name,
            team.name,
            roster.join(", ")
        );
        let (answer, briefing) = (Form::Prose, Briefing::None);
        Ok(Arc::new(AgentType { instructions, answer, briefing, ..agent_type.clone() }))
    }

    pub fn capabilities(self: &Arc<Self>) -> [Arc<dyn Tool>; 2] {
        [Arc::new(TeamSend(Arc::clone(self))), Arc::new(TeamTask(Arc::clone(self)))]
    }

    /// Does something to the team in one transaction, and has those woken whom it concerns.
    pub(super) fn act<T>(
        &self,
        act: impl FnOnce(&Tables, &Team, Author) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let author = Author::Member { name: &self.name, run: &self.run };
        let done = self.store.transact(|tables| act(tables, &tables.team(&self.team)?, author))?;
        self.bell.ring(&self.team);
        Ok(done)
    }
}

impl Mailbox for Member {
    fn permit_step(&self) -> Result<(), Stop> {
        let stop = self.store.write(|tables| {
            let team = tables.team(&self.team)?;
            if team.state() != TeamState::Active {
                return Ok(Some(Stop::new(StopReason::Cancelled, "the team was shut down", "")));
            }
            let spent = mail::pause_if_spent(tables, &team)?;
            Ok(spent.map(|cause| Stop::new(StopReason::Budget, cause, mail::go_on(&team))))
        })?;
        stop.map_or(Ok(()), Err)
    }

    fn peek(&self) -> store::Result<Option<String>> {
        self.store.read(|tables| {
            let Some(oldest) = tables.oldest_unread(&self.session)? else { return Ok(None) };
            Ok(tables.team(&self.team)?.pause.is_empty().then(|| mail::letter(&oldest)))
        })
    }

    fn take(&self, tables: &Tables) -> store::Result<Speaker> {
        let Some(oldest) = tables.oldest_unread(&self.session)? else { return Ok(Speaker::Teammate) };
        tables.mark_read(&self.session, oldest.seq, &self.run)?;
        Ok(mail::speaker(&oldest))
    }
}
