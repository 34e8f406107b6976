//! A workspace for tests, with room beside it for what must stay out of reach.

use std::fs;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::{FileEdit, Files, Refusal, Workspace};

pub struct Fixture {
    _outside: TempDir,
    pub root: PathBuf,
    pub files: Files,
}

impl Fixture {
    pub fn new(contents: &[(&str, &str)]) -> Self {
        let outside = TempDir::new().unwrap();
        let root = outside.path().canonicalize().unwrap().join("work");
        fs::create_dir_all(root.join(".git")).unwrap();
        fs::write(root.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        let workspace = Workspace::discover(&root, None).unwrap().hiding(vec![root.join("state")]);
        let fixture = Self { _outside: outside, root, files: Files::new(workspace) };
        for (path, text) in contents {
            fixture.put(path, text);
        }
        fixture
    }

    /// The files as a client in `folder` sees them.
    pub fn files_in(&self, folder: &str) -> Files {
        Files::new(Workspace::discover(&self.root.join(folder), None).unwrap())
    }

    pub fn put(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn get(&self, path: &str) -> bstr::BString {
        fs::read(self.root.join(path)).unwrap().into()
    }

    pub fn link(&self, path: &str, target: impl AsRef<std::path::Path>) {
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
    }

    pub fn fifo(&self, path: &str) {
        rustix::fs::mkfifoat(rustix::fs::CWD, self.root.join(path), rustix::fs::Mode::RWXU).unwrap();
    }

    /// Every path outside `.git`, sorted.
    pub fn listing(&self) -> Vec<String> {
        let entries = super::walker(&self.root).sort_by_file_path(Ord::cmp).build().skip(1);
        entries.map(|e| e.unwrap().path().strip_prefix(&self.root).unwrap().display().to_string()).collect()
    }

    pub fn commit(&self, edits: Result<Vec<FileEdit>, Refusal>) -> Result<(), String> {
        edits.and_then(|edits| self.files.commit(&edits)).map_err(|refusal| refusal.0)
    }
}

pub fn args<T: DeserializeOwned>(json: serde_json::Value) -> T {
    serde_json::from_value(json).unwrap()
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl ToString>, reason: &str) {
    let refusal = result.unwrap_err().to_string();
    assert!(refusal.contains(reason), "wanted {reason:?} in {refusal:?}");
}
