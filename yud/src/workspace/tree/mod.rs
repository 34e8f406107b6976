//! One workspace's files, shared by all runs in it, and whose change each change is.
//!
//! A command's changes are found by refreshing the index before and after it. So that this is exact,
//! the runs in one tree take turns; but a long command does not hold the others up for long.

mod audit;
mod disk;
mod export;
mod folders;
mod index;
mod mirror;
mod recover;
mod stamp;
mod table;
mod watch;

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard, Notify};
use tokio::task::block_in_place;
use tokio::time::Instant;

pub(super) use audit::Audit;
pub use disk::tracked;
pub(super) use disk::{examine, folder_mode};
pub use export::Overrides;
pub use index::Fingerprint;
use index::{Index, Scope};
pub use mirror::{Contents, Look};

use super::{Blobs, Workspace};
use crate::store::{self, Change, Keep, Origin, Store, Version};

/// How long a command has the tree to itself.
const TURN: Duration = Duration::from_secs(5);
/// A command this short, beside one that has outlasted its turn, is taken to have made what changed meanwhile.
const BRIEF: Duration = Duration::from_secs(1);
/// How many trees stay in memory with no run in them.
const IDLE_TREES: usize = 4;

/// The trees in use, and the last few that were.
pub struct Trees {
    store: Store,
    scratch: PathBuf,
    recent: parking_lot::Mutex<VecDeque<Arc<Tree>>>,
}

impl Trees {
    pub fn new(store: Store, scratch: PathBuf) -> Self {
        Self { store, scratch, recent: parking_lot::Mutex::default() }
    }

    pub fn get(&self, workspace: &Workspace) -> Arc<Tree> {
        let mut recent = self.recent.lock();
        let known = recent.iter().position(|tree| tree.workspace.root() == workspace.root());
        let tree = known.and_then(|position| recent.remove(position)).unwrap_or_else(|| {
            Arc::new(Tree {
                workspace: workspace.clone(),
                blobs: Blobs::new(self.store.clone(), workspace),
                scratch: self.scratch.clone(),
                state: Mutex::default(),
                turn_ended: Notify::new(),
                in_background: parking_lot::Mutex::default(),
                owner: parking_lot::Mutex::default(),
                mirroring: Mutex::default(),
            })
        });
        recent.push_front(Arc::clone(&tree));
        let mut idle = 0;
        recent.retain(|tree| {
            idle += usize::from(Arc::strong_count(tree) == 1);
            Arc::strong_count(tree) > 1 || idle <= IDLE_TREES
        });
        tree
    }

    /// For a folder that is gone. One made in its place starts afresh.
    pub fn forget(&self, root: &Path) -> store::Result<()> {
        self.recent.lock().retain(|tree| tree.workspace.root() != root);
        self.store.write(|tables| tables.forget_tree(root))
    }

    /// Ends the dedication of the tree at `root`, before its folder is made ready for another run.
    pub fn disown(&self, root: &Path) {
        if let Some(tree) = self.recent.lock().iter().find(|tree| tree.workspace.root() == root) {
            *tree.owner.lock() = None;
        }
    }

    /// Lets go of the trees that no run is in.
    pub fn drop_idle(&self) {
        self.recent.lock().retain(|tree| Arc::strong_count(tree) > 1);
    }

    /// Runs `work` if no tree is in memory, and lets none be loaded meanwhile.
    pub fn while_none<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let recent = self.recent.lock();
        recent.is_empty().then(work)
    }
}

pub struct Tree {
    workspace: Workspace,
    blobs: Blobs,
    scratch: PathBuf,
    state: Mutex<Option<State>>,
    turn_ended: Notify,
    /// The runs that have started background jobs.
    pub(super) in_background: parking_lot::Mutex<BTreeSet<String>>,
    /// Held by whoever brings the knowledge base in step with it.
    pub mirroring: Mutex<()>,
    /// The run that a worktree was made for, or that has a shipment's checkout.
    owner: parking_lot::Mutex<Option<String>>,
}

struct State {
    index: Index,
    /// The commands that are running, oldest first.
    turns: Vec<Turn>,
}

struct Turn {
    run: String,
    origin: Origin,
    began: Instant,
    /// How many commands share it: a run's sub-agents need not wait for each other.
    commands: usize,
    changes: Vec<Change>,
}

