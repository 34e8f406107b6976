//! Making a copy of a workspace one of its repository's linked work trees, and keeping its work on a ref.
//!
//! libgit2's own way to add a work tree needs a branch and checks it out through filters,
//! so the few files that link one are written here.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use git2::{ErrorCode, Index, IndexEntry, IndexTime, ObjectType, Repository, Signature};

use super::patch::git_mode;
use super::{Blobs, History, Workspace};
use crate::store::Worktree;

impl Worktree {
    /// Gives the copy the origin's commit, detached, and an index of its own that starts as the origin's.
    /// Outside git this does nothing.
    pub fn link(&mut self) -> anyhow::Result<()> {
        let git_dirs = Workspace::at(&self.origin).git_dirs();
        let (Some(origin), Some(own)) = (git_dirs.first(), self.git_dir()) else { return Ok(()) };
        ensure!(!origin.join("reftable").exists(), "the repository keeps its refs in a reftable");
        self.base = head(&Repository::open_bare(origin)?)?.map(|commit| commit.id().to_string());
        let head = self.base.clone().unwrap_or_else(|| format!("ref: refs/heads/yu-{}", self.id));

        fs::create_dir_all(&own)?;
        // A sandbox hides the copy, so git run in one would otherwise take it for deleted.
        fs::write(own.join("locked"), format!("holds the work of yu's run {}\n", self.id))?;
        fs::write(own.join("HEAD"), head + "\n")?;
        fs::write(own.join("commondir"), "../..\n")?;
        fs::write(own.join("gitdir"), line(b"", &self.root.join(".git")))?;
        for entry in fs::read_dir(origin)? {
            let name = entry?.file_name();
            if name == "index" || name.as_bytes().starts_with(b"sharedindex.") {
                fs::copy(origin.join(&name), own.join(&name))?;
            }
        }
        Ok(fs::write(self.root.join(".git"), line(b"gitdir: ", &own))?)
    }

    /// Its folder in the origin's repository. `None` outside git.
    pub fn git_dir(&self) -> Option<PathBuf> {
        let common = Workspace::at(&self.origin).git_dirs().pop()?;
        Some(common.join("worktrees").join(format!("yu-{}", self.id)))
    }

    /// Commits the files that were changed on top of the copy's `HEAD`, and returns the ref that holds the commit.
    /// `None` outside git, and if there is nothing to keep.
    pub fn keep_on_ref(&self, history: &History, blobs: &Blobs) -> anyhow::Result<Option<String>> {
        let Some(own) = self.git_dir().filter(|own| own.exists()) else { return Ok(None) };
        let repository = Repository::open_bare(own)?;
        let (parent, work) = (head(&repository)?, history.work());
        if work.is_empty() && parent.as_ref().map(|commit| commit.id().to_string()) == self.base {
            return Ok(None);
        }
        let (mut index, objects) = (Index::new_ext(repository.object_format())?, repository.odb()?);
        if let Some(parent) = &parent {
            index.read_tree(&parent.tree()?)?;
        }
        for (path, stretches) in &work {
            let Some(version) = stretches.last().and_then(|last| last.after) else {
                index.remove_path(path)?;
                continue;
            };
            let bytes =
                blobs.read(version.blob)?.with_context(|| format!("{} is too large", path.display()))?;
            index.add(&entry(path, git_mode(version), objects.write(ObjectType::Blob, &bytes)?))?;
        }
        let tree = repository.find_tree(index.write_tree_to(&repository)?)?;
        let (yu, message) = (Signature::now("yu", "yu@localhost")?, format!("The work of run {}\n", self.id));
        let commit = repository.commit(None, &yu, &yu, &message, &tree, parent.as_ref().as_slice())?;
        let name = kept_ref(&self.id);
        repository.reference(&name, commit, true, message.trim_end())?;
        Ok(Some(name))
    }
}

pub(super) fn kept_ref(worktree: &str) -> String {
    format!("refs/yu/{worktree}")
}

/// `None` before the first commit.
fn head(repository: &Repository) -> Result<Option<git2::Commit<'_>>, git2::Error> {
    match repository.head() {
        Err(error) if error.code() == ErrorCode::UnbornBranch => Ok(None),
        head => head?.peel_to_commit().map(Some),
    }
}

fn line(prefix: &[u8], path: &Path) -> Vec<u8> {
    [prefix, path.as_os_str().as_bytes(), b"\n"].concat()
}

fn entry(path: &Path, mode: u32, id: git2::Oid) -> IndexEntry {
    let (never, path) = (IndexTime::new(0, 0), path.as_os_str().as_bytes().into());
    IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode,
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path,
    }
}
