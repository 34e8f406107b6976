//! A project's slots, each of which holds one sandbox's home and caches.
//!
//! ```text
//! PROJECT/0/lock       held while a sandbox uses the slot; its time is that of the last claim
//!           owner      a link to the scratch folder of the run that used it last
//!           run/       the home, and all else that the next run must not find
//!           project/   caches
//! ```
//!
//! The home is here and not in the scratch folder because builds start afresh when its path changes.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;

use super::Spec;

/// In a scratch folder, a link to the slot of the run's first sandbox.
const FIRST_SLOT: &str = "slot";
/// There too, how the name of an earlier run's home starts.
const DISCARDED: &str = "old-";

/// How long something is kept.
#[derive(Clone, Copy)]
pub(super) enum Span {
    Run,
    Project,
}

impl Span {
    fn within(self, slot: &Path) -> PathBuf {
        slot.join(match self {
            Self::Run => "run",
            Self::Project => "project",
        })
    }
}

pub(super) struct Slot {
    path: PathBuf,
    /// The slot that a throw-away one builds on.
    base: Option<PathBuf>,
    _lock: Option<File>,
}

impl Slot {
    /// Takes the slot that this run had before, or else the first free one, whose caches are the warmest.
    pub fn claim(spec: &Spec) -> anyhow::Result<Self> {
        let mut numbered = (0u32..).map(|number| spec.homes.join(number.to_string()));
        let mut path = spec.scratch.join(FIRST_SLOT).read_link().ok().or_else(|| numbered.next());
        let (path, lock) = loop {
            let tried = private_folder(&path.context("every slot is taken")?)?;
            match lock(&tried).with_context(|| format!("cannot lock {}", tried.display()))? {
                Some(lock) => break (tried, lock),
                None => path = numbered.next(),
            }
        };
        lock.set_modified(SystemTime::now())?;
        let owner = path.join("owner");
        if owner.read_link().ok().as_ref() != Some(&spec.scratch) {
            let left = Span::Run.within(&path);
            // Removing is slow, so it is left to `clear_discarded`.
            fs::rename(&left, spec.scratch.join(format!("{DISCARDED}{:x}", fastrand::u64(..))))
                .or_else(|_| remove_folder(&left))
                .with_context(|| format!("cannot clear {}", left.display()))?;
            let _ = fs::remove_file(&owner);
            symlink(&spec.scratch, owner)?;
        }
        // This fails for all but the first.
        let _ = symlink(&path, spec.scratch.join(FIRST_SLOT));
        Ok(Self { path, base: None, _lock: Some(lock) })
    }

    /// A slot that goes with the scratch folder, and builds on that of the run whose scratch folder holds it.
    pub fn throw_away(spec: &Spec) -> anyhow::Result<Self> {
        let of_run =
            spec.scratch.ancestors().take(2).find_map(|folder| folder.join(FIRST_SLOT).read_link().ok());
        let path = tempfile::Builder::new().prefix("slot-").tempdir_in(&spec.scratch)?.keep();
        Ok(Self { path, base: Some(of_run.unwrap_or_else(|| spec.homes.join("0"))), _lock: None })
    }

    pub fn folder(&self, span: Span) -> PathBuf {
        span.within(&self.path)
    }

    pub fn inherited(&self, span: Span) -> Option<PathBuf> {
        let base = self.base.as_ref()?;
        let is_ours = || base.join("owner").read_link().is_ok_and(|owner| self.path.starts_with(owner));
        match span {
            Span::Run if !is_ours() => None,
            Span::Run | Span::Project => Some(span.within(base)),
        }
    }
}

/// Removes the homes that claims have moved into `scratch`. What cannot be goes with that folder.
pub(super) fn clear_discarded(scratch: &Path) {
    let is_discarded = |name: &OsStr| name.as_encoded_bytes().starts_with(DISCARDED.as_bytes());
    for home in subfolders(scratch).filter(|folder| folder.file_name().is_some_and(is_discarded)) {
        let _ = remove_folder(&home);
    }
}

/// `None` if the slot is in use, or has just been pruned.
fn lock(slot: &Path) -> io::Result<Option<File>> {
    let file = match File::options().create(true).append(true).open(slot.join("lock")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    match file.try_lock() {
        Ok(()) => Ok((file.metadata()?.nlink() > 0).then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Removes the homes and caches that no sandbox has taken for some time, from every [`Spec::homes`] below
/// `folder`. This blocks, and is safe while sandboxes run.
pub fn prune_homes(folder: &Path, unused_for: Duration) {
    for inner in subfolders(folder) {
        match inner.join("lock").metadata().and_then(|lock| lock.modified()) {
            Ok(claimed) if claimed.elapsed().is_ok_and(|age| age >= unused_for) => {
                if let Err(error) = prune(&inner) {
                    tracing::warn!(%error, folder = %inner.display(), "cannot remove an unused cache");
                }
            }
            Ok(_) => {}
            Err(_) if subfolders(&inner).next().is_some() => {
                prune_homes(&inner, unused_for);
                // This fails unless it is empty now.
                let _ = fs::remove_dir(inner);
            }
            Err(_) => {}
        }
    }
}

fn prune(slot: &Path) -> io::Result<()> {
    if let Some(_lock) = lock(slot)? {
        subfolders(slot).try_for_each(|folder| remove_folder(&folder))?;
        let _ = fs::remove_file(slot.join("owner"));
        fs::remove_file(slot.join("lock"))?;
        let _ = fs::remove_dir(slot);
    }
    Ok(())
}

/// Removes a folder, also where a command made parts of it read-only, as Go's module cache is.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    fn unlock(folder: &Path) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        subfolders(folder).for_each(|folder| unlock(&folder));
    }
    if fs::remove_dir_all(folder).is_err_and(|error| error.kind() != ErrorKind::NotFound) {
        unlock(folder);
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}

/// Links are not followed.
pub(super) fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = (!folder.is_symlink()).then(|| fs::read_dir(folder).ok()).flatten();
    let entries = entries.into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// Makes a folder, undoes what a command did to its mode, and gives its real path.
pub(super) fn private_folder(path: &Path) -> anyhow::Result<PathBuf> {
    let make = || -> io::Result<_> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        path.canonicalize()
    };
    make().with_context(|| format!("cannot make {}", path.display()))
}
