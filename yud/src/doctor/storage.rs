//! The database, and the disks that hold yu's folders.

use std::path::{Path, PathBuf};

use rustix::fs::Access;
use yu_proto::{Paths, Problem};

use super::Finding;
use crate::store::Store;

/// Enough for the database's log and one run's output.
const LEAST_FREE_MIB: u64 = 64;

pub async fn database(path: PathBuf) -> Finding {
    let place = path.display().to_string();
    if !path.exists() {
        return Ok(format!("{place} will be created with the first run"));
    }
    let checked = tokio::task::spawn_blocking(move || Store::open_read_only(&path)?.check()).await;
    match checked.map_err(|error| Problem::internal(error.to_string()))? {
        Ok(version) => Ok(format!("{place} is sound, at version {version}")),
        Err(error) => Err(Problem::from(error).about(&place)),
    }
}

pub fn disk(paths: &Paths) -> Finding {
    Ok([room(&paths.state)?, room(&paths.cache)?].join("\n"))
}

fn room(folder: &Path) -> Finding {
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    let disk = rustix::fs::access(existing.join("."), Access::WRITE_OK)
        .and_then(|()| rustix::fs::statvfs(existing))
        .map_err(|error| {
            Problem::invalid(format!("cannot write to {}: {error}", existing.display()))
                .hint("Make it yours to write, or set YU_HOME to a folder that is.")
        })?;
    let free_mib = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
    let found = format!("{free_mib} MiB free for {}", folder.display());
    if free_mib < LEAST_FREE_MIB {
        return Err(Problem::internal(format!("only {found}")).hint("Free some space on that disk."));
    }
    Ok(found)
}
