//! A workspace's folders: which of them count, what they hold, and how they come and go.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::IncrementalIgnore;

use super::disk;
use super::stamp::{self, Stamped, Status};
use super::watch::Watch;
use crate::store::FolderChange;
use crate::workspace::{Workspace, walker};

/// Up to this many files, looking at each one's metadata takes a millisecond or two and needs no watcher.
const WATCH_ABOVE_FILES: usize = 1000;
const RULES: &str = ".gitignore";

/// How a folder is to be read.
#[derive(Debug, Clone, Copy, Default)]
pub struct Visit {
    /// With all below it, and not only the folders that are new.
    pub deep: bool,
    /// It was left out until now, so what it holds is not new.
    revealed: bool,
}

/// The folders to read, by path, which puts each before those inside it.
pub type Visits = BTreeMap<PathBuf, Visit>;

#[derive(Default)]
pub struct Listing {
    pub files: HashSet<PathBuf>,
    /// Those of the files that were left out until now.
    pub revealed: HashSet<PathBuf>,
    /// What the folders hold that does not count.
    pub left_out: Vec<PathBuf>,
    /// Folders in which any file may have changed without a sign.
    pub doubted: HashSet<PathBuf>,
    /// Folders that are gone, or no longer count.
    pub dropped: HashSet<PathBuf>,
}

/// A folder as it was last read. A stamp is `None` if it had not settled.
#[derive(Default)]
struct Folder {
    stamp: Option<i64>,
    rules_stamp: Option<i64>,
    subfolders: HashSet<PathBuf>,
    left_out: HashSet<PathBuf>,
}

pub struct Folders {
    workspace: Workspace,
    known: HashMap<PathBuf, Folder>,
    /// The mode of each folder that is known to exist, whether or not it counts.
    modes: HashMap<PathBuf, u32>,
    /// What happened to folders since this was last emptied.
    pub changes: Vec<FolderChange>,
    /// To be read at the next listing, whatever the watcher says.
    stale: HashSet<PathBuf>,
    pub watch: Option<Watch>,
    /// Where a watcher may keep its marker. Taken by the one attempt to start it.
    scratch: Option<PathBuf>,
}

impl Folders {
    pub fn new(workspace: Workspace, scratch: PathBuf) -> Self {
        Self {
            workspace,
            known: HashMap::new(),
            modes: HashMap::new(),
            changes: Vec::new(),
            stale: HashSet::new(),
            watch: None,
            scratch: Some(scratch),
        }
    }

    pub fn is_listed(&self) -> bool {
        !self.known.is_empty()
    }

    pub fn modes(&self) -> &HashMap<PathBuf, u32> {
        &self.modes
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.known.keys()
    }