impl Tree {
    pub fn blobs(&self) -> &Blobs {
        &self.blobs
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// From now on all that changes here is `run`'s, also between its commands and after its end.
    pub fn dedicate(&self, run: &str) {
        *self.owner.lock() = Some(run.into());
    }

    /// Looks at every file, trusting no watcher, and returns the tree's fingerprint.
    ///
    /// What the watcher missed belongs to `claim`'s run if it was written after the time given.
    pub async fn survey(&self, claim: Option<(&str, SystemTime)>) -> store::Result<Fingerprint> {
        let mut state = self.state().await?;
        block_in_place(|| self.look_everywhere(&mut state, claim))?;
        Ok(state.index.fingerprint())
    }

    /// The files that count, as they are now.
    pub async fn files(&self) -> store::Result<Vec<(PathBuf, Version)>> {
        self.survey(None).await?;
        let mut files: Vec<_> =
            self.state().await?.index.files().map(|(path, file)| (path, file.version)).collect();
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    /// Waits for `run`'s turn, and returns the tree's fingerprint. What changes until `end_turn` is that run's.
    pub async fn begin_turn(&self, run: &str, origin: Origin) -> store::Result<Fingerprint> {
        loop {
            let turn_ended = self.turn_ended.notified();
            let mut state = self.state().await?;
            if let Some(turn) = state.turns.iter_mut().find(|turn| turn.run == run) {
                turn.commands += 1;
                return Ok(state.index.fingerprint());
            }
            let busy_until =
                state.turns.last().map(|turn| turn.began + TURN).filter(|end| *end > Instant::now());
            let Some(busy_until) = busy_until else {
                block_in_place(|| self.refresh_for_turns(&mut state, Scope::Touched, None))?;
                self.blobs
                    .store()
                    .write(|tables| tables.open_turn(run, self.workspace.root(), origin, None))?;
                state.turns.push(Turn {
                    run: run.into(),
                    origin,
                    began: Instant::now(),
                    commands: 1,
                    changes: Vec::new(),
                });
                return Ok(state.index.fingerprint());
            };
            drop(state);
            let _ = tokio::time::timeout_at(busy_until, turn_ended).await;
        }
    }

    /// What changed in `run`'s turn, and the tree's fingerprint after it.
    pub async fn end_turn(&self, run: &str) -> store::Result<(Vec<Change>, Fingerprint)> {
        let mut state = self.state().await?;
        let refreshed = block_in_place(|| self.refresh_for_turns(&mut state, Scope::Touched, Some(run)));
        let (mut changes, fingerprint) = (Vec::new(), state.index.fingerprint());
        if let Some(turn) = state.turns.iter_mut().find(|turn| turn.run == run) {
            (changes, turn.commands) = (std::mem::take(&mut turn.changes), turn.commands - 1);
        }
        if state.turns.extract_if(.., |turn| turn.commands == 0).count() > 0 {
            self.turn_ended.notify_waiters();
            self.blobs.store().write(|tables| tables.close_turn(run, None))?;
        }
        refreshed.map(|()| (changes, fingerprint))
    }

    /// Runs `write`, which touches only `paths`, and records what it changed as `run`'s. This needs no turn.
    pub async fn write<T>(
        &self,
        run: &str,
        paths: &[PathBuf],
        write: impl FnOnce() -> T,
    ) -> store::Result<(T, Vec<Change>)> {
        self.rewrite(run, paths, |_| write()).await
    }

    /// Like `write`, for one who needs to know the state of each path first. Its bytes are then stored.
    pub(super) async fn rewrite<T>(
        &self,
        run: &str,
        paths: &[PathBuf],
        write: impl FnOnce(&dyn Fn(&Path) -> Option<Version>) -> T,
    ) -> store::Result<(T, Vec<Change>)> {
        let mut state = self.state().await?;
        block_in_place(|| {
            state.index.follow(paths)?;
            self.refresh_for_turns(&mut state, Scope::Only(paths), None)?;
            let (store, root) = (self.blobs.store(), self.workspace.root());
            store.write(|tables| {
                paths.iter().try_for_each(|path| tables.open_turn(run, root, Origin::Call, Some(path)))
            })?;
            let written = write(&|path| state.index.version(path));
            let changes = state.index.refresh(Scope::Only(paths))?;
            self.record(&mut state.index, &[(run, Origin::Call)], &changes)?;
            store.write(|tables| paths.iter().try_for_each(|path| tables.close_turn(run, Some(path))))?;
            Ok((written, changes))
        })
    }

    async fn state(&self) -> store::Result<MappedMutexGuard<'_, State>> {
        self.state_keeping(Keep::Bytes).await
    }

    /// The state, loaded and brought up to date on first use.
    async fn state_keeping(&self, keep: Keep) -> store::Result<MappedMutexGuard<'_, State>> {
        let mut slot = self.state.lock().await;
        let state = match slot.take().filter(|state| state.index.keeps() >= keep) {
            Some(state) => state,
            None => block_in_place(|| {
                let mut state = State { index: self.load(keep)?, turns: Vec::new() };
                self.refresh_for_turns(&mut state, Scope::Everywhere, None).map(|()| state)
            })?,
        };
        Ok(MutexGuard::map(slot, |slot| slot.insert(state)))
    }

