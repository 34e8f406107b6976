//! File contents, each workspace's last known state, and what each run changed.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use git2::Oid;
use rusqlite::Row;
use rustix::fs::FileType;

use super::{Result, StoreError, Tables, now_ms};

/// One state of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Version {
    /// Names the bytes, or a link's target.
    pub blob: Oid,
    /// The type and permission bits of `st_mode`.
    pub mode: u32,
}

impl Version {
    pub fn is_link(self) -> bool {
        FileType::from_raw_mode(self.mode) == FileType::Symlink
    }
}

/// A file going from one state to another; `None` is no file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Change {
    /// Relative to the workspace.
    pub path: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// A folder going from one mode to another; `None` is no folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FolderChange {
    pub path: PathBuf,
    pub before: Option<u32>,
    pub after: Option<u32>,
}

/// What a run was doing when a change happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// One of the model's calls.
    Call,
    /// The gate's check.
    Check,
    /// It may be someone else's: only a background job was running, or another run's long command was too.
    Contested,
}

impl Origin {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Check => "check",
            Self::Contested => "contested",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeFile {
    /// A digest of the file's metadata, which changes when its contents may have.
    /// `None` when it was read so soon after a write that the next one could leave the same metadata.
    pub stamp: Option<i64>,
    pub version: Version,
}

/// What is stored of a tree's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    /// Enough to tell what changed.
    Versions,
    /// Enough to change it back.
    Bytes,
}

#[derive(Debug, Clone, Copy)]
pub struct StoredTree {
    id: i64,
    pub keeps: Keep,
}

impl Tables<'_> {
    pub fn add_blob(&self, id: Oid, bytes: &[u8]) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO blobs (id, bytes) VALUES (?, ?)", (id.as_bytes(), bytes))
    }

    pub fn blob(&self, id: Oid) -> Result<Option<Vec<u8>>> {
        self.value("SELECT bytes FROM blobs WHERE id = ?", [id.as_bytes()])
    }

    pub fn has_blob(&self, id: Oid) -> Result<bool> {
        self.exists("SELECT 1 FROM blobs WHERE id = ?", [id.as_bytes()])
    }

    /// The tree at `root`, made if new, and marked as used now. One that kept less than is `wanted` starts afresh.
    pub fn use_tree(&self, root: &Path, wanted: Keep) -> Result<StoredTree> {
        let (root, keeps_bytes) = (root.as_os_str().as_bytes(), wanted == Keep::Bytes);
        self.execute("DELETE FROM trees WHERE root = ? AND keeps_bytes < ?", (root, keeps_bytes))?;
        let sql = "INSERT INTO trees (root, used_ms, keeps_bytes) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET used_ms = ?2 RETURNING id, keeps_bytes";
        Ok(self.0.prepare_cached(sql)?.query_row((root, now_ms(), keeps_bytes), |row| {
            Ok(StoredTree { id: row.get(0)?, keeps: if row.get(1)? { Keep::Bytes } else { Keep::Versions } })
        })?)
    }

    pub fn tree_files(&self, tree: StoredTree) -> Result<Vec<(PathBuf, TreeFile)>> {
        self.all("SELECT * FROM tree_files WHERE tree = ?", [tree.id], |row| {
            let version = Version { blob: oid(&row.get::<_, Vec<u8>>("blob")?)?, mode: row.get("mode")? };
            Ok((path(row, "path")?, TreeFile { stamp: row.get("stamp")?, version }))
        })
    }

    pub fn set_tree_file(&self, tree: StoredTree, path: &Path, file: Option<TreeFile>) -> Result<()> {
        let path = path.as_os_str().as_bytes();
        match file {
            Some(TreeFile { stamp, version }) => self.execute(
                "INSERT OR REPLACE INTO tree_files (tree, path, stamp, blob, mode) VALUES (?, ?, ?, ?, ?)",
                (tree.id, path, stamp, version.blob.as_bytes(), version.mode),
            ),
            None => self.execute("DELETE FROM tree_files WHERE tree = ? AND path = ?", (tree.id, path)),
        }
    }

    pub fn add_change(&self, run: &str, origin: Origin, change: &Change) -> Result<()> {
        let [(before_blob, before_mode), (after_blob, after_mode)] = [&change.before, &change.after]
            .map(|version| version.as_ref().map(|version| (version.blob.as_bytes(), version.mode)).unzip());
        self.execute(
            "INSERT INTO changes (run, origin, path, before_blob, before_mode, after_blob, after_mode)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                run,
                origin.name(),
                change.path.as_os_str().as_bytes(),
                before_blob,
                before_mode,
                after_blob,
                after_mode,
            ),
        )
    }

    /// A run's changes, oldest first.
    pub fn changes(&self, run: &str) -> Result<Vec<(Origin, Change)>> {
        self.changes_after(run, 0)
    }

    /// The same without the first `known`.
    pub fn changes_after(&self, run: &str, known: usize) -> Result<Vec<(Origin, Change)>> {
        let sql = "SELECT * FROM changes WHERE run = ? ORDER BY number LIMIT -1 OFFSET ?";
        self.all(sql, (run, known as i64), |row| {
            let before = version(row, "before_blob", "before_mode")?;
            let after = version(row, "after_blob", "after_mode")?;
            Ok((origin(row)?, Change { path: path(row, "path")?, before, after }))
        })
    }

    pub fn add_folder_change(&self, run: &str, change: &FolderChange) -> Result<()> {
        self.execute(
            "INSERT INTO folder_changes (run, path, before_mode, after_mode) VALUES (?, ?, ?, ?)",
            (run, change.path.as_os_str().as_bytes(), change.before, change.after),
        )
    }

    /// What a run did to folders, oldest first.
    pub fn folder_changes(&self, run: &str) -> Result<Vec<FolderChange>> {
        self.all("SELECT * FROM folder_changes WHERE run = ? ORDER BY number", [run], |row| {
            let (before, after) = (row.get("before_mode")?, row.get("after_mode")?);
            Ok(FolderChange { path: path(row, "path")?, before, after })
        })
    }
}

pub(super) fn path(row: &Row, column: &str) -> Result<PathBuf> {
    Ok(OsString::from_vec(row.get(column)?).into())
}

fn version(row: &Row, blob: &str, mode: &str) -> Result<Option<Version>> {
    let blob: Option<Vec<u8>> = row.get(blob)?;
    blob.map(|blob| Ok(Version { blob: oid(&blob)?, mode: row.get(mode)? })).transpose()
}

pub(super) fn oid(bytes: &[u8]) -> Result<Oid> {
    Oid::from_bytes(bytes).map_err(|error| StoreError::Damaged(error.to_string()))
}

pub(super) fn origin(row: &Row) -> Result<Origin> {
    let name: String = row.get("origin")?;
    [Origin::Call, Origin::Check, Origin::Contested]
        .into_iter()
        .find(|origin| origin.name() == name)
        .ok_or_else(|| StoreError::Damaged(format!("unknown origin {name}")))
}
