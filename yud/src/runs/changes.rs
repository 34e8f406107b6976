//! Showing, undoing and applying what a run did to files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::task::block_in_place;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{DiffRequest, Event, ReadFileRequest, Run, RunKind, RunState, Started};

use super::retention::KEPT_DAYS;
use super::transfer::Transfer;
use super::{Runs, Services};
use crate::store::{self, Change, Progress};
use crate::team::phases::unapplied_parts;
use crate::workspace::patch::{self, Binaries, FilePatch};
use crate::workspace::{History, Tree, Workspace};

impl Runs {
    /// Each file's patch is worked out when it is asked for, which may block.
    pub async fn diff(
        &self,
        request: DiffRequest,
    ) -> Result<impl Iterator<Item = Result<FilePatch, Problem>> + use<>, Problem> {
        let (tree, files) = self.work_of(&request.run).await?;
        let withheld = self.files_with_secrets(&request.run)?;
        let binaries = if request.binary { Binaries::Encoded } else { Binaries::Named };
        Ok(files.into_iter().map(move |(path, stretches)| match withheld.contains(&path) {
            true => Ok(FilePatch::omitted(&path, &stretches)),
            false => FilePatch::new(tree.blobs(), &path, &stretches, binaries),
        }))
    }

    pub async fn read_changed_file(&self, request: &ReadFileRequest) -> Result<Vec<u8>, Problem> {
        let ReadFileRequest { run, path, .. } = request;
        let (tree, files) = self.work_of(run).await?;
        let (_, stretches) =
            files.iter().find(|(file, _)| file.to_string_lossy() == *path).ok_or_else(|| {
                Problem::not_found(format!("run {run} has not changed {path}"))
                    .hint(format!("`yuctl diff {run}` shows what it has changed."))
            })?;
        if self.files_with_secrets(run)?.contains(&PathBuf::from(path)) {
            return Err(Problem::precondition(format!("{path} holds a secret that blocks the push"))
                .hint(format!("`yuctl ship status {run}` says where.")));
        }
        block_in_place(|| patch::contents(tree.blobs(), stretches, request.side()))
            .map_err(|problem| problem.about(path))
    }

    /// Those that block the run's push. They are left out whole, since a patch with masks in it would still apply.
    fn files_with_secrets(&self, name: &str) -> Result<Vec<PathBuf>, Problem> {
        let run = self.find(name)?;
        let docket = self.services.store.read(|tables| tables.docket(&run.session))?;
        let Progress { secrets, allowed, .. } =
            docket.filter(|docket| docket.shipment.run == run.run).unwrap_or_default().progress;
        let blocking = secrets.into_iter().filter(|(_, ids)| ids.iter().any(|id| !allowed.contains(id)));
        Ok(blocking.map(|(file, _)| file.into()).collect())
    }

    /// What a run has done to each file, and the tree that holds the bytes.
    async fn work_of(&self, name: &str) -> Result<(Arc<Tree>, Vec<(PathBuf, Vec<Change>)>), Problem> {
        let (services, run) = (&self.services, self.find(name)?);
        // Nothing is pruned while a tree is held.
        let tree = services.tree_at(run.workspace.as_ref());
        services.expect_unpruned(&run.run)?;
        let _transferring = services.transferring.lock().await;
        let worktree = services.store.read(|tables| tables.worktree_of(&run.run))?;
        if let Some(worktree) = worktree.filter(|_| run.state() == RunState::Ended) {
            services.catch_up(&worktree).await?;
        }
        let mut files = Vec::new();
        let parts = services.store.read(|tables| unapplied_parts(tables, &run.run))?;
        for part in [run.run].into_iter().chain(parts) {
            files.extend(History(services.store.read(|tables| tables.changes(&part))?).work());
        }
        Ok((tree, files))
    }

    /// Starts an undo, and returns its first event.
    pub fn undo(self: &Arc<Self>, name: &str) -> Result<Event, Problem> {
        let task = self.ended_task(name)?;
        if self.services.store.read(|tables| tables.moves(&task.run))?.is_empty() {
            return Err(Problem::precondition(format!(
                "run {} worked in a worktree, and has not been applied",
                task.run
            ))
            .hint("There is nothing to undo: your files are untouched."));
        }
        self.transfer(RunKind::Undo, format!("Undo run {name}"), task)
    }

    /// Starts an apply, and returns its first event.
    pub fn apply(self: &Arc<Self>, name: &str) -> Result<Event, Problem> {
        let task = self.ended_task(name)?;
        if self.services.store.read(|tables| tables.worktree_of(&task.run))?.is_none() {
            return Err(Problem::precondition(format!(
                "run {} had no worktree: it worked in your files",
                task.run
            ))
            .hint(format!("`yuctl undo {}` reverts its changes, or restores them once undone.", task.run)));
        }
        self.transfer(RunKind::Apply, format!("Apply run {name}"), task)
    }

    /// The task that `name` is, or whose changes it moved.
    fn ended_task(&self, name: &str) -> Result<Run, Problem> {
        let run = self.find(name)?;
        self.expect_idle(&run.run)?;
        if self.shipment_of(&run)?.is_some() {
            return Err(Problem::invalid(format!(
                "run {} is a shipment's, and has not touched your files",
                run.run
            ))
            .hint(format!("`yuctl diff {} | git apply` brings its changes into them.", run.run)));
        }
        self.services.expect_unpruned(&run.run)?;
        self.find(&self.services.store.read(|tables| tables.task_of(&run.run))?)
    }

    fn transfer(self: &Arc<Self>, kind: RunKind, title: String, task: Run) -> Result<Event, Problem> {
        let root = Path::new(&task.workspace);
        if !root.canonicalize().is_ok_and(|real| real == root) {
            return Err(Problem::precondition(format!(
                "the workspace {} is no longer there",
                task.workspace
            ))
            .hint(format!("Move it back, or take the changes from `yuctl diff {}`.", task.run)));
        }
        let (tree, services) = (self.services.tree_at(root), Arc::clone(&self.services));
        let Run { run: task, session, workspace, .. } = task;
        let started =
            Started { session: session.clone(), task: title.clone(), workspace, ..Started::default() };
        let (started, slot) =
            self.register(store::new_id(), &session, Kind::Started(started), |tables, run| {
                tables.add_run(run, &session, kind, &title)?;
                tables.mark_transfer(run, &task)
            })?;
        // It is brief and must not stop halfway, so it takes no notice of a halt.
        let transfer = Transfer { services, tree, log: Arc::clone(&slot.log), task };
        self.spawn(slot, transfer.drive(kind));
        Ok(started)
    }
}

impl Services {
    pub(super) fn tree_at(&self, root: &Path) -> Arc<Tree> {
        self.trees.get(&Workspace::at(root).hiding(self.own_folders()))
    }

    fn expect_unpruned(&self, run: &str) -> Result<(), Problem> {
        if self.store.read(|tables| tables.is_pruned(run))? {
            return Err(Problem::not_found(format!(
                "the changes of run {run} were pruned after {KEPT_DAYS} days"
            ))
            .hint(format!("`yuctl tail {run}` still shows what it did.")));
        }
        Ok(())
    }
}
