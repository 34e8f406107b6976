//! Removing what runs leave in their private folders.

use std::fs;
use std::path::{Path, PathBuf};

use yu_proto::Problem;

use crate::exec;

pub fn remove(folder: &Path) {
    if let Err(error) = exec::remove_folder(folder) {
        tracing::warn!(%error, folder = %folder.display(), "cannot remove a scratch folder");
    }
}

/// Makes the folder, and clears out in the background what a killed daemon left in it.
pub fn prepare(folder: &Path) -> Result<PathBuf, Problem> {
    let entries = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
    let entries =
        entries.map_err(|error| Problem::internal(format!("cannot use {}: {error}", folder.display())))?;
    for left in entries.flatten().map(|entry| entry.path()) {
        tokio::task::spawn_blocking(move || fs::remove_file(&left).unwrap_or_else(|_| remove(&left)));
    }
    Ok(folder.into())
}
