//! What has happened on disk since a server was last told. Most servers do not watch files themselves.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::workspace::walker;

/// A walk of the tree is followed by a rest this many times as long, so a large tree is seldom walked.
const REST: u32 = 20;
/// A walk this short needs no rest.
const CHEAP: Duration = Duration::from_millis(20);

/// The protocol's `FileChangeType`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

/// A file's size, and when its inode changed.
type Stamp = (u64, i64, i64);

pub struct Disk {
    stamps: HashMap<PathBuf, Stamp>,
    next_walk: Instant,
}

impl Disk {
    pub fn new(root: &Path) -> Self {
        let mut disk = Self { stamps: HashMap::new(), next_walk: Instant::now() };
        disk.events(root, []);
        disk
    }

    /// What has changed, by paths relative to `root`. The `suspects` are looked at even without a walk.
    pub fn events<'a>(
        &mut self,
        root: &Path,
        suspects: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Vec<(PathBuf, Event)> {
        let began = Instant::now();
        let mut paths: HashSet<_> = suspects.into_iter().cloned().collect();
        let walks = began >= self.next_walk;
        if walks {
            let entries = walker(root).build().flatten();
            paths.extend(entries.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.into())));
            paths.extend(self.stamps.keys().cloned());
        }
        let events =
            paths.into_iter().filter_map(|path| Some((path.clone(), self.look(root, path)?))).collect();
        if walks {
            self.next_walk = Instant::now() + began.elapsed().saturating_sub(CHEAP) * REST;
        }
        events
    }

    fn look(&mut self, root: &Path, path: PathBuf) -> Option<Event> {
        let Some(file) = root.join(&path).symlink_metadata().ok().filter(|found| !found.is_dir()) else {
            return self.stamps.remove(&path).map(|_| Event::Deleted);
        };
        let stamp = (file.len(), file.ctime(), file.ctime_nsec());
        match self.stamps.insert(path, stamp) {
            None => Some(Event::Created),
            Some(known) => (known != stamp).then_some(Event::Changed),
        }
    }
}
