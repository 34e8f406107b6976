//! The state of every file in a workspace, and finding what differs from it.
//!
//! Contents decide what changed. Metadata and the watcher only say where to look.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::disk;
use super::watch::Watch;
use crate::store::{self, Change, Tables, TreeFile, TreeId, Version};
use crate::workspace::{Blobs, Workspace};

/// Up to this many files, looking at each one's metadata takes a millisecond or two and needs no watcher.
const WATCH_ABOVE_FILES: usize = 1000;
/// Once one refresh has copied this much, it leaves to git what git already holds.
const COPY_BYTES: usize = 128 << 20;
/// Copies are committed in parts, so that other runs do not wait for the database.
const BATCH_BYTES: usize = 256 << 10;

/// Names the exact contents of a whole tree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    fn toggle(&mut self, path: &Path, version: Version) {
        let mut hasher = DefaultHasher::new();
        (path, version).hash(&mut hasher);
        self.0 ^= hasher.finish();
    }
}

/// Where a refresh looks.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    /// At these files, ignored or not.
    Only(&'a [PathBuf]),
    /// Where the watcher saw activity; everywhere if there is none.
    Touched,
    Everywhere,
}

pub struct Index {
    id: TreeId,
    workspace: Workspace,
    blobs: Blobs,
    files: HashMap<PathBuf, TreeFile>,
    /// The folders that are listed for new files, with their stamps. Empty before the first refresh.
    folders: HashMap<PathBuf, Option<i64>>,
    /// Files that count although no listing shows them, so every refresh looks at them.
    pinned: HashSet<PathBuf>,
    /// Paths without a settled stamp, which the next refresh looks at again.
    unsettled: HashSet<PathBuf>,
    unsaved: HashSet<PathBuf>,
    fingerprint: Fingerprint,
    watch: Option<Watch>,
    /// Where a watcher may keep its marker. Taken by the one attempt to start it.
    scratch: Option<PathBuf>,
    refreshed: SystemTime,
}

