//! Looking at a workspace: which files it has, and what state each is in.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use git2::{ObjectType, Oid};
use rustix::fs::FileType;

use super::stamp::Status;
use crate::store::{TreeFile, Version};
use crate::workspace::Workspace;
use crate::workspace::blobs::MAX_KEPT_BYTES;

/// Folders that tools fill, which are no part of anyone's work even where nothing ignores them.
const GENERATED_NAMES: &[&str] = &["__pycache__", "node_modules"];
const GENERATED_MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

pub fn is_generated(folder: &Path) -> bool {
    GENERATED_NAMES.iter().any(|name| folder.ends_with(name))
        || GENERATED_MARKERS.iter().any(|marker| folder.join(marker).exists())
}

/// The mode of the folder at `path`, if one is there and no link leads to it.
pub fn folder_mode(root: &Path, path: &Path) -> Option<u32> {
    let metadata = root.join(path).symlink_metadata().ok()?;
    (metadata.is_dir() && Reachable::default().check(root, path)).then(|| metadata.mode())
}

/// The paths in git's index, which count even where an ignore rule matches them.
/// `None` outside git, or if the index is in a form that libgit2 does not read.
pub fn tracked(workspace: &Workspace) -> Option<HashSet<PathBuf>> {
    let index = git2::Index::open(&workspace.git_dirs().first()?.join("index")).ok()?;
    let inside =
        |path: &PathBuf| path.components().all(|part| matches!(part, std::path::Component::Normal(_)));
    Some(index.iter().map(|entry| PathBuf::from(OsStr::from_bytes(&entry.path))).filter(inside).collect())
}

/// A file's state and its bytes, if they can be kept. `None` if no file or link is there.
pub fn examine(root: &Path, path: &Path) -> Option<(TreeFile, Option<Vec<u8>>)> {
    let (path, looked) = (root.join(path), SystemTime::now());
    let status = Status::of(&path).ok()?;
    let bytes = match status.kind() {
        FileType::Symlink => fs::read_link(&path).ok().map(|target| target.into_os_string().into_vec()),
        FileType::RegularFile => read(&path, status.size()).ok(),
        _ => return None,
    };
    let stand_in = format!("\0not kept {}", status.stamp());
    let blob = Oid::hash_object(ObjectType::Blob, bytes.as_deref().unwrap_or(stand_in.as_bytes())).ok()?;
    let version = Version { blob, mode: status.mode() };
    Some((TreeFile { stamp: status.settled_stamp(looked), version }, bytes))
}

fn read(path: &Path, length: u64) -> io::Result<Vec<u8>> {
    if length > MAX_KEPT_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    // A command may have swapped in a link or a pipe since the file was looked at.
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let mut bytes = Vec::with_capacity(length as usize + 1);
    file.take(MAX_KEPT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Tells whether paths lead through real folders only. Behind a folder that became a link are someone else's files.
#[derive(Default)]
pub struct Reachable {
    last: Option<(PathBuf, bool)>,
}

impl Reachable {
    pub fn check(&mut self, root: &Path, path: &Path) -> bool {
        let folder = root.join(path.parent().unwrap_or(path));
        match &self.last {
            Some((last, reachable)) if *last == folder => *reachable,
            _ => {
                let reachable = folder.canonicalize().is_ok_and(|real| real == folder);
                self.last.insert((folder, reachable)).1
            }
        }
    }
}
