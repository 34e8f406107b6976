//! The life of a worktree: made for a run, and removed once nothing would be lost with it.

use std::fs;
use std::sync::Arc;

use anyhow::Context;
use tokio::task::block_in_place;
use yu_proto::Problem;

use super::{Services, scratch};
use crate::store::{self, Worktree};
use crate::workspace::{History, Script, Tree, Workspace};

pub enum IfEmpty {
    Keep,
    Remove,
}

impl Services {
    /// Copies `origin`'s present files for `run`, and returns the copy as seen from the client's folder in it.
    pub async fn make_worktree(
        &self,
        run: &str,
        origin: &Workspace,
    ) -> Result<(Worktree, Workspace), Problem> {
        let failed = |error: anyhow::Error| {
            Problem::internal(format!("cannot make a worktree: {error:#}"))
                .hint("See that the disk has room, and try again.")
        };
        let state = self.paths.state.canonicalize().map_err(|error| failed(error.into()))?;
        let mut worktree = Worktree {
            id: run.into(),
            // Some tools take the project's name from its folder.
            root: state.join("worktrees").join(run).join(origin.root().file_name().unwrap_or_default()),
            origin: origin.root().into(),
            base: None,
            lent: Vec::new(),
            removed: false,
        };
        // Stored first, so that pruning finds what a crash leaves.
        self.store.write(|tables| tables.save_worktree(&worktree))?;
        match self.fill(&mut worktree, origin).await {
            Ok(copy) => Ok((worktree, copy)),
            Err(error) => {
                self.delete_worktree(&worktree)?;
                Err(failed(error))
            }
        }
    }

    /// Records what has changed in the worktree since it was last looked at.
    pub async fn catch_up(&self, worktree: &Worktree) -> store::Result<Arc<Tree>> {
        let tree = self.trees.get(&Workspace::at(&worktree.root));
        // A folder that someone deleted is not the run deleting every file.
        if !worktree.removed && worktree.root.is_dir() {
            tree.dedicate(&worktree.id);
            tree.survey(None).await?;
        }
        Ok(tree)
    }

    /// Tells the user how to get the worktree's work. If no file in it was changed, does as `if_empty` says.
    pub async fn tidy_worktree(
        &self,
        worktree: &Worktree,
        if_empty: IfEmpty,
    ) -> store::Result<Option<String>> {
        let (run, tree) = (&worktree.id, self.catch_up(worktree).await?);
        if !self.store.read(|tables| Script::replaying(tables, run))?.changes_files() {
            return match if_empty {
                IfEmpty::Keep => Ok(None),
                IfEmpty::Remove => self.remove_worktree(worktree, &tree),
            };
        }
        Ok(Some(format!(
            "Your files are untouched: the changes are in {}.\n\
             `yuctl diff {run}` shows them, and `yuctl apply {run}` merges them into yours.",
            worktree.root.display()
        )))
    }

    /// Removes the worktree once its work is on a ref, and says where the work is.
    pub fn remove_worktree(&self, worktree: &Worktree, tree: &Tree) -> store::Result<Option<String>> {
        let history = History(self.store.read(|tables| tables.changes(&worktree.id))?);
        match block_in_place(|| worktree.keep_on_ref(&history, tree.blobs())) {
            Ok(kept) => {
                self.delete_worktree(worktree)?;
                Ok(kept.map(|name| format!("The worktree is removed; its work is kept on {name}.")))
            }
            Err(error) => Ok(Some(format!(
                "{} stays, because its work cannot be put on a ref: {error:#}.",
                worktree.root.display()
            ))),
        }
    }

    async fn fill(&self, worktree: &mut Worktree, origin: &Workspace) -> anyhow::Result<Workspace> {
        fs::create_dir_all(&worktree.root)?;
        let original = self.trees.get(origin);
        original.survey(None).await?;
        worktree.lent = original.replicate(&worktree.root).await?;
        worktree.link().context("git cannot link it")?;
        let directory = worktree.root.join(origin.directory().strip_prefix(origin.root())?);
        fs::create_dir_all(&directory)?;
        self.store.write(|tables| tables.save_worktree(worktree))?;

        let copy = origin.moved(&worktree.root, directory);
        let tree = self.trees.get(&copy);
        tree.survey(None).await?;
        tree.dedicate(&worktree.id);
        Ok(copy)
    }

    pub fn delete_worktree(&self, worktree: &Worktree) -> store::Result<()> {
        // Marked first, so that a half-deleted folder is never taken for the run's work.
        self.store.write(|tables| tables.save_worktree(&Worktree { removed: true, ..worktree.clone() }))?;
        let folders = worktree.git_dir().into_iter().chain(worktree.root.parent().map(Into::into));
        block_in_place(|| folders.for_each(|folder| scratch::remove(&folder)));
        self.trees.forget(&worktree.root)
    }
}
