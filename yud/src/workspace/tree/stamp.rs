//! Telling from metadata alone whether a file may have changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};

const WORTH_A_THREAD: usize = 2000;

/// The metadata of a file, a folder or a link.
pub struct Status(Stat);

impl Status {
    /// Of a link itself, if that is what `path` names.
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::lstat(path)?))
    }

    pub fn of_target(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::stat(path)?))
    }

    pub fn mode(&self) -> u32 {
        self.0.st_mode
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode())
    }

    pub fn size(&self) -> u64 {
        self.0.st_size.cast_unsigned()
    }

    /// A digest. It includes the change time, which no program can set back.
    pub fn stamp(&self) -> i64 {
        let Stat { st_ino, st_size, st_mode, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec, .. } = self.0;
        let mut hasher = DefaultHasher::new();
        (st_ino, st_size, st_mode, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec).hash(&mut hasher);
        hasher.finish().cast_signed()
    }

    /// The stamp, unless a write after `looked` could fall in the same tick of the file system's clock.
    pub fn settled_stamp(&self, looked: SystemTime) -> Option<i64> {
        let changed = Duration::new(self.0.st_ctime.try_into().unwrap_or(0), self.0.st_ctime_nsec as u32);
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 20 });
        (SystemTime::UNIX_EPOCH + changed + tick < looked).then(|| self.stamp())
    }
}

/// The stamp that `folder/rest` last had. `None` if it had not settled.
pub struct Stamped<'a> {
    pub folder: &'a Path,
    pub rest: &'a Path,
    pub stamp: Option<i64>,
}

impl<'a> Stamped<'a> {
    pub fn new(path: &'a Path, stamp: Option<i64>) -> Self {
        Self { folder: Path::new(""), rest: path, stamp }
    }
}

/// The paths whose metadata no longer gives their stamp. Neighbours in one folder share the way to it,
/// which is most of the kernel's work.
pub fn restamped<'a>(root: &Path, stamps: impl IntoIterator<Item = Stamped<'a>>) -> Vec<PathBuf> {
    let stamps: Vec<_> = stamps.into_iter().collect();
    if stamps.len() < WORTH_A_THREAD {
        return differing(root, &stamps);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = stamps.len().div_ceil(threads).max(WORTH_A_THREAD);
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            stamps.chunks(share).map(|part| scope.spawn(|| differing(root, part))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn differing(root: &Path, stamps: &[Stamped]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for neighbours in stamps.chunk_by(|a, b| a.folder.as_os_str() == b.folder.as_os_str()) {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = rustix::fs::open(root.join(neighbours[0].folder), flags, Mode::empty()).ok();
        let now = |rest| {
            let status =
                rustix::fs::statat(folder.as_ref()?, rest, AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH);
            status.ok().map(|status| Status(status).stamp())
        };
        let changed = neighbours.iter().filter(|was| was.stamp.is_none() || now(was.rest) != was.stamp);
        paths.extend(changed.map(|was| was.folder.join(was.rest)));
    }
    paths
}
