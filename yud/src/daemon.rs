//! The daemon's life: become the only one, listen, and stop cleanly.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener as StdListener;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use yu_proto::v1::ListRunsRequest;
use yu_proto::{Paths, Problem};

use crate::runs::Runs;
use crate::{rpc, systemd};

/// How long a daemon that is exiting may take to make way.
const HANDOVER: Duration = Duration::from_secs(5);

/// Serves until asked to stop. `ready` is called once clients can connect.
///
/// An `activated` socket belongs to systemd, which goes on listening on it after the daemon's end.
pub async fn run(
    paths: Paths,
    activated: Option<StdListener>,
    ready: impl FnOnce() -> std::io::Result<()>,
) -> anyhow::Result<()> {
    // With a handler, a write beyond the limit on file size fails instead of killing the process.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    let activated = activated.map(adopt).transpose()?;
    let runs = match open(&paths).await {
        Ok(runs) => runs,
        Err(problem) => {
            if let Some(listener) = activated {
                rpc::refuse(listener, problem.clone()).await;
            }
            return Err(problem.into());
        }
    };
    let owns_socket = activated.is_none();
    let listener = activated
        .map_or_else(|| listen(&paths), Ok)
        .with_context(|| format!("cannot listen on {}", paths.socket().display()))?;
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signal, runs) = (signal(kind)?, Arc::clone(&runs));
        tokio::spawn(async move {
            signal.recv().await;
            systemd::stopping();
            runs.stop();
        });
    }
    ready()?;
    systemd::ready();
    tracing::info!(version = yu_proto::VERSION, "listening");
    // An error is an answer too: no restart would mend a full disk.
    let watched = Arc::clone(&runs);
    tokio::spawn(systemd::feed_watchdog(move || drop(watched.list(&ListRunsRequest::default()))));

    tokio::spawn(Arc::clone(&runs).shrink_at_rest());

    let served = rpc::serve(listener, &paths, Arc::clone(&runs)).await;
    if owns_socket {
        let _ = fs::remove_file(paths.socket());
    }
    if let Err(error) = runs.close() {
        tracing::warn!(%error, "the write-ahead log stays beside the database");
    }
    served
}

async fn open(paths: &Paths) -> Result<Arc<Runs>, Problem> {
    paths.create()?;
    // Never closed: clients take the lock's release to mean that the process is gone.
    std::mem::forget(lock(paths)?);
    Runs::open(paths.clone()).await.map_err(|problem| problem.about(paths.database().display()))
}

fn lock(paths: &Paths) -> Result<File, Problem> {
    let path = paths.daemon_lock();
    let unusable = |error| Problem::internal(format!("cannot lock {}: {error}", path.display()));
    let file = File::options().create(true).append(true).open(&path).map_err(unusable)?;
    let (locked, waiting) = mpsc::channel();
    std::thread::spawn(move || locked.send(file.lock().map(|()| file)));
    let Ok(locked) = waiting.recv_timeout(HANDOVER) else {
        let pid = fs::read_to_string(&path).map_err(unusable)?;
        let taken = format!("another yud, process {pid}, is using {}", paths.state.display());
        return Err(Problem::internal(taken)
            .hint(format!("If `yuctl daemon stop` does not reach it, end it with `kill {pid}`.")));
    };
    let mut file = locked.map_err(unusable)?;
    // Only a courtesy to clients and the next daemon, which a full disk must not make fatal.
    let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
    Ok(file)
}

fn adopt(listener: StdListener) -> std::io::Result<UnixListener> {
    listener.set_nonblocking(true)?;
    UnixListener::from_std(listener)
}

fn listen(paths: &Paths) -> std::io::Result<UnixListener> {
    // The lock is ours, so a socket that is there is stale.
    let _ = fs::remove_file(paths.socket());
    let socket = paths.short_socket()?;
    let listener = UnixListener::bind(&socket)?;
    fs::set_permissions(paths.socket(), Permissions::from_mode(0o600))?;
    Ok(listener)
}
