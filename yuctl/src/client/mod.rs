//! The connection to the daemon.

mod calls;
mod choice;
mod feed;
pub mod launch;
mod mail;
mod services;
mod sessions;

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::time::Duration;

use hyper_util::rt::TokioIo;
use semver::Version;
use tokio::net::UnixStream;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Response, Status};
use yu_proto::v1::daemon_service_client::DaemonServiceClient;
use yu_proto::v1::{GetStatusRequest, GetStatusResponse, StopRequest, StopResponse};
use yu_proto::{Paths, Problem, VERSION};

use crate::systemd::{JOURNAL, Units};

pub use calls::{first_event, stats_request};
pub use choice::{Choice, choose_session, recent_sessions};
pub(crate) use services::{all_pages, call};
pub use sessions::SessionFeed;

/// How long the daemon may take to answer, to start or to exit.
const PATIENCE: Duration = Duration::from_secs(20);

/// How often a lock is tried. Only a start or a stop ever waits for one.
const POLL: Duration = Duration::from_millis(2);

/// A connection to one daemon that has answered on it.
#[derive(Clone)]
pub struct Client {
    paths: Paths,
    channel: Channel,
    status: GetStatusResponse,
}

impl Client {
    /// Connects to the daemon, if one is running.
    pub async fn connect(paths: &Paths) -> Result<Option<Self>, Problem> {
        // Under systemd, merely connecting would start one.
        if launch::lock_holder(paths)?.is_none() {
            return Ok(None);
        }
        patiently("answer", paths, Self::greet(paths)).await
    }

    /// However many clients call this at once, one daemon results. An older one is replaced if it is idle.
    async fn connect_or_start(paths: &Paths) -> Result<Self, Problem> {
        patiently("answer", paths, async {
            if let Some(client) = Self::greet(paths).await?.filter(|client| !client.looks_replaceable()) {
                return Ok(client);
            }
            paths.create()?;
            let _starting = launch::take_start_lock(paths).await?;
            // An earlier holder of the lock may have started one.
            if let Some(client) = Self::greet(paths).await? {
                if !client.make_way_for_newer().await? {
                    return Ok(client);
                }
                // Under systemd, the socket still listens.
                if let Some(successor) = Self::greet(paths).await? {
                    return Ok(successor);
                }
            }
            launch::start_daemon(paths).await?;
            Self::greet(paths).await?.ok_or_else(|| {
                Problem::unavailable("the daemon started, but did not answer")
                    .hint(format!("See {}", log(paths)))
            })
        })
        .await
    }

    /// A version that cannot be read is not older than any.
    pub fn is_older_than(&self, version: &str) -> bool {
        let both = Version::parse(&self.status.version).ok().zip(Version::parse(version).ok());
        both.is_some_and(|(own, other)| own.cmp_precedence(&other).is_lt())
    }

    fn looks_replaceable(&self) -> bool {
        self.status.active_runs == 0 && self.is_older_than(VERSION)
    }

    /// Whether the daemon has gone. It stays if its successor would be no newer, as after half an upgrade.
    async fn make_way_for_newer(&self) -> Result<bool, Problem> {
        Ok(self.looks_replaceable()
            && launch::next_version(&self.paths).await.is_some_and(|next| self.is_older_than(&next))
            && self.stop_if_idle().await?)
    }

    /// What the daemon said of itself when this connection was made.
    pub fn status(&self) -> &GetStatusResponse {
        &self.status
    }

    /// Makes one call. A daemon that is stopping refuses it undone, so then its successor is asked.
    pub async fn call<Q: Clone, A, F>(
        &mut self,
        request: Q,
        method: impl Fn(Self, Q) -> F,
    ) -> Result<A, Problem>
    where
        F: Future<Output = Result<Response<A>, Status>>,
    {
        let mut answer = method(self.clone(), request.clone()).await;
        if answer.as_ref().is_err_and(|status| status.code() == Code::Unavailable) {
            self.exited().await?;
            *self = Self::connect_or_start(&self.paths).await?;
            answer = method(self.clone(), request).await;
        }
        answer.map(Response::into_inner).map_err(|status| self.explain(status))
    }

    /// Returns once the daemon is gone.
    pub async fn stop(self) -> Result<StopResponse, Problem> {
        self.request_stop(StopRequest { only_if_idle: false }).await
    }

