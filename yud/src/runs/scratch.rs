//! Removing what runs leave in their private folders.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use yu_proto::Problem;

use crate::exec;
use crate::shell::Stage;

/// How long a run's end waits for its folder to go.
const CLEARING: Duration = Duration::from_millis(200);

pub fn remove(folder: &Path) {
    if let Err(error) = exec::remove_folder(folder) {
        tracing::warn!(%error, folder = %folder.display(), "cannot remove a scratch folder");
    }
}

/// Makes the folder, and returns what a killed daemon left in it.
pub fn prepare(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let entries = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
    let entries =
        entries.map_err(|error| Problem::internal(format!("cannot use {}: {error}", folder.display())))?;
    Ok(entries.flatten().map(|entry| entry.path()).collect())
}

/// Removes files and folders in the background.
pub fn clear(paths: Vec<PathBuf>) {
    for path in paths {
        tokio::task::spawn_blocking(move || fs::remove_file(&path).unwrap_or_else(|_| remove(&path)));
    }
}

/// Ends a stage's processes, and then clears its folder.
pub async fn strike(stage: &Stage) {
    stage.close().await;
    let folder = stage.spec().scratch.clone();
    // Usually it is gone at once, and so before the run is seen to end. A large one does not hold the run up.
    let _ = tokio::time::timeout(CLEARING, tokio::task::spawn_blocking(move || remove(&folder))).await;
}
