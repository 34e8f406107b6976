//! Admitting, driving, cancelling and recovering runs.

mod admit;
mod changes;
mod drive;
mod retention;
mod scratch;
mod transfer;
mod trust;
mod worktrees;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{SetOnce, watch};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Event, Run, RunResult, RunState, Started, StopReason, SubmitRequest, WatchRequest};
use yu_proto::{Paths, Problem};

use crate::code::Pool;
use crate::context::Conversation;
use crate::context::prompt::{self, Opening};
use crate::deepseek::Client;
use crate::events::{Follower, Live, Log, Stop};
use crate::policy::Inbox;
use crate::store::{self, Store, Tables};
use crate::tools::{TOOL_LIST, Toolbox};
use crate::workspace::Trees;
use admit::Admission;
use drive::Driver;

/// What all runs share.
struct Services {
    paths: Paths,
    store: Store,
    client: Arc<Client>,
    trees: Trees,
    language_servers: Arc<Pool>,
    inbox: Arc<Inbox>,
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
}

pub struct Runs {
    services: Arc<Services>,
    active: Mutex<HashMap<String, Active>>,
    /// Closed once the daemon is stopping.
    drivers: TaskTracker,
}

#[derive(Clone)]
struct Active {
    live: watch::Receiver<Live>,
    halt: Arc<SetOnce<Stop>>,
}

/// A run's place among the active ones.
struct Slot {
    log: Arc<Log>,
    halt: Arc<SetOnce<Stop>>,
    /// Keeps a stopping daemon waiting.
    _awaited: TaskTrackerToken,
}

impl Runs {
    /// Opens the database, and ends the runs that an earlier daemon left unfinished.
    pub fn open(paths: Paths) -> Result<Arc<Self>, Problem> {
        let store = Store::open(&paths.database())?;
        for run in store.read(|tables| tables.runs(0))? {
            drive::conclude(&Log::open(store.clone(), run.run)?, Err(interrupted()), RunResult::default())?;
        }
        let scratch = scratch::prepare(&paths.cache.join("scratch"))?;
        let trees = Trees::new(store.clone(), scratch.clone());
        let services = Arc::new(Services {
            paths,
            store,
            client: Arc::default(),
            trees,
            language_servers: Arc::new(Pool::new(scratch.clone())),
            inbox: Arc::default(),
            scratch,
            transferring: tokio::sync::Mutex::default(),
        });
        Ok(Arc::new(Self { services, active: Mutex::default(), drivers: TaskTracker::new() }))
    }

    /// Stores the task, starts it, and returns its first event.
    pub async fn submit(self: &Arc<Self>, request: SubmitRequest) -> Result<Event, Problem> {
        let SubmitRequest { task, caller, options } = request;
        admit::check_task(&task)?;
        let (run, options) = (store::new_id(), options.unwrap_or_default());
        let mut admission = Admission::new(&self.services, caller.unwrap_or_default(), &options)?;
        if options.worktree {
            admission.move_to_worktree(&self.services, &run).await?;
        }
        let Admission { project, workspace, worktree, settings, recipe, .. } = &admission;
        let toolbox = Toolbox::default();
        let check = recipe.as_ref().map(|recipe| recipe.typed.as_str());
        let mut messages = prompt::prefix(project);
        messages.push(
            Opening { role: "coding", workspace, capabilities: &toolbox.capabilities(), check, task: &task }
                .into(),
        );

        let mut conversation = Conversation::new(TOOL_LIST.clone());
        let started = Kind::Started(Started {
            session: conversation.session().into(),
            task: task.clone(),
            workspace: workspace.root().to_string_lossy().into(),
            model: settings.model.clone(),
            effort: settings.reasoning_effort.to_string(),
        });
        let (started, slot) = self.register(run, started, |tables, run| {
            tables.add_session(
                conversation.session(),
                &project.root().to_string_lossy(),
                conversation.tools(),
            )?;
            tables.add_run(run, conversation.session(), &task)?;
            worktree.iter().try_for_each(|worktree| tables.assign_worktree(run, &worktree.id))?;
            messages.iter().try_for_each(|message| conversation.push(tables, message))
        })?;
        let (services, log, halt) =
            (Arc::clone(&self.services), Arc::clone(&slot.log), Arc::clone(&slot.halt));
        self.spawn(slot, Driver { services, admission, conversation, toolbox, log, halt }.drive());
        Ok(started)
    }