impl Index {
    /// The index as it was last saved. The first refresh reads only the files whose metadata differs from it.
    pub fn load(workspace: Workspace, blobs: Blobs, scratch: PathBuf) -> store::Result<Self> {
        let id = blobs.store().write(|tables| tables.use_tree(workspace.root()))?;
        let files: HashMap<_, _> = blobs.store().read(|tables| tables.tree_files(id))?.into_iter().collect();
        let mut fingerprint = Fingerprint::default();
        files.iter().for_each(|(path, file)| fingerprint.toggle(path, file.version));
        Ok(Self {
            id,
            workspace,
            blobs,
            files,
            folders: HashMap::new(),
            pinned: HashSet::new(),
            unsettled: HashSet::new(),
            unsaved: HashSet::new(),
            fingerprint,
            watch: None,
            scratch: Some(scratch),
            refreshed: SystemTime::UNIX_EPOCH,
        })
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    pub fn files(&self) -> impl Iterator<Item = (&PathBuf, Version)> {
        self.files.iter().map(|(path, file)| (path, file.version))
    }

    /// What the known folders hold that does not count, shallowest first.
    pub fn unlisted(&self) -> impl Iterator<Item = PathBuf> {
        let mut folders: Vec<_> = self.folders.keys().collect();
        folders.sort_by_key(|folder| (folder.components().count(), *folder));
        let entries = folders.into_iter().flat_map(|folder| {
            let entries =
                std::fs::read_dir(self.workspace.root().join(folder)).into_iter().flatten().flatten();
            entries.map(|entry| folder.join(entry.file_name()))
        });
        entries.filter(|path| !self.files.contains_key(path) && !self.folders.contains_key(path))
    }

    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    /// Gives up on a watcher that missed something, as happens on network file systems.
    pub fn stop_watching(&mut self) {
        self.watch = None;
    }

    /// Brings the index up to date, and returns what differed, by path. The bytes are stored; call `save` for the rest.
    pub fn refresh(&mut self, scope: Scope) -> store::Result<Vec<Change>> {
        let started = SystemTime::now();
        let suspects = match scope {
            Scope::Only(paths) => {
                self.pinned.extend(paths.iter().filter(|path| !self.files.contains_key(*path)).cloned());
                return self.examine(paths.iter().cloned().collect());
            }
            Scope::Touched => self.touched().unwrap_or_else(|| self.sweep()),
            Scope::Everywhere => self.sweep(),
        };
        let (folders, mut files): (BTreeSet<_>, BTreeSet<_>) =
            suspects.into_iter().partition(|path| self.folders.contains_key(path));
        self.unsettled.clear();

        // A folder that was removed or replaced may have taken any number of files with it.
        let mut relist = self.folders.is_empty() || folders.iter().any(|folder| !self.is_folder(folder));
        if !relist && !folders.is_empty() {
            let on_the_way: HashSet<_> = folders.iter().flat_map(|folder| folder.ancestors()).collect();
            let skipped = self
                .folders
                .keys()
                .filter(|folder| !on_the_way.contains(folder.as_path()))
                .cloned()
                .collect();
            let listed = self.list(skipped);
            files.extend(listed.into_iter().filter(|path| !self.files.contains_key(path)));
        }
        let mut changes = if relist { Vec::new() } else { self.examine(std::mem::take(&mut files))? };
        relist |= changes.iter().any(|change| is_ignore_file(&change.path));
        if relist {
            files.extend(self.list_everything());
            changes.extend(self.examine(files)?);
            changes.sort_by(|a, b| a.path.cmp(&b.path));
        }
        if changes.iter().any(|change| is_ignore_file(&change.path)) {
            // A file that only stopped being ignored was not created, and an undo must not delete it.
            changes
                .retain(|change| change.before.is_some() || self.changed_since(&change.path, self.refreshed));
        }
        self.refreshed = started;
        Ok(changes)
    }

    pub fn save(&mut self, tables: &Tables) -> store::Result<()> {
        let mut unsaved: Vec<_> = std::mem::take(&mut self.unsaved).into_iter().collect();
        unsaved.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        unsaved.iter().try_for_each(|path| tables.set_tree_file(self.id, path, self.files.get(path)))
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved.is_empty()
    }

    /// Whether the file at `path` was written at or after `moment`, allowing for the coarse clock of file times.
    pub fn changed_since(&self, path: &Path, moment: SystemTime) -> bool {
        let metadata = self.workspace.root().join(path).symlink_metadata();
        metadata.is_ok_and(|metadata| disk::settled_stamp(&metadata, moment).is_none())
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.workspace.root().join(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
    }

    /// The known files and folders to look at, according to the watcher.
    fn touched(&mut self) -> Option<Vec<PathBuf>> {
        let touched = self.watch.as_mut()?.suspects()?;
        // A folder that was itself touched may be another one now, with other files and no watch.
        if touched.iter().any(|path| self.folders.contains_key(path)) {
            self.folders.clear();
            return None;
        }
        let mut suspects: Vec<_> =
            self.unsettled.iter().cloned().chain(self.restamped(self.pinned.iter())).collect();
        for path in touched {
            let known = self.files.contains_key(&path);
            if !known || self.is_folder(&path) {
                suspects.extend(
                    path.parent().filter(|folder| self.folders.contains_key(*folder)).map(Path::to_owned),
                );
            }
            suspects.extend(known.then_some(path));
        }
        Some(suspects)
    }

    /// The known files and folders whose metadata changed. A new file changes its folder's.
    fn sweep(&self) -> Vec<PathBuf> {
        let files = self.files.iter().map(|(path, file)| (path, file.stamp));
        let folders = self.folders.iter().map(|(path, stamp)| (path, *stamp));
        let absent =
            self.pinned.iter().filter(|path| !self.files.contains_key(*path)).map(|path| (path, None));
        disk::restamped(self.workspace.root(), &files.chain(folders).chain(absent).collect::<Vec<_>>())
    }

    fn restamped<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
        let stamps: Vec<_> =
            paths.map(|path| (path, self.files.get(path).and_then(|file| file.stamp))).collect();
        disk::restamped(self.workspace.root(), &stamps)
    }

    /// Lists the whole tree afresh, and returns every file that needs a look.
    fn list_everything(&mut self) -> Vec<PathBuf> {
        self.folders.clear();
        let listed: HashSet<_> = self.list(HashSet::new()).into_iter().collect();
        // A file that became ignored is still followed, or it would seem deleted.
        let counted = disk::tracked(&self.workspace).into_iter().flatten().chain(self.files.keys().cloned());
        self.pinned = counted.filter(|path| !listed.contains(path) && !self.is_folder(path)).collect();
        let gone = self.files.keys().filter(|path| !listed.contains(*path));
        self.restamped(listed.iter().chain(&self.pinned).chain(gone))
    }

    /// Lists all folders but the `skipped`, which makes them known, and returns their files.
    fn list(&mut self, skipped: HashSet<PathBuf>) -> Vec<PathBuf> {
        let looked = SystemTime::now();
        let listing = disk::list(&self.workspace, skipped);
        if self.folders.is_empty()
            && listing.files.len() > WATCH_ABOVE_FILES
            && let Some(scratch) = self.scratch.take()
        {
            let started = Watch::start(self.workspace.root(), &scratch);
            self.watch =
                started.inspect_err(|error| tracing::warn!(%error, "cannot watch; sweeping instead")).ok();
        }
        for folder in listing.folders {
            if !self.folders.contains_key(&folder)
                && self.watch.as_mut().is_some_and(|watch| watch.add(&folder).is_err())
            {
                self.stop_watching();
            }
            // Stamped after the watch begins, so that a file made since the listing is caught by one or the other.
            let metadata = self.workspace.root().join(&folder).symlink_metadata().ok();
            let stamp = metadata.and_then(|metadata| disk::settled_stamp(&metadata, looked));
            self.unsettled.extend(stamp.is_none().then(|| folder.clone()));
            self.folders.insert(folder, stamp);
        }
        for path in &listing.files {
            self.pinned.remove(path);
        }
        listing.files
    }

    /// Reads `paths`, keeps their bytes, and returns those whose state differs from the index.
    fn examine(&mut self, paths: BTreeSet<PathBuf>) -> store::Result<Vec<Change>> {
        let blobs = self.blobs.clone();
        let repository = std::cell::LazyCell::new(|| blobs.repository());
        let (mut changes, mut batch, mut copied, mut committed) = (Vec::new(), Vec::new(), 0, 0);
        let mut reachable = disk::Reachable::default();
        let mut paths = paths.into_iter().peekable();
        while let Some(path) = paths.next() {
            let root = self.workspace.root();
            let (now, bytes) =
                reachable.check(root, &path).then(|| disk::examine(root, &path)).flatten().unzip();
            if let Some(change) = self.update(path, now) {
                if let (Some(Version { blob, .. }), Some(bytes)) = (change.after, bytes.flatten())
                    && (copied < COPY_BYTES
                        || !repository.as_ref().is_some_and(|objects| objects.exists(blob)))
                {
                    copied += bytes.len();
                    batch.push((blob, bytes));
                }
                changes.push(change);
            }
            if !batch.is_empty() && (copied - committed > BATCH_BYTES || paths.peek().is_none()) {
                blobs.store().write(|tables| {
                    batch.drain(..).try_for_each(|(id, bytes)| tables.add_blob(id, &bytes))
                })?;
                committed = copied;
            }
        }
        Ok(changes)
    }

    fn update(&mut self, path: PathBuf, now: Option<TreeFile>) -> Option<Change> {
        let was = match now {
            Some(file) => self.files.insert(path.clone(), file),
            None => self.files.remove(&path),
        };
        if now.is_some_and(|file| file.stamp.is_none()) {
            self.unsettled.insert(path.clone());
        }
        if was != now {
            self.unsaved.insert(path.clone());
        }
        let [before, after] = [was, now].map(|file| file.map(|file| file.version));
        [before, after].into_iter().flatten().for_each(|version| self.fingerprint.toggle(&path, version));
        (before != after).then_some(Change { path, before, after })
    }
}

fn is_ignore_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == ".gitignore")
}