    /// Whether the daemon was idle, and so is gone.
    pub async fn stop_if_idle(&self) -> Result<bool, Problem> {
        Ok(!self.request_stop(StopRequest { only_if_idle: true }).await?.busy)
    }

    async fn request_stop(&self, request: StopRequest) -> Result<StopResponse, Problem> {
        let stopped = match self.daemon().stop(request).await {
            Ok(response) => response.into_inner(),
            Err(status) if status.code() == Code::Unavailable || is_broken(&status) => {
                StopResponse::default()
            }
            Err(status) => return Err(status.into()),
        };
        if !stopped.busy {
            self.exited().await?;
        }
        Ok(stopped)
    }

    /// A dying daemon may still accept a connection, so only an answer counts. Finding that out
    /// here is safe, whereas a task that was sent and never acknowledged cannot be sent again.
    async fn greet(paths: &Paths) -> Result<Option<Self>, Problem> {
        let mut stream = match open_socket(paths).await {
            Ok(stream) => Some(TokioIo::new(stream)),
            Err(error) => match error.kind() {
                ErrorKind::NotFound
                | ErrorKind::NotADirectory
                | ErrorKind::ConnectionRefused
                | ErrorKind::ConnectionReset => return Ok(None),
                _ => {
                    return Err(Problem::invalid(format!(
                        "cannot use {}: {error}",
                        paths.socket().display()
                    ))
                    .hint("Set YU_HOME to a folder of your own."));
                }
            },
        };
        let connector = tower::service_fn(move |_| {
            std::future::ready(stream.take().ok_or_else(|| io::Error::from(ErrorKind::NotConnected)))
        });
        let channel = Endpoint::from_static("http://yud").connect_with_connector_lazy(connector);
        match DaemonServiceClient::new(channel.clone()).get_status(GetStatusRequest {}).await {
            Ok(status) => Ok(Some(Self { paths: paths.clone(), channel, status: status.into_inner() })),
            Err(status) if status.code() == Code::Unavailable || is_broken(&status) => Ok(None),
            Err(refusal) => Err(refusal.into()),
        }
    }

    /// Waits for this connection's daemon to exit, without connecting, which under systemd would start
    /// another. A successor may take the lock between two looks at it, and then shows by its process id.
    async fn exited(&self) -> Result<(), Problem> {
        let own = self.status.pid.to_string();
        patiently("exit", &self.paths, async {
            while launch::lock_holder(&self.paths)?.is_some_and(|pid| pid == own || pid.is_empty()) {
                tokio::time::sleep(POLL).await;
            }
            Ok(())
        })
        .await
    }

    fn explain(&self, status: Status) -> Problem {
        if is_broken(&status) {
            let hint =
                format!("`yuctl ps --all` shows where your runs stand. The log is {}", log(&self.paths));
            Problem::unavailable("lost the connection to the daemon").hint(hint)
        } else if status.code() == Code::Unimplemented {
            let cause = format!(
                "the running daemon, version {}, cannot do this for yuctl {VERSION}",
                self.status.version
            );
            let hint = "Install yud and yuctl of one version. An older daemon is then replaced once it is idle, \
                        or at once after `yuctl daemon stop`.";
            Problem::internal(cause).hint(hint)
        } else {
            status.into()
        }
    }
}

/// Starts the daemon if need be. A chat or an editor outlives daemons, so each of its actions connects anew.
pub async fn connect() -> Result<Client, Problem> {
    Client::connect_or_start(&Paths::from_env()?).await
}

fn log(paths: &Paths) -> String {
    Units::serving(paths).map_or_else(|| paths.log().display().to_string(), |_| JOURNAL.into())
}

/// Whether the transport failed. A status that the daemon sent has no source.
fn is_broken(status: &Status) -> bool {
    status.source().is_some()
}

async fn open_socket(paths: &Paths) -> io::Result<UnixStream> {
    let socket = paths.short_socket()?;
    let stream = UnixStream::connect(&socket).await?;
    // A run carries the user's environment and key.
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("another user's daemon listens there"));
    }
    Ok(stream)
}

async fn patiently<T>(
    verb: &str,
    paths: &Paths,
    work: impl Future<Output = Result<T, Problem>>,
) -> Result<T, Problem> {
    tokio::time::timeout(PATIENCE, work).await.map_err(|_| {
        Problem::unavailable(format!("the daemon did not {verb} within {} s", PATIENCE.as_secs()))
            .hint(format!("See {}, and end the yud process if it is stuck.", log(paths)))
    })?
}