    fn load(&self, keep: Keep) -> store::Result<Index> {
        Index::load(self.workspace.clone(), self.blobs.clone(), self.scratch.clone(), keep)
    }

    fn look_everywhere(&self, state: &mut State, claim: Option<(&str, SystemTime)>) -> store::Result<()> {
        self.refresh_for_turns(state, Scope::Touched, None)?;
        if !state.index.is_watched() {
            return Ok(());
        }
        let mut missed = state.index.refresh(Scope::Everywhere)?;
        let now = SystemTime::now() - BRIEF;
        if missed.iter().any(|change| !state.index.changed_since(&change.path, now)) {
            state.index.stop_watching();
        }
        let owner = self.owner.lock().clone();
        missed.retain(|change| {
            owner.is_some() || claim.is_some_and(|(_, since)| state.index.changed_since(&change.path, since))
        });
        let owner = claim.map(|(run, _)| run).or(owner.as_deref()).map(|run| (run, Origin::Call));
        self.record(&mut state.index, owner.as_slice(), &missed)
    }

    /// Refreshes the index, and gives what differs to the commands that are running. With none, it is the user's.
    fn refresh_for_turns(&self, state: &mut State, scope: Scope, ending: Option<&str>) -> store::Result<()> {
        let changes = state.index.refresh(scope)?;
        let sole = match state.turns.as_mut_slice() {
            [only] => Some(only),
            [.., newest] if ending == Some(&newest.run) && newest.began.elapsed() < BRIEF => Some(newest),
            _ => None,
        };
        if let Some(turn) = sole {
            self.record(&mut state.index, &[(&turn.run, turn.origin)], &changes)?;
            turn.changes.extend(changes);
            return Ok(());
        }
        let owner = self.owner.lock().clone();
        if let Some(run) = &owner {
            return self.record(&mut state.index, &[(run, Origin::Call)], &changes);
        }
        let suspects: Vec<_> = match state.turns.as_slice() {
            [] => self.in_background.lock().iter().cloned().collect(),
            turns => turns.iter().map(|turn| turn.run.clone()).collect(),
        };
        let owners: Vec<_> = suspects.iter().map(|run| (run.as_str(), Origin::Contested)).collect();
        self.record(&mut state.index, &owners, &changes)
    }

    /// Saves the index and the changes together, so that a crash cannot part them.
    fn record(&self, index: &mut Index, owners: &[(&str, Origin)], changes: &[Change]) -> store::Result<()> {
        let folders = index.take_folder_changes();
        if index.is_saved() && (folders.is_empty() || owners.is_empty()) {
            return Ok(());
        }
        if !owners.is_empty() {
            let versions = changes.iter().flat_map(|change| [change.before, change.after]).flatten();
            self.blobs.secure(versions.map(|version| version.blob))?;
        }
        self.blobs.store().write(|tables| {
            for (run, origin) in owners {
                changes.iter().try_for_each(|change| tables.add_change(run, *origin, change))?;
                if *origin != Origin::Contested {
                    folders.iter().try_for_each(|change| tables.add_folder_change(run, change))?;
                }
            }
            index.save(tables)
        })
    }
}

#[cfg(test)]
mod tests;
