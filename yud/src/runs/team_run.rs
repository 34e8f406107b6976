//! Driving a run that a team carries out, and equipping its members as runs are equipped.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::task::block_in_place;
use yu_proto::Problem;
use yu_proto::v1::{Outcome, RunResult, RunState};

use super::admit::Admission;
use super::drive::Driver;
use super::{Runs, Services, Slot, scratch};
use crate::agent::{AgentType, Steering, dispatch};
use crate::config::LanguageServers;
use crate::deepseek::Endpoint;
use crate::events::Stop;
use crate::shell::Stage;
use crate::store::{self, Worktree};
use crate::task::Task;
use crate::team::phases::{Post, Premises, Team, Venue};
use crate::workspace::Tree;

impl Admission {
    pub(super) fn is_team(&self) -> bool {
        self.options.agent.as_deref() == Some(dispatch::TEAM)
    }

    pub(super) fn expect_repository(&self) -> Result<(), Problem> {
        if self.project.git_dirs().is_empty() {
            let cause =
                format!("a team needs git, and {} is in no git repository", self.project.root().display());
            return Err(Problem::precondition(cause)
                .hint("Run `git init` there, or give the task to `yuctl coding`."));
        }
        Ok(())
    }
}

impl Driver {
    pub(super) async fn drive_team(
        &self,
        lead: Arc<AgentType>,
        endpoint: Endpoint,
        result: &mut RunResult,
    ) -> Result<Outcome, Stop> {
        let stage = Arc::new(Stage::new(self.spec(), None));
        let mut lead = self.task(lead, &endpoint, Arc::clone(&stage))?;
        let team = Team::open(Premises {
            venue: Box::new(Outfitter {
                run: self.with(self.admission.clone(), self.slot.clone()),
                endpoint,
            }),
            desk: Arc::clone(&lead.desk),
            session: self.slot.session.clone(),
            papers: self.services.papers().join(self.slot.log.run()),
            guarded: self.services.guarded(&self.admission.workspace),
        })?;
        let ended = self.unless_halted(team.run(&mut lead, result)).await;
        scratch::strike(&stage).await;
        team.disband(ended.as_ref().err(), &mut lead, result).await?;
        ended
    }

    fn with(&self, admission: Admission, slot: Slot) -> Self {
        Self { services: Arc::clone(&self.services), admission, slot }
    }
}

struct Outfitter {
    run: Driver,
    endpoint: Endpoint,
}

#[async_trait]
impl Venue for Outfitter {
    async fn equip(&self, post: Post) -> Result<Task, Stop> {
        let (services, mut admission) = (&self.run.services, self.run.admission.clone());
        if let Some(part) = &post.worktree {
            admission.return_to_worktree(services, part).await?;
        }
        let (agent_type, part) = (admission.types.get(post.agent_type)?, post.log.run());
        let settings = Arc::make_mut(&mut admission.settings);
        dispatch::cast(settings, &*admission.types.get(post.model_of)?, "", "");
        // The step limit is for each stretch of work: a question or a review's findings bring a new one.
        let limit =
            if settings.given.max_turns { self.run.admission.settings.max_turns } else { agent_type.steps };
        let taken = services.store.read(|tables| tables.runs_named(part))?.pop().map_or(0, |part| part.steps);
        settings.max_turns = limit.saturating_add(taken);
        if post.worktree.is_some() {
            // Each would start cold, take gigabytes, and push out a server that the user's runs share.
            settings.language_servers = LanguageServers::none();
        }
        let steering = Arc::new(Steering::new(services.store.clone(), part.into()));
        let member = self.run.with(
            admission,
            Slot { log: post.log, session: post.session, steering, ..self.run.slot.clone() },
        );
        Ok(member.task(agent_type, &self.endpoint, Arc::new(Stage::new(member.spec(), None)))?)
    }

    async fn strike(&self, stage: &Stage) {
        stage.end_foreground().await;
        scratch::strike(stage).await;
    }

    async fn make_worktree(&self, part: &str) -> Result<Arc<Tree>, Stop> {
        let (services, admission) = (&self.run.services, &self.run.admission);
        services.store.write(|tables| tables.unassign_worktree(part))?;
        services.shelve(part).await?;
        let (worktree, copy) = services.make_worktree(part, &admission.workspace).await?;
        if let Some(Worktree { origin, lent, .. }) = admission.worktree.clone() {
            // Under `--worktree` the copy is of a copy, which has only borrowed what there is to lend.
            services.store.write(|tables| tables.save_worktree(&Worktree { origin, lent, ..worktree }))?;
        }
        Ok(services.trees.get(&copy))
    }

    async fn shelve(&self, part: &str) -> store::Result<Option<String>> {
        self.run.services.shelve(part).await
    }
}

impl Runs {
    /// Its members' work is in their worktrees alone, which would go with the session.
    pub(super) fn refuse_parked_team(&self, session: &str) -> Result<(), Problem> {
        let Some(run) = self.services.store.read(|tables| tables.parked_team_run(session))? else {
            return Ok(());
        };
        Err(Problem::precondition(format!("run {run} of that session has a team's work in worktrees")).hint(
            format!("First `yuctl resume {run}`, or `yuctl cancel {run}`, which keeps the work on refs."),
        ))
    }

    /// Clears away the worktrees that a parked team run has left.
    pub(super) async fn shelve_parked(&self, run: &str) -> Result<(), Problem> {
        let _none_resumes = self.resuming.lock().await;
        if self.find(run)?.state() == RunState::Parked {
            for part in self.services.store.read(|tables| tables.parts(run))? {
                self.services.shelve(&part).await?;
            }
        }
        Ok(())
    }
}

impl Services {
    /// Removes a part's worktree once its work is on a ref. Says so if it had to stay.
    async fn shelve(&self, part: &str) -> store::Result<Option<String>> {
        let (made, assigned) =
            self.store.read(|tables| Ok((tables.worktree(part)?, tables.worktree_of(part)?)))?;
        match (made.filter(|made| !made.removed), assigned) {
            (None, _) => Ok(None),
            // It was never finished, so nobody has worked in it.
            (Some(unfinished), None) => self.delete_worktree(&unfinished).map(|()| None),
            (Some(worktree), Some(_)) => {
                let note = self.remove_worktree(&worktree, &*self.catch_up(&worktree).await?)?;
                Ok(note.filter(|_| worktree.root.exists()))
            }
        }
    }

    /// Holds a folder for each team run.
    pub(super) fn papers(&self) -> PathBuf {
        self.paths.state.join("teams")
    }

    /// Removes the folders of the team runs that were deleted or pruned.
    pub(super) fn prune_papers(&self) -> store::Result<()> {
        for folder in self.papers().read_dir().into_iter().flatten().flatten() {
            let run = folder.file_name().to_string_lossy().into_owned();
            if self.store.read(|tables| Ok(tables.team_record(&run)?.is_none() || tables.is_pruned(&run)?))? {
                block_in_place(|| scratch::remove(&folder.path()));
            }
        }
        Ok(())
    }
}
