//! A folder of the workspace, as the run found it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::verify::edits::Edit;

const MAX_TEXT_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub root: &'a Path,
    /// Relative to `root`.
    pub path: &'a Path,
    /// What the run has done since, in the order of the paths.
    pub edits: &'a [Edit],
}

impl Folder<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.edit(name).map_or_else(|| self.on_disk(name).is_file(), |edit| edit.before.is_some())
    }

    /// For what says how to start a runner, and not what it tests.
    pub fn has_now(&self, name: &str) -> bool {
        self.on_disk(name).exists()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        let text = self.edit(name).map_or_else(|| self.text_now(name), |edit| edit.before.clone())?;
        Some(text.trim_start_matches('\u{feff}').into())
    }

    pub fn text_now(&self, name: &str) -> Option<String> {
        let (path, mut bytes) = (self.on_disk(name), Vec::new());
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        file.take(MAX_TEXT_BYTES).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into())
    }

    /// The names in a subfolder, among them some that only the run has made.
    pub fn names(&self, subfolder: &str) -> BTreeSet<String> {
        let entries = fs::read_dir(self.on_disk(subfolder)).into_iter().flatten().flatten();
        let path = self.path.join(subfolder);
        let edited = self.edits.iter().filter(|edit| edit.path.parent() == Some(&path));
        entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .chain(edited.map(|edit| edit.name().into()))
            .collect()
    }

    fn edit(&self, name: &str) -> Option<&Edit> {
        let path = self.path.join(name);
        self.edits.get(self.edits.binary_search_by(|edit| edit.path.cmp(&path)).ok()?)
    }

    fn on_disk(&self, name: &str) -> PathBuf {
        self.root.join(self.path).join(name)
    }
}
