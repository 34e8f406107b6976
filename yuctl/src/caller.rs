//! What this client lends the daemon: its directory, environment and file mask.

use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rustix::fs::Mode;
use yu_proto::Problem;
use yu_proto::v1::{Caller, Project};

use crate::terminal::Keyboard;

pub fn caller(folder: &Path) -> Result<Caller, Problem> {
    Ok(Caller { directory: directory(folder)?, ..without_directory() })
}

/// For a run that already has its directory.
pub fn without_directory() -> Caller {
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_vec())))
        .collect();
    // Setting the mask is the only call that reads it.
    let umask = rustix::process::umask(Mode::empty());
    rustix::process::umask(umask);
    Caller { environment, umask: Some(umask.bits()), attended: Keyboard::is_present(), ..Caller::default() }
}

pub fn project(folder: &Path) -> Result<Project, Problem> {
    Ok(Project { directory: directory(folder)?, home: std::env::var("HOME").unwrap_or_default() })
}

/// The folder's real, absolute path.
fn directory(folder: &Path) -> Result<String, Problem> {
    let refuse = |why: &dyn std::fmt::Display| {
        Problem::invalid(format!("cannot use {} as the workspace: {why}", folder.display()))
            .hint("Go to the project's folder, or name it with --workspace.")
    };
    let real = folder.canonicalize().map_err(|error| refuse(&error))?;
    if !real.is_dir() {
        return Err(refuse(&"it is not a folder"));
    }
    real.into_os_string().into_string().map_err(|_| refuse(&"its path is not UTF-8"))
}
