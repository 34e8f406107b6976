//! Runs `yud`, and minds the two locks that make the daemon the only one.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use yu_proto::{Paths, Problem};

use super::POLL;
use crate::systemd::{self, Units};
use crate::terminal::{Console, Format};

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

/// The process id of the daemon that is running, if one is. It is empty if a full disk refused it.
pub fn lock_holder(paths: &Paths) -> Result<Option<String>, Problem> {
    let path = paths.daemon_lock();
    match File::open(&path) {
        Ok(file) if is_contended(file.try_lock_shared(), &path)? => {
            io::read_to_string(file).map(Some).map_err(|error| unusable(&path, &error))
        }
        Ok(_) => Ok(None),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(unusable(&path, &error)),
    }
}

/// Returns once the socket listens. The caller holds the start lock.
pub async fn start_daemon(paths: &Paths) -> Result<(), Problem> {
    if Units::serving(paths).is_some() {
        // A daemon that is exiting would remove systemd's socket as its own.
        while lock_holder(paths)?.is_some() {
            tokio::time::sleep(POLL).await;
        }
        let Err(failure) = systemd::systemctl(systemd::LISTEN).await else { return Ok(()) };
        if systemd::is_reachable().await {
            let hint = "See `systemctl --user status yud.socket`, or do without: `yuctl service uninstall`.";
            return Err(Problem::unavailable(failure).hint(hint));
        }
        Console::new(Format::Text).remark(&format!("Starting the daemon without systemd, because {failure}"));
    }
    start_directly(paths).await
}

async fn start_directly(paths: &Paths) -> Result<(), Problem> {
    let log_path = paths.log();
    let mut log = open_private(&log_path)?;
    let log_end = log.seek(SeekFrom::End(0)).map_err(|error| unusable(&log_path, &error))?;
    let program = program()?;
    let mut daemon = spawn(&program, &log, paths).map_err(|error| cannot_start(&program, &error))?;
    let Err(mut complaint) = says_ready(&mut daemon).await else {
        // If it dies while this client lives, it must not linger as a zombie.
        tokio::spawn(async move { daemon.wait().await });
        return Ok(());
    };
    let ending = daemon.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
    if complaint.is_empty() {
        complaint = read_from(log, log_end).unwrap_or_default();
    }
    let cause = format!("the daemon did not start ({ending})\n{}", String::from_utf8_lossy(&complaint));
    Err(Problem::unavailable(cause.trim_end()).hint(format!("Its log is {}", log_path.display())))
}

/// The version of the daemon that `start_daemon` would bring.
pub async fn next_version(paths: &Paths) -> Option<String> {
    let program = Units::serving(paths).and_then(|units| units.program()).or_else(|| program().ok())?;
    let said = ask(&program, "--version").await.ok()?;
    Some(String::from_utf8_lossy(&said).split_whitespace().last()?.into())
}

/// One of the reports that `yud` makes without a daemon, for this directory and environment.
pub async fn report<T: DeserializeOwned>(name: &str) -> Result<T, Problem> {
    let program = program()?;
    serde_json::from_slice(&ask(&program, name).await?).map_err(|error| {
        Problem::internal(format!("cannot read what {} printed: {error}", program.display()))
            .hint("Install yud and yuctl of one version.")
    })
}

async fn ask(program: &Path, word: &str) -> Result<Vec<u8>, Problem> {
    let output = Command::new(program).arg(word).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(super::PATIENCE, output).await.unwrap_or_else(|late| Err(late.into()));
    let output = output.map_err(|error| cannot_start(program, &error))?;
    let complaint = String::from_utf8_lossy(output.stderr.trim_ascii());
    let (cause, hint) =
        complaint.rsplit_once('\n').map_or((&*complaint, None), |(cause, hint)| (cause, Some(hint.into())));
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(1) => Err(Problem { hint, ..Problem::internal(cause) }),
        Some(2) => Err(Problem { hint, ..Problem::invalid(cause) }),
        _ => Err(Problem::internal(format!("`yud {word}` failed ({})\n{complaint}", output.status))),
    }
}

/// `yud` beside this program, else on `PATH`. The daemon's own environment has no `PATH` to search.
pub fn program() -> Result<PathBuf, Problem> {
    let beside = std::env::current_exe().map(|exe| exe.with_file_name("yud"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path =
        std::env::split_paths(&path).filter(|folder| folder.is_absolute()).map(|folder| folder.join("yud"));
    let found = beside.into_iter().chain(on_path).find(|program| program.is_file());
    found.ok_or_else(|| cannot_start(Path::new("yud"), &rustix::io::Errno::NOENT.into()))
}

fn cannot_start(program: &Path, error: &io::Error) -> Problem {
    Problem::unavailable(format!("cannot start {}: {error}", program.display()))
        .hint("Install yud beside yuctl, or in a folder on PATH.")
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

/// The error is what it said instead.
async fn says_ready(daemon: &mut Child) -> Result<(), Vec<u8>> {
    let mut said = Vec::new();
    if let Some(output) = daemon.stdout.take() {
        let mut output = BufReader::new(output.take(MAX_COMPLAINT_BYTES));
        if output.read_until(b'\n', &mut said).await.is_ok() && said == b"ready\n" {
            return Ok(());
        }
        output.read_to_end(&mut said).await.ok();
    }
    Err(said)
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
