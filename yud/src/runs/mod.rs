//! Admitting, driving, cancelling and recovering runs.

mod admit;
mod audience;
mod changes;
mod code;
mod drive;
mod equip;
mod files;
mod idempotency;
mod knowledge;
mod mcp;
mod memory;
mod money;
mod off_peak;
mod overview;
mod page;
mod pictures;
mod recover;
mod rest;
mod resume;
mod retention;
mod route;
mod scratch;
mod sessions;
mod shipping;
mod submit;
mod team_run;
mod teams;
mod thoughts;
mod time_limit;
mod trace;
mod transfer;
mod trust;
mod unstored;
mod web;
mod worktrees;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{SetOnce, watch};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{
    Event, ListRunsRequest, ListRunsResponse, Outcome, Run, RunOptions, RunResult, RunState, StopReason,
    WatchRequest,
};
use yu_proto::{Paths, Problem};

use crate::agent::{Seats, Steering};
use crate::code::Pool;
use crate::config::{Environment, Project, Settings};
use crate::context::Warmth;
use crate::deepseek::Client;
use crate::events::{Follower, Live, Log, Stop};
use crate::policy::{Inbox, Reservations};
use crate::ship::Yard;
use crate::store::{self, Store, Tables};
use crate::webhooks::{News, Outbox};
use crate::workspace::Trees;
pub use admit::{environment, workspace};
use audience::Audiences;
use page::Page;
use recover::interrupted;
use shipping::Watches;
use teams::Teams;
use unstored::Unstored;

/// What all runs share.
struct Services {
    paths: Paths,
    store: Store,
    client: Arc<Client>,
    warmth: Arc<Warmth>,
    reservations: Arc<Reservations>,
    seats: Arc<Seats>,
    audiences: Audiences,
    teams: Teams,
    trees: Trees,
    yard: Yard,
    watches: Watches,
    language_servers: Arc<Pool>,
    mcp_servers: Arc<crate::mcp::Pool>,
    inbox: Arc<Inbox>,
    outbox: Arc<Outbox>,
    claims: idempotency::Claims,
    /// Holds each run's private folder.
    scratch: PathBuf,
    /// Held by the one undo or apply that is at work, and by whatever else looks into an idle worktree.
    transferring: tokio::sync::Mutex<()>,
}

impl Services {
    /// yu's folders, which no run may use.
    fn own_folders(&self) -> Vec<PathBuf> {
        [&self.paths.config, &self.paths.state, &self.paths.cache].map(Clone::clone).into()
    }

    /// Without any project's.
    fn user_settings(&self, environment: &Environment) -> Result<Settings, Problem> {
        Settings::load(&self.paths, &Project::default(), environment, &RunOptions::default())
    }
}

pub struct Runs {
    services: Arc<Services>,
    /// Oldest first.
    active: Mutex<Vec<Active>>,
    /// Two clients may try to resume one run at once.
    resuming: tokio::sync::Mutex<()>,
    /// Closed once the daemon is stopping.
    drivers: TaskTracker,
    viewers: TaskTracker,
    unstored: Unstored,
}

#[derive(Clone)]
struct Active {
    run: String,
    session: String,
    live: watch::Receiver<Live>,
    halt: Arc<SetOnce<Stop>>,
    steering: Arc<Steering>,
}

impl Active {
    async fn ended(&self) {
        let mut live = self.live.clone();
        while live.changed().await.is_ok() {}
    }
}

/// A run's place among the active ones.
#[derive(Clone)]
struct Slot {
    log: Arc<Log>,
    session: String,
    /// Set from outside to end the run.
    halt: Arc<SetOnce<Stop>>,
    steering: Arc<Steering>,
    /// The session that approvals are given for, which for a team's member is not its own.
    approving_session: String,
    /// Held while one of the run's agents has a question open.
    floor: Arc<tokio::sync::Mutex<()>>,
    /// The session's runs that were active before it.
    ahead: Vec<Active>,
    /// Keeps a stopping daemon waiting.
    _awaited: TaskTrackerToken,
}

