//! What one run has done to its workspace.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio::task::block_in_place;
use yu_proto::v1::NoticeKind;
use yu_proto::v1::event::Kind;

use super::tree::{Audit, Fingerprint, Look, Tree};
use super::{FileEdit, Files, History, Refusal, diff};
use crate::events::Log;
use crate::store::{self, Change, Origin, Version};

/// A call that changes more files than this has the rest counted, not shown.
const MAX_SHOWN_FILES: usize = 30;

/// The door through which a run's writing goes, so that every change is recorded as it happens.
pub struct Changes {
    tree: Arc<Tree>,
    log: Arc<Log>,
    first_command: Arc<OnceLock<SystemTime>>,
    /// The commands whose turn has begun and not ended, as they stay when the run is cancelled under them.
    in_turn: Arc<AtomicUsize>,
    audit: Arc<Audit>,
    /// Recorded, and not yet in the log.
    unreported: Mutex<Vec<Change>>,
}

impl Changes {
    /// Starts looking at the tree, which is then ready by the time the model first writes.
    pub fn new(tree: Arc<Tree>, log: Arc<Log>) -> Self {
        let surveyed = Arc::clone(&tree);
        // A failure here recurs, and is reported, at the first use.
        tokio::spawn(async move { surveyed.survey(None).await });
        Self {
            tree,
            log,
            first_command: Arc::default(),
            in_turn: Arc::default(),
            audit: Arc::default(),
            unreported: Mutex::default(),
        }
    }

    /// For a sub-agent, whose changes are the run's too, and are shown as its own.
    pub fn for_child(&self, log: Arc<Log>) -> Self {
        Self {
            tree: Arc::clone(&self.tree),
            log,
            first_command: Arc::clone(&self.first_command),
            in_turn: Arc::clone(&self.in_turn),
            audit: Arc::clone(&self.audit),
            unreported: Mutex::default(),
        }
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Runs a command, and returns with its result what changed meanwhile and the fingerprints before and after it.
    pub async fn during<T>(
        &self,
        origin: Origin,
        command: impl Future<Output = T>,
    ) -> store::Result<(T, Vec<Change>, [Fingerprint; 2])> {
        self.audit.stop();
        let before = self.tree.begin_turn(self.log.run(), origin).await?;
        self.in_turn.fetch_add(1, Relaxed);
        self.first_command.get_or_init(SystemTime::now);
        let result = command.await;
        let (changes, fingerprint) = self.end_turn().await?;
        if !self.tree.in_background.lock().contains(self.log.run()) {
            self.audit.restart(Arc::clone(&self.tree));
        }
        Ok((result, changes, [before, fingerprint]))
    }

    /// From now on, what changes between the run's calls may be its own doing as well as the user's.
    pub fn work_in_background(&self) {
        self.audit.stop();
        self.tree.in_background.lock().insert(self.log.run().into());
    }

    pub async fn commit(&self, files: &Files, edits: &[FileEdit]) -> store::Result<Result<(), Refusal>> {
        let paths: Vec<_> = edits.iter().map(|edit| edit.path.clone()).collect();
        let (run, aims) = (self.log.run(), edits.iter().filter_map(FileEdit::aim));
        let commit = || self.tree.announce(run, aims).map(|()| files.commit(edits));
        let (committed, changes) = self.tree.write(run, &paths, commit).await?;
        self.unreported.lock().extend(changes);
        committed
    }

    /// Puts the changes since the last report in the log, and returns them.
    pub fn report(&self) -> store::Result<Vec<Change>> {
        let changes = std::mem::take(&mut *self.unreported.lock());
        show(&self.tree, &self.log, &changes)?;
        Ok(changes)
    }

    /// Records what a command that was cut short had done. Call it once the command's processes are gone.
    pub async fn settle(&self) -> store::Result<()> {
        while self.in_turn.load(Relaxed) > 0 {
            self.end_turn().await?;
        }
        self.tree.in_background.lock().remove(self.log.run());
        self.report().map(drop)
    }

    /// Like `survey`, but a look at every file since the run's last command will do.
    pub async fn take_stock(&self) -> store::Result<Option<Fingerprint>> {
        if self.audit.stop() {
            return self.tree.catch_up(Look::WhereTouched).await.map(Some);
        }
        self.survey().await
    }

    /// The tree's fingerprint, from a look at every file. `None` if the run has had no way to change one.
    pub async fn survey(&self) -> store::Result<Option<Fingerprint>> {
        let claim = self.first_command.get().map(|since| (self.log.run(), *since));
        if claim.is_none() && self.history()?.0.is_empty() {
            return Ok(None);
        }
        self.tree.survey(claim).await.map(Some)
    }

    pub fn history(&self) -> store::Result<History> {
        self.log.store().read(|tables| tables.changes(self.log.run())).map(History)
    }

    async fn end_turn(&self) -> store::Result<(Vec<Change>, Fingerprint)> {
        let ended = self.tree.end_turn(self.log.run()).await;
        self.in_turn.fetch_sub(1, Relaxed);
        ended.inspect(|(changes, _)| self.unreported.lock().extend(changes.iter().cloned()))
    }
}

/// Puts `changes` in the log.
pub fn show(tree: &Tree, log: &Log, changes: &[Change]) -> store::Result<()> {
    let bytes = |version: Option<Version>| {
        version.map(|version| tree.blobs().read(version.blob).map(Option::unwrap_or_default)).transpose()
    };
    for change in changes.iter().take(MAX_SHOWN_FILES) {
        let (before, after) = (bytes(change.before)?, bytes(change.after)?);
        let shown = block_in_place(|| diff::describe(&change.path, before.as_deref(), after.as_deref()));
        log.append(Kind::FileChange(shown))?;
    }
    if let Some(more @ 1..) = changes.len().checked_sub(MAX_SHOWN_FILES) {
        log.notice(NoticeKind::Info, format!("{more} more files changed."))?;
    }
    Ok(())
}
