//! Looking at a workspace: which files it has, and what state each is in.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use git2::{ObjectType, Oid};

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

/// A digest of the metadata. It includes the change time, which no program can set back.
pub fn stamp(metadata: &Metadata) -> i64 {
    let mut hasher = DefaultHasher::new();
    (metadata.ino(), metadata.len(), metadata.mode(), metadata.modified().ok(), changed_at(metadata))
        .hash(&mut hasher);
    hasher.finish().cast_signed()
}

/// The stamp, unless a write after `looked` could fall in the same tick of the file system's clock.
pub fn settled_stamp(metadata: &Metadata, looked: SystemTime) -> Option<i64> {
    let tick = Duration::from_millis(if metadata.ctime_nsec() == 0 { 2000 } else { 20 });
    (changed_at(metadata) + tick < looked).then(|| stamp(metadata))
}

pub fn changed_at(metadata: &Metadata) -> SystemTime {
    let since_epoch = Duration::new(metadata.ctime().try_into().unwrap_or(0), metadata.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH + since_epoch
}

/// A file's state and its bytes, if they can be kept. `None` if no file or link is there.
pub fn examine(root: &Path, path: &Path) -> Option<(TreeFile, Option<Vec<u8>>)> {
    let (path, looked) = (root.join(path), SystemTime::now());
    let metadata = fs::symlink_metadata(&path).ok().filter(|found| found.is_file() || found.is_symlink())?;
    let bytes = if metadata.is_symlink() {
        fs::read_link(&path).ok().map(|target| target.into_os_string().into_vec())
    } else {
        read(&path, metadata.len()).ok()
    };
    let stand_in = format!("\0not kept {}", stamp(&metadata));
    let blob = Oid::hash_object(ObjectType::Blob, bytes.as_deref().unwrap_or(stand_in.as_bytes())).ok()?;
    let version = Version { blob, mode: metadata.mode() };
    Some((TreeFile { stamp: settled_stamp(&metadata, looked), version }, bytes))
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

/// The paths whose metadata no longer gives the stamp beside them.
pub fn restamped(root: &Path, stamps: &[(&PathBuf, Option<i64>)]) -> Vec<PathBuf> {
    const WORTH_A_THREAD: usize = 2000;
    let differing = |part: &[(&PathBuf, Option<i64>)]| -> Vec<PathBuf> {
        let now = |path| fs::symlink_metadata(root.join(path)).ok().map(|metadata| stamp(&metadata));
        part.iter()
            .filter(|(path, was)| was.is_none() || now(path) != *was)
            .map(|(path, _)| (*path).clone())
            .collect()
    };
    if stamps.len() < WORTH_A_THREAD {
        return differing(stamps);
    }
    let share = stamps
        .len()
        .div_ceil(std::thread::available_parallelism().map_or(1, usize::from))
        .max(WORTH_A_THREAD);
    std::thread::scope(|scope| {
        let threads: Vec<_> = stamps.chunks(share).map(|part| scope.spawn(move || differing(part))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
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
