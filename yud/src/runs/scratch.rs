//! Removing what runs leave in their private folders.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use yu_proto::Problem;

/// Removes a folder, also where a command made parts of it read-only, as Go's module cache is.
pub fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_err_and(|error| error.kind() != ErrorKind::NotFound) {
        unlock(folder);
        if let Err(error) = fs::remove_dir_all(folder) {
            tracing::warn!(%error, folder = %folder.display(), "cannot remove a scratch folder");
        }
    }
}

fn unlock(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| unlock(&entry.path()));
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
