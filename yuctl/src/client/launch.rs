//! Starts the daemon's process, and minds the two locks that make it the only one.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use yu_proto::{Paths, Problem};

use super::POLL;

/// All that the daemon inherits beside `YU_HOME`. It serves every terminal, so it must hold no one's key.
const INHERITED: &[&str] =
    &["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "YU_LOG"];

/// How much of the log is shown after a failed start.
const MAX_COMPLAINT_BYTES: u64 = 4096;

/// The lock is held until the file is dropped.
pub async fn take_start_lock(paths: &Paths) -> Result<File, Problem> {
    let path = paths.start_lock();
    let file = open_private(&path)?;
    while is_contended(file.try_lock(), &path)? {
        tokio::time::sleep(POLL).await;
    }
    Ok(file)
}

pub fn daemon_lock_is_held(paths: &Paths) -> Result<bool, Problem> {
    let path = paths.daemon_lock();
    is_contended(open_private(&path)?.try_lock_shared(), &path)
}

/// Returns once the new daemon listens. The caller holds the start lock.
pub async fn start_daemon(paths: &Paths) -> Result<(), Problem> {
    let log_path = paths.log();
    let mut log = open_private(&log_path)?;
    let log_end = log.seek(SeekFrom::End(0)).map_err(|error| unusable(&log_path, &error))?;
    let program = program();
    let mut daemon = spawn(&program, &log, paths).map_err(|error| {
        Problem::unavailable(format!("cannot start {}: {error}", program.display()))
            .hint("Install yud beside yuctl, or in a folder on PATH.")
    })?;
    if says_ready(&mut daemon).await {
        // If it dies while this client lives, it must not linger as a zombie.
        tokio::spawn(async move { daemon.wait().await });
        return Ok(());
    }
    let ending = daemon.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
    let complaint = read_from(log, log_end).unwrap_or_default();
    let cause = format!("the daemon did not start ({ending})\n{}", String::from_utf8_lossy(&complaint));
    Err(Problem::unavailable(cause.trim_end()).hint(format!("Its log is {}", log_path.display())))
}

/// `yud` beside this program, else on `PATH`. The daemon's own environment has no `PATH` to search.
fn program() -> PathBuf {
    let beside = std::env::current_exe().map(|exe| exe.with_file_name("yud"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path =
        std::env::split_paths(&path).filter(|folder| folder.is_absolute()).map(|folder| folder.join("yud"));
    beside.into_iter().chain(on_path).find(|program| program.is_file()).unwrap_or_else(|| "yud".into())
}

fn spawn(program: &Path, log: &File, paths: &Paths) -> io::Result<Child> {
    let mut command = Command::new(program);
    command
        .arg("--detach")
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(log.try_clone()?);
    command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    if std::env::var_os("YU_HOME").is_some_and(|home| !home.is_empty()) {
        // The same folder, by an absolute path.
        command.env("YU_HOME", &paths.config);
    }
    command.spawn()
}

async fn says_ready(daemon: &mut Child) -> bool {
    let Some(output) = daemon.stdout.take() else { return false };
    BufReader::new(output).lines().next_line().await.is_ok_and(|line| line.as_deref() == Some("ready"))
}

fn read_from(mut log: File, offset: u64) -> io::Result<Vec<u8>> {
    let end = log.metadata()?.len();
    log.seek(SeekFrom::Start(offset.max(end.saturating_sub(MAX_COMPLAINT_BYTES))))?;
    let mut bytes = Vec::new();
    log.take(MAX_COMPLAINT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn open_private(path: &Path) -> Result<File, Problem> {
    File::options()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
        .map_err(|error| unusable(path, &error))
}

fn is_contended(attempt: Result<(), TryLockError>, path: &Path) -> Result<bool, Problem> {
    match attempt {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(unusable(path, &error)),
    }
}

fn unusable(path: &Path, error: &io::Error) -> Problem {
    Problem::invalid(format!("cannot use {}: {error}", path.display()))
        .hint("Set YU_HOME to a local folder that you can write to.")
}
