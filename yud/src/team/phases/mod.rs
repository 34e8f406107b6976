//! The flow of a team run: research, code, review, integrate.
//!
//! Each member is an ordinary task in a conversation of its own. All else that a resumed run needs is the `Record`,
//! which is stored with the event of each move.

mod integrate;
mod modules;
mod outcome;
mod papers;
mod record;
mod research;
mod shift;
mod words;
mod worktrees;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{ModuleMoved, ModuleState, Outcome, RunResult, Started, TeamMoved, TeamPhase};

pub use outcome::unapplied_parts;
pub use shift::Post;

use crate::context::{json, parse};
use crate::events::{Log, Stop};
use crate::shell::Stage;
use crate::store::{self, Tables};
use crate::task::Task;
use crate::tools::Desk;
use crate::workspace::Tree;
use integrate::Integration;
use record::Record;

/// What a team needs of the run that it is.
#[async_trait]
pub trait Venue: Send + Sync {
    async fn equip(&self, post: Post) -> Result<Task, Stop>;

    /// Ends the stage's processes.
    async fn strike(&self, stage: &Stage);

    /// A new copy of the user's present files for `part`, in place of any that it had.
    async fn make_worktree(&self, part: &str) -> Result<Arc<Tree>, Stop>;

    /// Puts the part's work on a ref, and removes its worktree. Says so if the worktree had to stay.
    async fn shelve(&self, part: &str) -> store::Result<Option<String>>;
}

/// Where a team works.
pub struct Premises {
    pub venue: Box<dyn Venue>,
    /// The run's own, in the user's files.
    pub desk: Arc<Desk>,
    pub session: String,
    /// Holds `context.md` and `plan.md`.
    pub papers: PathBuf,
    /// The places in the user's files that no run may write.
    pub guarded: Vec<PathBuf>,
}

pub struct Team {
    premises: Premises,
    log: Arc<Log>,
    task: String,
    record: Mutex<Record>,
    /// Each module has a task of its own, so that making one's worktree holds up no other.
    modules: tokio::sync::Mutex<JoinSet<Result<(), Stop>>>,
    /// The desks at which a member is at work.
    occupied: Mutex<Vec<Arc<Desk>>>,
}

impl Team {
    pub fn open(premises: Premises) -> store::Result<Arc<Self>> {
        let log = Arc::clone(&premises.desk.log);
        let record = log.store().read(|tables| stored(tables, log.run()))?.unwrap_or_default();
        let (modules, occupied) = Default::default();
        let Started { mut task, given_files, .. } = log.started()?;
        if !given_files.is_empty() {
            task = format!("The task is about these files: {}\n\n{task}", given_files.join(", "));
        }
        Ok(Arc::new(Self { premises, task, log, record: Mutex::new(record), modules, occupied }))
    }

    /// Goes on from where the record stands. `lead` is the run's own task, whose model is never asked.
    /// However this ends, and also if it is dropped, [`Self::disband`] must follow.
    pub async fn run(self: &Arc<Self>, lead: &mut Task, result: &mut RunResult) -> Result<Outcome, Stop> {
        let (mut failures, mut integration) = (None, Integration::default());
        loop {
            let (phase, is_whole) = self.read(|record| (record.phase(), record.unfinished().count() == 0));
            match phase {
                TeamPhase::Unspecified => self.begin()?,
                TeamPhase::Research => self.research().await?,
                TeamPhase::Planning => self.plan().await?,
                TeamPhase::Approval => self.seek_approval().await?,
                TeamPhase::Merging | TeamPhase::Checking | TeamPhase::Applied
                    if !is_whole && failures.is_none() =>
                {
                    self.enter(TeamPhase::Coding, "", |_| Ok(()))?
                }
                TeamPhase::Coding => failures = Some(self.build_modules(result).await?),
                TeamPhase::Merging => self.merge(&mut integration).await?,
                TeamPhase::Checking => self.check(&mut integration, result).await?,
                TeamPhase::Applying => self.apply(&mut integration, result).await?,
                TeamPhase::Applied => {
                    self.fail_if_unfinished(failures.unwrap_or_default())?;
                    let outcome = self.confirm(integration, lead, result).await?;
                    return Ok(self.weigh_reviews(outcome, result));
                }
            }
        }
    }

    fn begin(&self) -> Result<(), Stop> {
        self.log.store().write(|tables| tables.begin_run(self.log.run()))?;
        self.enter(TeamPhase::Research, "", |_| Ok(()))
    }

    fn read<T>(&self, look: impl FnOnce(&Record) -> T) -> T {
        look(&self.record.lock())
    }

    /// Moves to `phase`, together with `change`.
    fn enter(
        &self,
        phase: TeamPhase,
        detail: &str,
        change: impl FnOnce(&mut Record) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let event = Kind::TeamMoved(TeamMoved { phase: phase.into(), detail: detail.into() });
        self.commit(
            |record| record.move_to(phase).and_then(|()| change(record)),
            |save| self.log.append_with(event, save).map(drop),
        )
    }

    /// Moves a module to `state`, together with `change`.
    fn move_module(
        &self,
        name: &str,
        state: ModuleState,
        detail: &str,
        change: impl FnOnce(&mut Record) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let event = Kind::ModuleMoved(ModuleMoved { state: state.into(), detail: detail.into() });
        let log = self.log_of(name)?;
        self.commit(
            |record| record.module_mut(name)?.move_to(state).and_then(|()| change(record)),
            |save| log.append_with(event, save).map(drop),
        )
    }

    /// Changes the record, without a move.
    fn amend(&self, change: impl FnOnce(&mut Record) -> Result<(), Stop>) -> Result<(), Stop> {
        self.commit(change, |save| self.log.store().write(save))
    }

    /// The record changes only if `transact` has stored it, which it does by calling what it is given.
    fn commit(
        &self,
        change: impl FnOnce(&mut Record) -> Result<(), Stop>,
        transact: impl FnOnce(&dyn Fn(&Tables) -> store::Result<()>) -> store::Result<()>,
    ) -> Result<(), Stop> {
        let mut record = self.record.lock();
        let mut next = record.clone();
        change(&mut next)?;
        let text = json(&next)?;
        transact(&|tables| tables.save_team_record(self.log.run(), &text))?;
        *record = next;
        Ok(())
    }

    fn part_of(&self, member: &str) -> Result<String, Stop> {
        self.read(|record| Ok(record.member(member)?.part.clone()))
    }

    /// Whether the member was ever given a task.
    fn has_begun(&self, member: &str) -> Result<bool, Stop> {
        let part = self.part_of(member)?;
        Ok(self.log.store().read(|tables| tables.has_begun(&part))?)
    }

    fn log_of(&self, member: &str) -> Result<Arc<Log>, Stop> {
        Ok(Arc::new(self.log.for_member(self.part_of(member)?, member)))
    }
}

fn stored(tables: &Tables, run: &str) -> store::Result<Option<Record>> {
    tables.team_record(run)?.map(|text| parse(&text)).transpose()
}