    /// Stores a new run's first event together with `rows`, and counts the run as active.
    fn register(
        &self,
        run: String,
        started: Kind,
        rows: impl FnOnce(&Tables, &str) -> store::Result<()>,
    ) -> Result<(Event, Slot), Problem> {
        let mut active = self.active.lock();
        if self.drivers.is_closed() {
            return Err(Problem::unavailable("the daemon is stopping"));
        }
        let log = Arc::new(Log::open(self.services.store.clone(), run)?);
        let started = log.append_with(started, |tables| rows(tables, log.run()))?;
        let halt = Arc::new(SetOnce::new());
        active.insert(log.run().into(), Active { live: log.subscribe(), halt: Arc::clone(&halt) });
        Ok((started, Slot { log, halt, _awaited: self.drivers.token() }))
    }

    /// `drive` takes the run to its result.
    fn spawn(self: &Arc<Self>, slot: Slot, drive: impl Future<Output = store::Result<()>> + Send + 'static) {
        let runs = Arc::clone(self);
        tokio::spawn(async move {
            if let Err(error) = drive.await {
                tracing::error!(%error, run = slot.log.run(), "cannot store a run's result");
            }
            // The log is dropped after this, so whoever sees it close finds the run no longer active.
            runs.active.lock().remove(slot.log.run());
            drop(slot);
            if runs.active_count() == 0
                && let Err(error) = runs.services.prune_if_due().await
            {
                tracing::warn!(%error, "cannot prune");
            }
        });
    }

    pub fn follow(&self, request: WatchRequest) -> Result<Follower, Problem> {
        let run = self.find(&request.run)?.run;
        let live = self.active.lock().get(&run).map(|active| active.live.clone());
        Ok(Follower::new(self.services.store.clone(), WatchRequest { run, ..request }, live))
    }

    /// Returns the run once it and its commands have ended.
    pub async fn cancel(&self, name: &str) -> Result<Run, Problem> {
        let run = self.find(name)?.run;
        let active = self.active.lock().get(&run).cloned();
        if let Some(Active { mut live, halt }) = active {
            let _ = halt.set(Stop::new(StopReason::Cancelled, "the run was cancelled", ""));
            while live.changed().await.is_ok() {}
        }
        self.find(&run)
    }

    pub fn list(&self, ended: u32) -> Result<Vec<Run>, Problem> {
        let mut runs = self.services.store.read(|tables| tables.runs(ended))?;
        runs.iter_mut()
            .filter(|run| self.inbox().holds(&run.run))
            .for_each(|run| run.set_state(RunState::Waiting));
        Ok(runs)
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
        active.values().filter(|run| run.halt.set(interrupted()).is_ok()).count()
    }

    /// Returns once `stop` was called and every run has stored its result.
    pub async fn stopped(&self) {
        self.drivers.wait().await;
    }

    fn find(&self, name: &str) -> Result<Run, Problem> {
        let mut runs = self.services.store.read(|tables| tables.runs_named(name))?;
        match runs.pop().filter(|_| !name.is_empty()) {
            Some(run) if runs.is_empty() => Ok(run),
            Some(_) => {
                Err(Problem::invalid(format!("several runs start with `{name}`"))
                    .hint("Give more of the id."))
            }
            None => {
                Err(Problem::not_found(format!("there is no run `{name}`"))
                    .hint("`yuctl ps --all` lists them."))
            }
        }
    }
}

fn interrupted() -> Stop {
    Stop::new(StopReason::Interrupted, "the daemon stopped during the run", "Run the task again.")
}
