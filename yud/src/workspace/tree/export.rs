//! Copying a workspace's files to another folder.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::gitignore::Gitignore;
use tokio::task::block_in_place;

use super::Tree;
use super::index::Scope;
use super::stamp::Status;
use crate::store::{Keep, TreeFile, Version};
use crate::workspace::blobs::MAX_KEPT_BYTES;

/// Files to put in another state than their present one. `None` leaves the file out.
pub type Overrides = BTreeMap<PathBuf, Option<Version>>;

/// Each lent path costs a mount.
const MAX_LENT: usize = 64;
/// Names further ignored files to lend, as `.gitignore` would.
const INCLUDED: &str = ".worktreeinclude";

struct Exported {
    lendable: Vec<PathBuf>,
    /// The copies that are known to hold these versions.
    faithful: Vec<(PathBuf, Version)>,
}

impl Tree {
    /// Copies the files that count into the empty folder `to`, and returns the ignored folders
    /// and files that the copy may need to borrow, such as `node_modules` and `.env`.
    pub async fn export(&self, to: &Path, overrides: &Overrides) -> io::Result<Vec<PathBuf>> {
        Ok(self.copy_to(to, overrides).await?.lendable)
    }

    /// Like `export`, for a copy that will be a tree itself. It starts with an index, so its files need not be read.
    pub async fn replicate(&self, to: &Path) -> io::Result<Vec<PathBuf>> {
        let Exported { lendable, faithful } = self.copy_to(to, &Overrides::new()).await?;
        block_in_place(|| {
            let (looked, mut index) = (SystemTime::now(), Vec::new());
            for (path, version) in faithful {
                let stamp = Status::of(&to.join(&path))?.settled_stamp(looked);
                index.push((path, TreeFile { stamp, version }));
            }
            let saved = self.blobs.store().write(|tables| {
                let tree = tables.use_tree(to, Keep::Bytes)?;
                index.iter().try_for_each(|(path, file)| tables.set_tree_file(tree, path, Some(*file)))
            });
            saved.map(|()| lendable).map_err(io::Error::other)
        })
    }

    async fn copy_to(&self, to: &Path, overrides: &Overrides) -> io::Result<Exported> {
        let mut state = self.state().await.map_err(io::Error::other)?;
        block_in_place(|| {
            self.refresh_for_turns(&mut state, Scope::Touched, None).map_err(io::Error::other)?;
            let present = state.index.files().filter(|(path, _)| !overrides.contains_key(path));
            let overridden = overrides.iter().filter_map(|(path, version)| {
                Some((path.clone(), TreeFile { stamp: None, version: (*version)? }))
            });
            let mut files: Vec<_> = present.chain(overridden).collect();
            let unlisted: Vec<_> = state.index.unlisted().collect();
            // Copying takes long, and neither other copies nor the runs in this tree need wait for it.
            drop(state);

            // Links come last, so that nothing is written through one.
            files.sort_by(|(a, one), (b, other)| {
                (one.version.is_link(), a).cmp(&(other.version.is_link(), b))
            });
            let (mut faithful, mut made) = (Vec::new(), to.to_owned());
            for (path, TreeFile { stamp, version }) in files {
                let copy = to.join(&path);
                if path.ancestors().skip(1).any(|folder| version.is_link() && to.join(folder).is_symlink()) {
                    continue;
                }
                if let Some(folder) = copy.parent().filter(|folder| *folder != made) {
                    fs::create_dir_all(folder)?;
                    made = folder.into();
                }
                if overrides.contains_key(&path) || version.is_link() {
                    self.write_version(&copy, version)?;
                    continue;
                }
                match copy_file(&self.workspace.root().join(&path), &copy) {
                    // A larger file's version stands for its metadata, which the copy does not share.
                    Ok(source) if source.size() <= MAX_KEPT_BYTES && stamp == Some(source.stamp()) => {
                        faithful.push((path, version));
                    }
                    Err(error) if error.kind() != io::ErrorKind::NotFound => {
                        return Err(io::Error::new(error.kind(), format!("{}: {error}", path.display())));
                    }
                    // It was changed or deleted meanwhile.
                    Ok(_) | Err(_) => {}
                }
            }
            let included = self.included();
            let lendable = unlisted.into_iter().filter(|path| self.is_lendable(path, &included, to));
            Ok(Exported { lendable: lendable.take(MAX_LENT).collect(), faithful })
        })
    }

    fn included(&self) -> Gitignore {
        let list = self.workspace.root().join(INCLUDED);
        // Opening a pipe would never return.
        if list.is_file() { Gitignore::new(list).0 } else { Gitignore::empty() }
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

    fn is_lendable(&self, path: &Path, included: &Gitignore, copy: &Path) -> bool {
        let (real, name) =
            (self.workspace.root().join(path), path.file_name().unwrap_or_default().as_bytes());
        let wanted = |kind: fs::FileType| {
            if kind.is_dir() {
                name != b".git" && name != b"__pycache__"
            } else {
                kind.is_file()
                    && (name.starts_with(b".env")
                        || included.matched_path_or_any_parents(path, false).is_ignore())
            }
        };
        real.symlink_metadata().is_ok_and(|metadata| wanted(metadata.file_type()))
            && !self.workspace.hides(&real)
            && !copy.join(path).exists()
    }
}

/// Returns the source's metadata from after it was read.
fn copy_file(source: &Path, copy: &Path) -> io::Result<Status> {
    fs::copy(source, copy)?;
    // With new times, a stale output could look newer than its source.
    fs::File::open(copy)?.set_modified(source.metadata()?.modified()?)?;
    Status::of(source)
}
