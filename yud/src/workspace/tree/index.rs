//! The state of every file in a workspace, and finding what differs from it.
//!
//! Contents decide what changed. Metadata and the watcher only say where to look.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::disk;
use super::folders::{Folders, Listing, Visit, Visits};
use super::stamp::{self, Stamped, Status};
use super::table::Table;
use crate::store::{self, Change, FolderChange, Keep, StoredTree, Tables, TreeFile, Version};
use crate::workspace::{Blobs, Workspace};

/// Once one refresh has copied this much, it leaves to git what git already holds.
const COPY_BYTES: usize = 128 << 20;
/// Copies are committed in parts, so that other runs do not wait for the database.
const BATCH_BYTES: usize = 256 << 10;
/// Looking at this many takes a millisecond or two.
const FEW_FILES: usize = 1000;
/// A journal that nobody reads must not grow for ever.
const MAX_JOURNAL: usize = 10_000;

/// Names the exact contents of a whole tree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// That of the same tree with these changes and no others.
    pub fn after(mut self, changes: &[Change]) -> Self {
        for Change { path, before, after } in changes {
            [before, after].into_iter().flatten().for_each(|version| self.toggle(path, *version));
        }
        self
    }

    fn toggle(&mut self, path: &Path, version: Version) {
        let mut hasher = DefaultHasher::new();
        (path, version).hash(&mut hasher);
        self.0 ^= hasher.finish();
    }
}

/// For storing. Another build may give the same tree another number.
impl From<Fingerprint> for i64 {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.0.cast_signed()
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

/// The files and the folders that a refresh is to look at.
type Suspects = (BTreeSet<PathBuf>, Visits);

#[derive(PartialEq, Eq)]
enum Newcomer {
    Created,
    /// It was there before, ignored.
    Revealed,
}

pub struct Index {
    stored: StoredTree,
    workspace: Workspace,
    blobs: Blobs,
    files: Table,
    pub folders: Folders,
    /// Files that count although no listing shows them, so every refresh looks at them.
    pinned: HashSet<PathBuf>,
    /// Paths without a settled stamp, which the next refresh looks at again.
    unsettled: HashSet<PathBuf>,
    unsaved: HashSet<PathBuf>,
    fingerprint: Fingerprint,
    /// The paths that differ from the tree with this fingerprint, once someone has asked.
    journal: Option<(Fingerprint, HashSet<PathBuf>)>,
}

impl Index {
    /// The index as it was last saved. The first refresh reads only the files whose metadata differs from it.
    pub fn load(workspace: Workspace, blobs: Blobs, scratch: PathBuf, keep: Keep) -> store::Result<Self> {
        let stored = blobs.store().write(|tables| tables.use_tree(workspace.root(), keep))?;
        let (mut files, mut fingerprint) = (Table::default(), Fingerprint::default());
        for (path, file) in blobs.store().read(|tables| tables.tree_files(stored))? {
            fingerprint.toggle(&path, file.version);
            files.set(&path, Some(file));
        }
        Ok(Self {
            stored,
            folders: Folders::new(workspace.clone(), scratch),
            workspace,
            blobs,
            files,
            pinned: HashSet::new(),
            unsettled: HashSet::new(),
            unsaved: HashSet::new(),
            fingerprint,
            journal: None,
        })
    }

