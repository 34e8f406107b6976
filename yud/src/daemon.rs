//! The daemon's life: become the only one, listen, and stop cleanly.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use yu_proto::{Paths, Problem};

use crate::rpc;
use crate::runs::Runs;

/// How long a daemon that is exiting may take to make way.
const HANDOVER: Duration = Duration::from_secs(5);

/// Serves until asked to stop. `ready` is called once clients can connect.
pub async fn run(paths: Paths, ready: impl FnOnce() -> std::io::Result<()>) -> anyhow::Result<()> {
    paths.create()?;
    // Never closed: clients take the lock's release to mean that the process is gone.
    std::mem::forget(lock(&paths)?);
    let runs = Runs::open(paths.clone())
        .await
        .with_context(|| format!("cannot open {}", paths.database().display()))?;
    let listener =
        listen(&paths).with_context(|| format!("cannot listen on {}", paths.socket().display()))?;
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signal, runs) = (signal(kind)?, Arc::clone(&runs));
        tokio::spawn(async move { signal.recv().await.map(|()| runs.stop()) });
    }
    ready()?;
    let served = rpc::serve(listener, &paths, runs).await;
    let _ = fs::remove_file(paths.socket());
    served
}

fn lock(paths: &Paths) -> anyhow::Result<File> {
    let path = paths.daemon_lock();
    let file = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .with_context(|| format!("cannot create {}", path.display()))?;
    let (locked, waiting) = mpsc::channel();
    std::thread::spawn(move || locked.send(file.lock().map(|()| file)));
    let Ok(locked) = waiting.recv_timeout(HANDOVER) else {
        let pid = fs::read_to_string(&path)?;
        let taken =
            Problem::unavailable(format!("another yud, process {pid}, is using {}", paths.state.display()));
        return Err(taken
            .hint(format!("If `yuctl daemon stop` does not reach it, end it with `kill {pid}`."))
            .into());
    };
    let mut file = locked.with_context(|| format!("cannot lock {}", path.display()))?;
    // Only a courtesy to the next daemon, which a full disk must not make fatal.
    let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
    Ok(file)
}

fn listen(paths: &Paths) -> std::io::Result<UnixListener> {
    // The lock is ours, so a socket that is there is stale.
    let _ = fs::remove_file(paths.socket());
    let socket = paths.short_socket()?;
    let listener = UnixListener::bind(&socket)?;
    fs::set_permissions(paths.socket(), Permissions::from_mode(0o600))?;
    Ok(listener)
}
