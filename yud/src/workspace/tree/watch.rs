//! Learning from the kernel which paths may have changed, so that a large tree need not be swept.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tempfile::NamedTempFile;

/// With more suspects than this, a sweep costs about the same and needs no memory.
const MAX_SUSPECTS: usize = 20_000;
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Watch {
    root: PathBuf,
    watcher: RecommendedWatcher,
    /// `None` once events were lost.
    suspects: Arc<Mutex<Option<HashSet<PathBuf>>>>,
    /// Events come in order, so when a touch of this file comes back, all earlier ones have.
    marker: NamedTempFile,
    marker_seen: mpsc::Receiver<()>,
}

impl Watch {
    pub fn start(root: &Path, scratch: &Path) -> notify::Result<Self> {
        let marker = NamedTempFile::new_in(scratch)?;
        let suspects = Arc::new(Mutex::new(Some(HashSet::new())));
        let (saw_marker, marker_seen) = mpsc::channel();
        let (marker_path, noted) = (marker.path().to_owned(), Arc::clone(&suspects));
        let note = move |event: notify::Result<Event>| match event {
            Ok(event) if event.paths.contains(&marker_path) => drop(saw_marker.send(())),
            Ok(event) if !event.need_rescan() => {
                let mut noted = noted.lock();
                noted.take_if(|paths| {
                    paths.extend(event.paths);
                    paths.len() > MAX_SUSPECTS
                });
            }
            _ => *noted.lock() = None,
        };
        // A write through a memory map shows only as a close.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let mut watcher = RecommendedWatcher::new(note, Config::default().with_event_kinds(kinds))?;
        watcher.watch(marker.path(), RecursiveMode::NonRecursive)?;
        Ok(Self { root: root.into(), watcher, suspects, marker, marker_seen })
    }

    /// Folders are watched one by one, which leaves out ignored ones such as `node_modules`.
    pub fn add(&mut self, folder: &Path) -> notify::Result<()> {
        let folder = self.root.join(folder);
        // One that is gone again needs no watch.
        self.watcher
            .watch(&folder, RecursiveMode::NonRecursive)
            .or_else(|error| if folder.exists() { Err(error) } else { Ok(()) })
    }

    pub fn remove(&mut self, folder: &Path) {
        // The kernel has already dropped the watch of a folder that was deleted.
        let _ = self.watcher.unwatch(&self.root.join(folder));
    }

    /// Every path touched since the last call, or `None` if some may be missing.
    pub fn suspects(&mut self) -> Option<Vec<PathBuf>> {
        // A marker that came too late for the last call says nothing about this one.
        self.marker_seen.try_iter().for_each(drop);
        let touched = rustix::io::pwrite(self.marker.as_file(), b".", 0).is_ok();
        let complete = touched && self.marker_seen.recv_timeout(PATIENCE).is_ok();
        let paths = self.suspects.lock().replace(HashSet::new()).filter(|_| complete)?;
        Some(paths.iter().filter_map(|path| Some(path.strip_prefix(&self.root).ok()?.to_owned())).collect())
    }
}

#[cfg(test)]
impl Watch {
    /// Does what an overflow of the kernel's queue does.
    pub fn overflow(&self) {
        *self.suspects.lock() = None;
    }
}