impl Runs {
    /// Opens the database, and takes over what an earlier daemon left unfinished.
    pub async fn open(paths: Paths) -> Result<Arc<Self>, Problem> {
        let (store, scratch) = (Store::open(&paths.database())?, paths.cache.join("scratch"));
        let outbox = Outbox::open(store.clone(), paths.settings());
        let services = Arc::new(Services {
            outbox: Arc::clone(&outbox),
            trees: Trees::new(store.clone(), scratch.clone()),
            language_servers: Arc::new(Pool::new(scratch.clone())),
            mcp_servers: Arc::new(crate::mcp::Pool::new(scratch.clone())),
            yard: Yard::new(&paths.state, scratch.clone()),
            client: Arc::default(),
            warmth: Arc::default(),
            reservations: Arc::default(),
            seats: Arc::default(),
            inbox: Arc::new(Inbox::announcing(Box::new(move |run, question| {
                outbox.post(run, &News::of_question(question))
            }))),
            audiences: Audiences::default(),
            teams: Teams::default(),
            claims: idempotency::Claims::default(),
            watches: Watches::default(),
            transferring: tokio::sync::Mutex::default(),
            paths,
            store,
            scratch,
        });
        let leftovers = scratch::prepare(&services.scratch)?;
        services.recover(&leftovers).await?;
        scratch::clear(leftovers);
        let (active, resuming, viewers, unstored) = Default::default();
        let runs =
            Arc::new(Self { services, active, resuming, drivers: TaskTracker::new(), viewers, unstored });
        Arc::clone(&runs).resume_unattended().await?;
        runs.keep_teams()?;
        runs.keep_watches()?;
        Ok(runs)
    }

    /// Stores the event with which a run starts or resumes together with `rows`, and counts the run as active.
    fn register(
        &self,
        run: String,
        session: &str,
        event: Kind,
        rows: impl FnOnce(&Tables, &str) -> store::Result<()>,
    ) -> Result<(Event, Slot), Problem> {
        let mut active = self.active.lock();
        if self.drivers.is_closed() {
            return Err(Problem::unavailable("the daemon is stopping").hint("Ask the next one."));
        }
        let log = Arc::new(Log::open(self.services.store.clone(), run.clone())?);
        let event = log.append_with(event, |tables| rows(tables, &run))?;
        self.services.audiences.announce(session, &run, event.seq - 1);
        let ahead = active.iter().filter(|other| other.session == session).cloned().collect();
        let (session, halt) = (session.to_owned(), Arc::new(SetOnce::new()));
        let steering = Arc::new(Steering::new(self.services.store.clone(), run.clone()));
        let live = log.subscribe();
        active.push(Active {
            run,
            session: session.clone(),
            live,
            halt: Arc::clone(&halt),
            steering: Arc::clone(&steering),
        });
        let (approving_session, floor, _awaited) = (session.clone(), Arc::default(), self.drivers.token());
        Ok((event, Slot { log, session, halt, steering, approving_session, floor, ahead, _awaited }))
    }

    /// `drive` takes the run to its result.
    fn spawn(self: &Arc<Self>, slot: Slot, drive: impl Future<Output = store::Result<()>> + Send + 'static) {
        let runs = Arc::clone(self);
        tokio::spawn(async move {
            if let Err(error) = drive.await {
                runs.unstored.add(slot.log.run(), error);
            }
            // The log is dropped after this, so whoever sees it close finds the run no longer active.
            runs.active.lock().retain(|active| active.run != slot.log.run());
            runs.ring_team_of(&slot.session);
            drop(slot);
            if runs.active_count() == 0 {
                if let Err(error) = runs.services.prune_if_due().await {
                    tracing::warn!(%error, "cannot prune");
                }
                crate::exec::release_memory();
            }
        });
    }

    pub fn follow(&self, request: WatchRequest) -> Result<Follower, Problem> {
        let active = self.active.lock();
        let run = self.find(&request.run)?;
        let live = active.iter().find(|active| active.run == run.run).map(|active| active.live.clone());
        // Nobody has resumed it since a crash, so its viewer is told that it stopped.
        if live.is_none() && run.outcome() == Outcome::Unspecified {
            self.conclude_idle(&run, interrupted())?;
        }
        Ok(Follower::new(self.services.store.clone(), WatchRequest { run: run.run, ..request }, live))
    }