    pub fn stamp(&self, path: &Path) -> Option<Stamped<'_>> {
        self.known.get_key_value(path).map(|(path, folder)| Stamped::new(path, folder.stamp))
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.known.contains_key(path)
    }

    /// Whether `path`, or a folder above it, was there at the last listing and did not count.
    pub fn leaves_out(&self, path: &Path) -> bool {
        path.ancestors().any(|path| {
            let parent = path.parent().and_then(|parent| self.known.get(parent));
            parent.is_some_and(|parent| parent.left_out.contains(path))
        })
    }

    /// What the known folders hold that does not count.
    pub fn left_out(&self) -> impl Iterator<Item = &PathBuf> {
        self.known.values().flat_map(|folder| &folder.left_out)
    }

    /// The folders whose metadata changed, as it does when an entry comes or goes.
    pub fn restamped(&self) -> Vec<PathBuf> {
        let stamps = self.known.iter().map(|(path, folder)| Stamped::new(path, folder.stamp));
        stamp::restamped(self.workspace.root(), stamps)
    }

    /// If `file` holds ignore rules, has the next listing see whether they changed.
    pub fn suspect_rules(&mut self, file: &Path) {
        if file.ends_with(RULES) {
            self.stale.extend(file.parent().map(Path::to_owned));
        }
    }

    /// Records and tells whether a folder is at `path`.
    pub fn note(&mut self, path: &Path) -> bool {
        let mode = disk::folder_mode(self.workspace.root(), path);
        let change = self.update_mode(path, mode);
        self.changes.extend(change);
        mode.is_some()
    }

    /// Like `note`, for a folder that was not looked at before.
    pub fn adopt(&mut self, path: &Path) {
        if !self.modes.contains_key(path) {
            self.update_mode(path, disk::folder_mode(self.workspace.root(), path));
        }
    }

    /// Reads the folders given and those that are new in them; the first time, all.
    pub fn list(&mut self, mut visits: Visits) -> Listing {
        for folder in self.stale.drain() {
            visits.entry(folder).or_default();
        }
        visits.retain(|folder, _| self.known.contains_key(folder));
        let first = !self.is_listed();
        if first {
            visits.insert(PathBuf::new(), Visit { deep: true, revealed: false });
        }
        let mut listing = Listing::default();
        if visits.is_empty() {
            return listing;
        }
        // An `.ignore` file only tidies searches: git still shows what it names.
        for mut rules in walker(self.workspace.root()).ignore(false).build_matchers() {
            while let Some((folder, visit)) = visits.pop_first() {
                if !listing.dropped.contains(&folder) {
                    self.read(folder, visit, &mut rules, &mut visits, &mut listing);
                }
            }
        }
        if first {
            self.changes.clear();
        }
        listing
    }

    /// Starts the watcher once the tree is large, and tells whether it just has.
    pub fn watch_if_large(&mut self, files: usize) -> bool {
        let Some(scratch) = self.scratch.take_if(|_| files > WATCH_ABOVE_FILES) else { return false };
        let started = Watch::start(self.workspace.root(), &scratch)
            .and_then(|mut watch| self.known.keys().try_for_each(|folder| watch.add(folder)).map(|()| watch));
        self.watch =
            started.inspect_err(|error| tracing::warn!(%error, "cannot watch; sweeping instead")).ok();
        self.stale.extend(self.restamped());
        self.watch.is_some()
    }

    fn read(
        &mut self,
        path: PathBuf,
        visit: Visit,
        rules: &mut IncrementalIgnore,
        visits: &mut Visits,
        listing: &mut Listing,
    ) {
        let (place, looked) = (self.workspace.root().join(&path), SystemTime::now());
        if let Some(parent) = path.parent().and_then(|parent| self.known.get_mut(parent))
            && disk::is_generated(&place)
        {
            parent.left_out.insert(path.clone());
            return self.forget(&path, listing);
        }
        // Watched again each time: it may be another folder of the same name.
        self.watch.take_if(|watch| watch.add(&path).is_err());
        let Some(status) = Status::of(&place).ok().filter(|found| found.kind().is_dir()) else {
            return self.forget(&path, listing);
        };
        let change = self.update_mode(&path, Some(status.mode()));
        self.changes.extend(change.filter(|_| !visit.revealed));

        let mut folder = Folder {
            stamp: status.settled_stamp(looked),
            rules_stamp: Status::of_target(&place.join(RULES))
                .map_or(Some(0), |rules| rules.settled_stamp(looked)),
            ..Folder::default()
        };
        let was = self.known.remove(&path).unwrap_or_default();
        let deep = visit.deep || was.rules_stamp.is_none() || was.rules_stamp != folder.rules_stamp;
        for entry in place.read_dir().into_iter().flatten().flatten() {
            let (name, is_folder) = (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            let inner = path.join(&name);
            let revealed = visit.revealed || was.left_out.contains(&inner);
            if name == ".git"
                || rules.matched(&inner, is_folder).is_ignore()
                || (is_folder && self.workspace.hides(&entry.path()))
            {
                listing.left_out.push(inner.clone());
                folder.left_out.insert(inner);
            } else if is_folder {
                if deep || !self.known.contains_key(&inner) {
                    visits.insert(inner.clone(), Visit { deep: true, revealed });
                }
                folder.subfolders.insert(inner);
            } else {
                listing.revealed.extend(revealed.then(|| inner.clone()));
                listing.files.insert(inner);
            }
        }
        was.subfolders.difference(&folder.subfolders).for_each(|gone| self.forget(gone, listing));
        listing.doubted.extend(deep.then(|| path.clone()));
        self.stale.extend(folder.stamp.is_none().then(|| path.clone()));
        self.known.insert(path, folder);
    }

    fn forget(&mut self, path: &Path, listing: &mut Listing) {
        let Some(folder) = self.known.remove(path) else { return };
        self.watch.iter_mut().for_each(|watch| watch.remove(path));
        self.note(path);
        listing.dropped.insert(path.into());
        folder.subfolders.iter().for_each(|inner| self.forget(inner, listing));
    }

    fn update_mode(&mut self, path: &Path, after: Option<u32>) -> Option<FolderChange> {
        let before = match after {
            Some(mode) => self.modes.insert(path.into(), mode),
            None => self.modes.remove(path),
        };
        (before != after && path.parent().is_some()).then(|| FolderChange {
            path: path.into(),
            before,
            after,
        })
    }
}
