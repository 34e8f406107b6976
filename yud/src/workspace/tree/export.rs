//! Copying a workspace's files to another folder.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tokio::task::block_in_place;

use super::Tree;
use super::index::Scope;
use crate::store::Version;

/// Files to put in another state than their present one. `None` leaves the file out.
pub type Overrides = BTreeMap<PathBuf, Option<Version>>;

/// Each lent path costs a mount.
const MAX_LENT: usize = 64;

impl Tree {
    /// Copies the files that count into the empty folder `to`, and returns the ignored folders
    /// and `.env` files that the copy may need to borrow, such as `node_modules`.
    pub async fn export(&self, to: &Path, overrides: &Overrides) -> io::Result<Vec<PathBuf>> {
        let mut state = self.state().await.map_err(io::Error::other)?;
        block_in_place(|| {
            self.refresh_for_turns(&mut state, Scope::Touched, None).map_err(io::Error::other)?;
            let root = self.workspace.root();
            let present = state.index.files().filter(|(path, _)| !overrides.contains_key(*path));
            let overridden = overrides.iter().filter_map(|(path, version)| Some((path, (*version)?)));
            let mut files: Vec<_> = present.chain(overridden).collect();
            // Links come last, so that nothing is written through one.
            files.sort_by_key(|(path, version)| (version.is_link(), *path));
            for (path, version) in files {
                let copy = to.join(path);
                if path.ancestors().skip(1).any(|folder| version.is_link() && to.join(folder).is_symlink()) {
                    continue;
                }
                fs::create_dir_all(copy.parent().unwrap_or(to))?;
                if overrides.contains_key(path) || version.is_link() {
                    self.write_version(&copy, version)?;
                } else {
                    // With new times, a stale output could look newer than its source.
                    let modified = root.join(path).metadata()?.modified()?;
                    fs::copy(root.join(path), &copy)?;
                    fs::File::open(copy)?.set_modified(modified)?;
                }
            }
            Ok(state.index.unlisted().filter(|path| self.is_lendable(path, to)).take(MAX_LENT).collect())
        })
    }

    fn write_version(&self, path: &Path, version: Version) -> io::Result<()> {
        let bytes = self.blobs.read(version.blob).map_err(io::Error::other)?;
        let bytes =
            bytes.ok_or_else(|| io::Error::other(format!("{} was too large to keep", path.display())))?;
        if version.is_link() {
            return symlink(OsStr::from_bytes(&bytes), path);
        }
        fs::write(path, bytes)?;
        fs::set_permissions(path, Permissions::from_mode(version.mode & 0o777))
    }

    fn is_lendable(&self, path: &Path, copy: &Path) -> bool {
        let (real, name) =
            (self.workspace.root().join(path), path.file_name().unwrap_or_default().as_bytes());
        let wanted = |kind: fs::FileType| {
            if kind.is_dir() {
                name != b".git" && name != b"__pycache__"
            } else {
                kind.is_file() && name.starts_with(b".env")
            }
        };
        real.symlink_metadata().is_ok_and(|metadata| wanted(metadata.file_type()))
            && !self.workspace.hides(&real)
            && !copy.join(path).exists()
    }
}
