//! The last known state of each file, kept by folder.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::stamp::Stamped;
use crate::store::TreeFile;

type Folder = HashMap<Box<OsStr>, TreeFile>;

#[derive(Default)]
pub struct Table {
    folders: HashMap<PathBuf, Folder>,
    count: usize,
}

impl Table {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn get(&self, path: &Path) -> Option<TreeFile> {
        self.folders.get(path.parent()?)?.get(path.file_name()?).copied()
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.get(path).is_some()
    }

    /// Returns the state that it replaces.
    pub fn set(&mut self, path: &Path, file: Option<TreeFile>) -> Option<TreeFile> {
        let (folder, name) = (path.parent()?, path.file_name()?);
        let files = self.folders.entry(folder.into()).or_default();
        let was = match file {
            Some(file) => files.insert(name.into(), file),
            None => files.remove(name),
        };
        if files.is_empty() {
            self.folders.remove(folder);
        }
        self.count = self.count + usize::from(file.is_some()) - usize::from(was.is_some());
        was
    }

    pub fn iter(&self) -> impl Iterator<Item = (PathBuf, TreeFile)> {
        let folders = self.folders.iter();
        folders.flat_map(|(folder, files)| files.iter().map(|(name, file)| (folder.join(&**name), *file)))
    }

    /// The files directly in the `wanted` folders, folder by folder.
    pub fn stamps(&self, wanted: impl Fn(&Path) -> bool) -> impl Iterator<Item = Stamped<'_>> {
        self.folders.iter().filter(move |(folder, _)| wanted(folder)).flat_map(stamps)
    }

    pub fn stamps_in<'a>(&'a self, folder: &Path) -> impl Iterator<Item = Stamped<'a>> + use<'a> {
        self.folders.get_key_value(folder).into_iter().flat_map(stamps)
    }
}

fn stamps<'a>((folder, files): (&'a PathBuf, &'a Folder)) -> impl Iterator<Item = Stamped<'a>> {
    files.iter().map(|(name, file)| Stamped { folder, rest: Path::new(name), stamp: file.stamp })
}
