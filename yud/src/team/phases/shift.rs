//! One stretch of a member's work, from its desk being set up to its processes being gone.

use std::sync::Arc;
use std::time::Instant;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{AgentEnded, AgentStarted};

use super::Team;
use super::record::{Member, SEARCHER};
use crate::agent::CODING;
use crate::events::{Log, Stop, elapsed_ms};
use crate::store::{self, Tables};
use crate::task::Task;
use crate::tools::Desk;

const SEARCH: &str = "search";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Searcher,
    Architect,
    Coder,
    Reviewer,
    Integrator,
}

impl Role {
    fn agent_type(self) -> &'static str {
        match self {
            Self::Searcher => SEARCH,
            Self::Architect => "plan",
            Self::Coder | Self::Integrator => CODING,
            Self::Reviewer => "review",
        }
    }

    fn phase(self) -> &'static str {
        match self {
            Self::Searcher | Self::Architect => "research",
            Self::Coder => "coding",
            Self::Reviewer => "review",
            Self::Integrator => "integration",
        }
    }

    fn forks_searcher(self) -> bool {
        matches!(self, Self::Coder | Self::Integrator)
    }
}

/// Who is to be equipped, and where.
pub struct Post {
    pub log: Arc<Log>,
    pub session: String,
    pub agent_type: &'static str,
    /// The type whose model and effort it has. A fork keeps its parent's, or it would lose the cache.
    pub model_of: &'static str,
    /// The part in whose worktree it works. Without one it is in the user's files.
    pub worktree: Option<String>,
}

pub(super) struct Shift {
    pub task: Task,
    started: Instant,
}

impl Team {
    /// Gives the member a conversation and a part, unless it has them.
    pub(super) fn enlist(&self, name: &str, role: Role) -> Result<(), Stop> {
        if self.read(|record| record.members.contains_key(name)) {
            return Ok(());
        }
        let parent = match role {
            // So that `--continue` carries over what was said before.
            Role::Searcher => Some(self.premises.session.clone()),
            Role::Coder | Role::Integrator => {
                Some(self.read(|record| record.member(SEARCHER).cloned())?.session)
            }
            Role::Architect | Role::Reviewer => None,
        };
        let (part, session) = (store::new_id(), store::new_id());
        let rows = |tables: &Tables| {
            match &parent {
                Some(parent) => tables.fork_session(parent, &session)?,
                None => tables.add_session(&session, &tables.thread(&self.premises.session)?.workspace)?,
            }
            tables.add_part(&part, &session, self.log.run())
        };
        let member = Member { part: part.clone(), session: session.clone(), unheard: String::new() };
        self.commit(
            |record| {
                record.members.insert(name.into(), member);
                Ok(())
            },
            |save| self.log.store().write(|tables| rows(tables).and_then(|()| save(tables))),
        )
    }

    /// Sets the member to work in the worktree of `host`, and tells it what was posted to it.
    /// If that opens its conversation, `task` follows.
    pub(super) async fn start_shift(
        &self,
        name: &str,
        role: Role,
        task: &str,
        host: Option<&str>,
    ) -> Result<Shift, Stop> {
        let Member { session, unheard, .. } = self.read(|record| record.member(name).cloned())?;
        let (log, agent_type) = (self.log_of(name)?, role.agent_type());
        let post = Post {
            log: Arc::clone(&log),
            session,
            agent_type,
            model_of: if role.forks_searcher() { SEARCH } else { agent_type },
            worktree: host.map(|host| self.part_of(host)).transpose()?,
        };
        let mut shift = Shift { task: self.premises.venue.equip(post).await?, started: Instant::now() };
        self.occupied.lock().push(Arc::clone(&shift.task.desk));
        shift.task.agent.take_seat().await;
        let (agent_type, phase) = (agent_type.into(), role.phase().into());
        log.append(Kind::AgentStarted(AgentStarted { agent_type, task: task.into(), phase }))?;
        if !unheard.is_empty() {
            if shift.task.agent.has_begun()? {
                shift.task.agent.tell(&unheard)?;
            } else if role.forks_searcher() {
                shift.task.agent.begin_as_fork(&unheard, task)?;
            } else {
                shift.task.agent.begin(&unheard, task)?;
            }
            self.amend(|record| record.member_mut(name).map(|member| member.unheard.clear()))?;
        }
        Ok(shift)
    }

    /// Passes on how the work ended, once the member's processes are gone.
    pub(super) async fn end_shift<T>(&self, shift: &Shift, ended: Result<T, Stop>) -> Result<T, Stop> {
        let (desk, steps) = (&shift.task.desk, shift.task.agent.steps());
        self.vacate(desk).await?;
        let summary =
            ended.as_ref().map_or_else(|stop| stop.cause.clone(), |_| format!("done at step {steps}"));
        let elapsed_ms = elapsed_ms(shift.started);
        desk.log.append(Kind::AgentEnded(AgentEnded { ok: ended.is_ok(), summary, steps, elapsed_ms }))?;
        ended
    }

    /// Stops every member that is at work, and records what its last command had changed.
    pub(super) async fn send_home(&self) -> store::Result<()> {
        self.modules.lock().await.shutdown().await;
        let occupied = self.occupied.lock().clone();
        futures::future::join_all(occupied.iter().map(|desk| self.vacate(desk))).await.into_iter().collect()
    }

    async fn vacate(&self, desk: &Arc<Desk>) -> store::Result<()> {
        self.premises.venue.strike(desk.shell.stage()).await;
        desk.changes.settle().await?;
        self.occupied.lock().retain(|other| !Arc::ptr_eq(other, desk));
        Ok(())
    }
}
