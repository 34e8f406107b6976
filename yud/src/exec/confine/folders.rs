//! The folders on the host that hold a sandbox's private files.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use sha2::{Digest, Sha256};

use super::tree;
use crate::exec::Spec;
use crate::exec::view::StandIns;

/// Commands can write inside `tmp` and `home`, but never in the folders that hold them.
pub struct Folders {
    pub tmp: PathBuf,
    pub home: PathBuf,
    /// Holds the home and the changes to caches. One sandbox at a time uses it.
    slot: PathBuf,
    _lock: File,
}

impl Folders {
    /// Takes the first free slot, so that a project's usual run finds its caches warm.
    pub fn claim(spec: &Spec) -> anyhow::Result<Self> {
        let tmp = private_folder(&spec.scratch.join("tmp"))?;
        let mut number = 0;
        loop {
            let slot = private_folder(&spec.homes.join(number.to_string()))?;
            let lock = File::create(slot.join("lock"))?;
            match lock.try_lock() {
                Ok(()) => {
                    return Ok(Self { tmp, home: private_folder(&slot.join("home"))?, slot, _lock: lock });
                }
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| format!("cannot lock {}", slot.display()));
                }
            }
        }
    }

    pub fn stand_ins(&self) -> StandIns<'_> {
        StandIns { home: &self.home, tmp: &self.tmp }
    }

    /// A folder in the slot for one `purpose` of what is mounted at `path`.
    pub fn layer(&self, path: &Path, purpose: &str) -> anyhow::Result<PathBuf> {
        let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
        private_folder(&self.slot.join(purpose).join(&format!("{digest:x}")[..16]))
    }

    /// Writes files into the home, apart from those whose paths lead out of it.
    pub fn furnish_home(&self, files: &[(PathBuf, Vec<u8>)]) -> anyhow::Result<()> {
        let home = tree::open(&self.home)?;
        for (path, text) in files {
            if path.components().all(|part| matches!(part, Component::Normal(_))) {
                tree::make_file(home.as_fd(), path, text)
                    .with_context(|| format!("cannot write {}", self.home.join(path).display()))?;
            }
        }
        Ok(())
    }
}

/// Makes a folder, undoes what a command did to its mode, and gives its real path.
fn private_folder(path: &Path) -> anyhow::Result<PathBuf> {
    let make = || -> io::Result<_> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
        path.canonicalize()
    };
    make().with_context(|| format!("cannot make {}", path.display()))
}