    /// Returns the run once it and its commands have ended.
    pub async fn cancel(&self, name: &str) -> Result<Run, Problem> {
        let (run, stop) =
            (self.find(name)?.run, Stop::new(StopReason::Cancelled, "the run was cancelled", ""));
        if let Some(active) = self.active(&run) {
            let _ = active.halt.set(stop.clone());
            active.ended().await;
        }
        self.shelve_parked(&run).await?;
        let _none_resumes = self.active.lock();
        if let parked = self.find(&run)?
            && parked.state() == RunState::Parked
        {
            self.conclude_idle(&parked, stop)?;
            self.ring_team_of(&parked.session);
        }
        self.find(&run)
    }

    fn conclude_idle(&self, run: &Run, stop: Stop) -> store::Result<()> {
        drive::conclude(
            &Log::open(self.services.store.clone(), run.run.clone())?,
            Err(stop),
            RunResult::default(),
        )
    }

    pub fn list(&self, request: &ListRunsRequest) -> Result<ListRunsResponse, Problem> {
        self.unstored.conclude(&self.services.store, |_| true)?;
        let page = Page { size: request.page_size, token: &request.page_token, sizes: page::LARGE };
        let (numbered, next_page_token) = page.read(
            |(number, _): &(i64, Run)| *number,
            |after, limit| self.services.store.read(|tables| tables.runs_after(request.ended, after, limit)),
        )?;
        let mut runs: Vec<_> = numbered.into_iter().map(|(_, run)| run).collect();
        runs.iter_mut()
            .filter(|run| self.inbox().holds(&run.run))
            .for_each(|run| run.set_state(RunState::Waiting));
        Ok(ListRunsResponse { runs, next_page_token })
    }

    pub fn inbox(&self) -> &Inbox {
        &self.services.inbox
    }

    pub fn active_count(&self) -> usize {
        self.active.lock().len()
    }

    /// Admits no more runs, interrupts the active ones, and returns how many they are.
    pub fn stop(&self) -> usize {
        let active = self.active.lock();
        self.drivers.close();
        active.iter().filter(|run| run.halt.set(interrupted()).is_ok()).count()
    }

    /// Admits no more runs if none is active or being watched, and tells whether that was so.
    pub fn stop_if_idle(&self) -> bool {
        let active = self.active.lock();
        let is_idle = active.is_empty() && self.viewers.is_empty();
        if is_idle {
            self.drivers.close();
        }
        is_idle
    }

    /// The daemon is not idle while this is held.
    pub fn viewer(&self) -> TaskTrackerToken {
        self.viewers.token()
    }

    /// Returns once `stop` was called and every run has stored its result.
    pub async fn stopped(&self) {
        self.drivers.wait().await;
    }

    fn active(&self, run: &str) -> Option<Active> {
        self.active.lock().iter().find(|active| active.run == run).cloned()
    }

    fn is_active(&self, run: &str) -> bool {
        self.active(run).is_some()
    }

    fn expect_idle(&self, run: &str) -> Result<(), Problem> {
        if self.is_active(run) {
            return Err(Problem::precondition(format!("run {run} is still active"))
                .hint(format!("Wait for it, or end it with `yuctl cancel {run}`.")));
        }
        Ok(())
    }

    /// Leaves all that is stored in one file. The process may exit without closing the database.
    pub fn close(&self) -> store::Result<()> {
        self.services.store.checkpoint()
    }

    fn find(&self, name: &str) -> Result<Run, Problem> {
        self.unstored.conclude(&self.services.store, |run| run.starts_with(name))?;
        only(self.services.store.read(|tables| tables.runs_named(name))?, "run", name, "yuctl ps --all")
    }
}

/// The one thing whose id starts with `name`.
fn only<T>(mut found: Vec<T>, noun: &str, name: &str, lister: &str) -> Result<T, Problem> {
    match found.pop().filter(|_| !name.is_empty()) {
        Some(one) if found.is_empty() => Ok(one),
        Some(_) => {
            Err(Problem::invalid(format!("several {noun}s start with `{name}`")).hint("Give more of the id."))
        }
        None => Err(Problem::not_found(format!("there is no {noun} `{name}`"))
            .hint(format!("`{lister}` lists them."))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_daemon_with_a_viewer_is_not_idle() {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::under(home.path());
        paths.create().unwrap();
        let runs = Runs::open(paths).await.unwrap();
        let viewer = runs.viewer();
        assert_eq!([runs.stop_if_idle(), runs.drivers.is_closed()], [false, false]);
        drop(viewer);
        assert_eq!([runs.stop_if_idle(), runs.drivers.is_closed()], [true, true]);
    }
}
