//! Carrying out a plan, whole or not at all.
//!
//! New contents are written under temporary names first. Then only renames and folders remain,
//! and each of those steps can be taken back. No path is followed through a link.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{self as at, AtFlags, Mode, OFlags};
use yu_proto::Problem;

use super::plan::Plan;
use crate::store::{Change, Version};
use crate::workspace::Tree;
use crate::workspace::commit::{copy_attributes, new_temporary_name, set_mode};
use crate::workspace::paths::split;
use crate::workspace::tree::{examine, folder_mode};

pub fn carry_out(tree: &Tree, plan: &Plan) -> Result<(), Problem> {
    let mut swap = Swap { tree, plan, temporary: Vec::new(), way_back: Vec::new() };
    let done = swap.all();
    if let Err((path, error)) = &done {
        let way_back = std::mem::take(&mut swap.way_back);
        let stuck = way_back.iter().rev().filter(|step| swap.perform(step).is_err()).count();
        if stuck > 0 {
            let cause = format!("cannot change {}: {error}; and not all could be put back", path.display());
            return Err(Problem::internal(cause).hint("The files that were replaced are kept as .yu-*.tmp."));
        }
    }
    swap.temporary.iter().for_each(|path| _ = swap.unlink(path, AtFlags::empty()));
    done.map_err(|(path, error)| {
        Problem::internal(format!("cannot change {}: {error}", path.display())).hint("No file was changed.")
    })
}

enum Step {
    Rename { from: PathBuf, to: PathBuf },
    MakeFolder(PathBuf, u32),
    RemoveFolder(PathBuf),
    SetMode(PathBuf, u32),
}

struct Swap<'a> {
    tree: &'a Tree,
    plan: &'a Plan,
    temporary: Vec<PathBuf>,
    /// The opposite of each step that was taken.
    way_back: Vec<Step>,
}

impl<'a> Swap<'a> {
    fn all(&mut self) -> Result<(), (&'a Path, io::Error)> {
        let Plan { files, folders, .. } = self.plan;
        let about = |path: &'a Path| move |error| (path, error);
        let mut staged = Vec::new();
        for (path, change) in files {
            if let Some(after) = change.after {
                staged.push((change, self.stage(change, after).map_err(about(path))?));
            }
        }
        for (path, change) in files.iter().filter(|(_, change)| change.after.is_none()) {
            self.set_aside(change).map_err(about(path))?;
        }
        for (path, change) in folders.iter().rev() {
            if let (Some(mode), None) = (change.before, change.after) {
                match self.take(Step::RemoveFolder(path.clone()), Step::MakeFolder(path.clone(), mode)) {
                    Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
                    removed => removed.map_err(about(path))?,
                }
            }
        }
        for (change, temporary) in staged {
            self.put(change, temporary).map_err(about(&change.path))?;
        }
        // Modes come last, because a folder may become one that cannot be written.
        for (path, change) in folders.iter().rev() {
            if let Some(mode) = change.after {
                self.set_folder(path, mode).map_err(about(path))?;
            }
        }
        Ok(())
    }

    fn stage(&mut self, change: &Change, version: Version) -> io::Result<PathBuf> {
        let bytes =
            self.tree.blobs().read(version.blob).map_err(io::Error::other)?.ok_or(ErrorKind::NotFound)?;
        let temporary = self.temporary_name(&change.path);
        let (folder, name) = self.tree.workspace().locate(&temporary)?;
        if version.is_link() {
            at::symlinkat(OsStr::from_bytes(&bytes), folder, name)?;
            return Ok(temporary);
        }
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(at::openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?);
        file.write_all(&bytes)?;
        if change.before.is_some()
            && let Ok(old) = self.tree.workspace().open(&change.path, OFlags::RDONLY)
        {
            let owner = old.metadata()?;
            // Only root may give a file away.
            _ = fchown(&file, Some(owner.uid()), Some(owner.gid()));
            copy_attributes(&old, &file);
        }
        set_mode(&file, version.mode).map(|()| temporary)
    }

    /// Moves the present file out of the way, if it is still the one that the plan was made for.
    fn set_aside(&mut self, change: &Change) -> io::Result<()> {
        if examine(self.root(), &change.path).map(|(file, _)| file.version) != change.before {
            return Err(io::Error::other("it is being changed by someone else"));
        }
        if change.before.is_none() {
            return Ok(());
        }
        let temporary = self.temporary_name(&change.path);
        self.rename(change.path.clone(), temporary)
    }

    fn put(&mut self, change: &Change, temporary: PathBuf) -> io::Result<()> {
        self.make_folder(split(&change.path)?.0)?;
        self.set_aside(change)?;
        self.rename(temporary, change.path.clone())
    }

    fn set_folder(&mut self, path: &Path, mode: u32) -> io::Result<()> {
        let was = self.make_folder(path)?;
        self.take(Step::SetMode(path.into(), mode), Step::SetMode(path.into(), was))
    }

    /// Returns the folder's mode. A new one gets that of the folder above it.
    fn make_folder(&mut self, path: &Path) -> io::Result<u32> {
        if let Some(mode) = folder_mode(self.root(), path) {
            return Ok(mode);
        }
        let mode = self.make_folder(split(path)?.0)?;
        self.take(Step::MakeFolder(path.into(), mode), Step::RemoveFolder(path.into())).map(|()| mode)
    }

    fn rename(&mut self, from: PathBuf, to: PathBuf) -> io::Result<()> {
        let back = Step::Rename { from: to.clone(), to: from.clone() };
        self.take(Step::Rename { from, to }, back)
    }

    fn take(&mut self, step: Step, opposite: Step) -> io::Result<()> {
        self.perform(&step).map(|()| self.way_back.push(opposite))
    }

    fn perform(&self, step: &Step) -> io::Result<()> {
        let set_folder_mode =
            |path, mode| set_mode(&self.tree.workspace().open(path, OFlags::DIRECTORY)?, mode);
        match step {
            Step::Rename { from, to } => {
                let (from, to) = (self.tree.workspace().locate(from)?, self.tree.workspace().locate(to)?);
                Ok(at::renameat(from.0, from.1, to.0, to.1)?)
            }
            Step::MakeFolder(path, mode) => {
                let (parent, name) = self.tree.workspace().locate(path)?;
                at::mkdirat(parent, name, Mode::RWXU)?;
                set_folder_mode(path, *mode)
            }
            Step::RemoveFolder(path) => self.unlink(path, AtFlags::REMOVEDIR),
            Step::SetMode(path, mode) => set_folder_mode(path, *mode),
        }
    }

    /// A free name in the nearest folder above `path` that is there throughout.
    fn temporary_name(&mut self, path: &Path) -> PathBuf {
        let lasts =
            |folder: &&Path| !self.plan.removes_folder(folder) && folder_mode(self.root(), folder).is_some();
        let folder = path.ancestors().skip(1).find(lasts).unwrap_or(Path::new(""));
        let name = folder.join(new_temporary_name());
        self.temporary.push(name.clone());
        name
    }

    fn unlink(&self, path: &Path, flags: AtFlags) -> io::Result<()> {
        let (folder, name) = self.tree.workspace().locate(path)?;
        Ok(at::unlinkat(folder, name, flags)?)
    }

    fn root(&self) -> &'a Path {
        self.tree.workspace().root()
    }
}