    pub fn keeps(&self) -> Keep {
        self.stored.keeps
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    pub fn files(&self) -> impl Iterator<Item = (PathBuf, TreeFile)> {
        self.files.iter()
    }

    /// The paths that changed since the last call, with the fingerprint of that moment. `None` if they are not known.
    pub fn take_journal(&mut self) -> Option<(Fingerprint, HashSet<PathBuf>)> {
        self.journal.replace((self.fingerprint, HashSet::new()))
    }

    pub fn version(&self, path: &Path) -> Option<Version> {
        self.files.get(path).map(|file| file.version)
    }

    /// What the known folders hold that does not count, shallowest first.
    pub fn unlisted(&self) -> impl Iterator<Item = PathBuf> {
        let mut paths: Vec<_> = self.folders.left_out().filter(|path| !self.files.contains(path)).collect();
        paths.sort_by_key(|path| (path.components().count(), *path));
        paths.into_iter().cloned()
    }

    pub fn is_watched(&self) -> bool {
        self.folders.watch.is_some()
    }

    /// Gives up on a watcher that missed something, as happens on network file systems.
    pub fn stop_watching(&mut self) {
        self.folders.watch = None;
    }

    /// Makes `paths` count, ignored or not. To come into view is no change.
    pub fn follow(&mut self, paths: &[PathBuf]) -> store::Result<()> {
        let unknown = paths.iter().filter(|path| !self.files.contains(path));
        let newcomers: Vec<_> = unknown.filter(|path| self.pinned.insert((*path).clone())).collect();
        for folder in folders_above(paths) {
            if self.folders.leaves_out(folder) {
                self.folders.adopt(folder);
            }
        }
        let revealed = newcomers.into_iter().filter(|path| self.folders.leaves_out(path)).cloned().collect();
        self.examine(revealed).map(drop)
    }

    /// Brings the index up to date, and returns what differed, by path. The bytes are stored; call `save` for the rest.
    pub fn refresh(&mut self, scope: Scope) -> store::Result<Vec<Change>> {
        let first = !self.folders.is_listed();
        let (mut suspects, visits) = match scope {
            Scope::Only(paths) => return self.refresh_only(paths),
            _ if first => Suspects::default(),
            Scope::Touched => self.touched().unwrap_or_else(|| self.sweep()),
            Scope::Everywhere => self.sweep(),
        };
        self.unsettled.clear();
        if matches!(scope, Scope::Everywhere) {
            // Ignore rules outside the tree may have changed too, so a mirror should look at all again.
            self.journal = None;
        }
        suspects.iter().for_each(|path| self.folders.suspect_rules(path));
        let listing = self.folders.list(visits);
        // Until a watcher has started, nothing says which files it would have missed.
        let doubts_all = self.folders.watch_if_large(self.files.count().max(listing.files.len())) || first;
        let mut strays = Vec::new();
        if doubts_all || !listing.doubted.is_empty() || !listing.dropped.is_empty() {
            let is_stray =
                |folder: &Path| listing.dropped.contains(folder) || (first && !self.folders.contains(folder));
            strays.extend(self.files.stamps(is_stray).map(|file| file.folder.join(file.rest)));
            let doubted = self
                .files
                .stamps(|folder| !is_stray(folder) && (doubts_all || listing.doubted.contains(folder)));
            suspects.extend(stamp::restamped(self.workspace.root(), doubted));
            suspects.extend(strays.iter().cloned());
        }
        let newcomers = self.newcomers(&listing);
        suspects.extend(newcomers.keys().cloned());

        let mut changes = self.examine(suspects)?;
        // A file that was ignored until now was not created, and an undo must not delete it.
        changes.retain(|change| newcomers.get(&change.path) != Some(&Newcomer::Revealed));
        self.pinned.retain(|path| !listing.files.contains(path));
        // A file that counts although it is ignored is followed one by one, or it would seem deleted.
        let tracked = newcomers.into_keys().filter(|path| !listing.files.contains(path));
        let unlisted = listing.left_out.into_iter().chain(strays).chain(tracked);
        self.pinned.extend(unlisted.filter(|path| self.files.contains(path)));
        Ok(changes)
    }

    /// What the refreshes since the last call found had happened to folders.
    pub fn take_folder_changes(&mut self) -> Vec<FolderChange> {
        std::mem::take(&mut self.folders.changes)
    }

    pub fn save(&mut self, tables: &Tables) -> store::Result<()> {
        let mut unsaved: Vec<_> = std::mem::take(&mut self.unsaved).into_iter().collect();
        unsaved.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        unsaved.iter().try_for_each(|path| tables.set_tree_file(self.stored, path, self.files.get(path)))
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved.is_empty()
    }

    /// Whether the file at `path` was written at or after `moment`, allowing for the coarse clock of file times.
    pub fn changed_since(&self, path: &Path, moment: SystemTime) -> bool {
        Status::of(&self.workspace.root().join(path))
            .is_ok_and(|status| status.settled_stamp(moment).is_none())
    }

    /// Whether one of `paths` has changed unnoticed. One that was unsettled is read at every refresh anyway.
    pub fn has_missed(&self, paths: &[PathBuf]) -> bool {
        !self.restamped(paths.iter().filter(|path| !self.unsettled.contains(*path))).is_empty()
    }

    /// Files outside these are pinned.
    pub fn every_folder(&self) -> Vec<PathBuf> {
        self.folders.paths().cloned().collect()
    }

    /// Like `has_missed`, for the next few of `folders` and the files in them.
    pub fn has_missed_in_next(&self, folders: &mut impl Iterator<Item = PathBuf>) -> bool {
        let mut stamps = Vec::new();
        while stamps.len() < FEW_FILES
            && let Some(folder) = folders.next()
        {
            stamps.extend(self.folders.stamp(&folder).into_iter().chain(self.files.stamps_in(&folder)));
        }
        let settled = stamps.into_iter().filter(|known| known.stamp.is_some());
        !stamp::restamped(self.workspace.root(), settled).is_empty()
    }

    /// The files that count from now on. When the root's rules are read, that includes those which git tracks against them.
    fn newcomers(&self, listing: &Listing) -> HashMap<PathBuf, Newcomer> {
        let tracked =
            listing.doubted.contains(Path::new("")).then(|| disk::tracked(&self.workspace)).flatten();
        let tracked = tracked.iter().flatten().filter(|path| !listing.files.contains(*path));
        let tracked = tracked.filter(|path| self.folders.leaves_out(path));
        let unknown = listing.files.iter().chain(tracked).filter(|path| !self.files.contains(path));
        let kind = |path: &PathBuf| {
            let was_unseen = listing.revealed.contains(path) || !listing.files.contains(path);
            if was_unseen && !self.pinned.contains(path) { Newcomer::Revealed } else { Newcomer::Created }
        };
        unknown.map(|path| (path.clone(), kind(path))).collect()
    }

    fn refresh_only(&mut self, paths: &[PathBuf]) -> store::Result<Vec<Change>> {
        folders_above(paths).into_iter().for_each(|folder| _ = self.folders.note(folder));
        for path in paths {
            if self.folders.note(path) {
                self.pinned.remove(path);
            }
            self.folders.suspect_rules(path);
        }
        self.examine(paths.iter().cloned().collect())
    }

    /// Where to look, according to the watcher.
    fn touched(&mut self) -> Option<Suspects> {
        let touched = self.folders.watch.as_mut()?.suspects()?;
        let mut files: BTreeSet<_> =
            self.unsettled.iter().cloned().chain(self.restamped(self.pinned.iter())).collect();
        let mut visits = Visits::new();
        let is_folder = |path: &Path| self.workspace.root().join(path).is_dir();
        for path in touched {
            let known = self.files.contains(&path);
            if let Some(parent) = path.parent().filter(|_| !known || is_folder(&path)) {
                visits.entry(parent.into()).or_default();
            }
            // A folder that was itself touched may be another one now, with other files and no watch.
            if self.folders.contains(&path) {
                visits.entry(path.clone()).or_default().deep = true;
            }
            files.extend(known.then_some(path));
        }
        Some((files, visits))
    }

    /// Where to look, according to the metadata of every file and folder.
    fn sweep(&self) -> Suspects {
        let absent = self.pinned.iter().filter(|path| !self.files.contains(path)).cloned();
        let files = stamp::restamped(self.workspace.root(), self.files.stamps(|_| true));
        let visits = self.folders.restamped().into_iter().map(|folder| (folder, Visit::default()));
        (files.into_iter().chain(absent).collect(), visits.collect())
    }

    fn restamped<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
        let stamps = paths.map(|path| Stamped::new(path, self.files.get(path).and_then(|file| file.stamp)));
        stamp::restamped(self.workspace.root(), stamps)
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
                    && self.keeps() == Keep::Bytes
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
        let was = self.files.set(&path, now);
        if now.is_some_and(|file| file.stamp.is_none()) {
            self.unsettled.insert(path.clone());
        }
        if was != now {
            self.unsaved.insert(path.clone());
        }
        let [before, after] = [was, now].map(|file| file.map(|file| file.version));
        [before, after].into_iter().flatten().for_each(|version| self.fingerprint.toggle(&path, version));
        if before == after {
            return None;
        }
        self.journal.take_if(|(_, paths)| paths.insert(path.clone()) && paths.len() > MAX_JOURNAL);
        Some(Change { path, before, after })
    }
}

/// The folders on the way to `paths`, outermost first.
fn folders_above(paths: &[PathBuf]) -> BTreeSet<&Path> {
    paths.iter().flat_map(|path| path.ancestors().skip(1)).collect()
}
