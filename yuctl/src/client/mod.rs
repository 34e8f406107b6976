//! The connection to the daemon.

mod calls;
mod feed;
mod launch;

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::time::Duration;

use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Response, Status};
use yu_proto::v1::approval_service_client::ApprovalServiceClient;
use yu_proto::v1::change_service_client::ChangeServiceClient;
use yu_proto::v1::daemon_service_client::DaemonServiceClient;
use yu_proto::v1::run_service_client::RunServiceClient;
use yu_proto::v1::session_service_client::SessionServiceClient;
use yu_proto::v1::stats_service_client::StatsServiceClient;
use yu_proto::v1::{
    CancelRequest, DecideRequest, GetStatsRequest, GetStatsResponse, GetStatusRequest, GetStatusResponse,
    ListPoolsRequest, Pool, Run, StopRequest, StopResponse,
};
use yu_proto::{MAX_MESSAGE_BYTES, Paths, Problem};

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
        patiently("answer", paths, Self::greet(paths)).await
    }

    /// However many clients call this at once, one daemon results.
    pub async fn connect_or_start(paths: &Paths) -> Result<Self, Problem> {
        patiently("answer", paths, async {
            if let Some(client) = Self::greet(paths).await? {
                return Ok(client);
            }
            paths.create()?;
            let _starting = launch::take_start_lock(paths).await?;
            // An earlier holder of the lock may have started one.
            if let Some(client) = Self::greet(paths).await? {
                return Ok(client);
            }
            launch::start_daemon(paths).await?;
            Self::greet(paths).await?.ok_or_else(|| {
                Problem::unavailable("the daemon started, but did not answer")
                    .hint(format!("See {}", paths.log().display()))
            })
        })
        .await
    }

    /// What the daemon said of itself when this connection was made.
    pub fn status(&self) -> &GetStatusResponse {
        &self.status
    }

    pub fn runs(&self) -> RunServiceClient<Channel> {
        RunServiceClient::new(self.channel.clone())
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
            .max_encoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn approvals(&self) -> ApprovalServiceClient<Channel> {
        ApprovalServiceClient::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub fn changes(&self) -> ChangeServiceClient<Channel> {
        ChangeServiceClient::new(self.channel.clone())
    }

    /// `days` of 0 is all time.
    pub async fn stats(&mut self, days: u32) -> Result<GetStatsResponse, Problem> {
        let request = GetStatsRequest { days, time_zone: std::env::var("TZ").unwrap_or_default() };
        let get = |client: Self, request| async move {
            StatsServiceClient::new(client.channel).get_stats(request).await
        };
        self.call(request, get).await
    }

    pub async fn pools(&mut self) -> Result<Vec<Pool>, Problem> {
        let list = |client: Self, request| async move {
            SessionServiceClient::new(client.channel).list_pools(request).await
        };
        Ok(self.call(ListPoolsRequest {}, list).await?.pools)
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

    /// Returns the run as it stands once its commands are gone.
    pub async fn cancel(mut self, run: String) -> Result<Run, Problem> {
        let cancel = |client: Self, request| async move { client.runs().cancel(request).await };
        let response = self.call(CancelRequest { run }, cancel).await?;
        response.run.ok_or_else(|| Problem::internal("the daemon did not say how the run ended"))
    }

    pub async fn decide(&mut self, request: DecideRequest) -> Result<(), Problem> {
        self.call(request, |client, request| async move { client.approvals().decide(request).await })
            .await
            .map(drop)
    }

    /// Returns once the daemon is gone.
    pub async fn stop(self) -> Result<StopResponse, Problem> {
        let stopped = match DaemonServiceClient::new(self.channel.clone()).stop(StopRequest {}).await {
            Ok(response) => response.into_inner(),
            Err(status) if status.code() == Code::Unavailable || is_broken(&status) => {
                StopResponse::default()
            }
            Err(status) => return Err(status.into()),
        };
        self.exited().await?;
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
        let status = DaemonServiceClient::new(channel.clone()).get_status(GetStatusRequest {}).await;
        Ok(status.ok().map(|status| Self { paths: paths.clone(), channel, status: status.into_inner() }))
    }

    /// Waits for this connection's daemon to exit. A successor may take the lock between two
    /// looks at it, and then shows itself by answering.
    async fn exited(&self) -> Result<(), Problem> {
        patiently("exit", &self.paths, async {
            while launch::daemon_lock_is_held(&self.paths)? {
                if Self::greet(&self.paths).await?.is_some_and(|other| other.identity() != self.identity()) {
                    break;
                }
                tokio::time::sleep(POLL).await;
            }
            Ok(())
        })
        .await
    }

    fn identity(&self) -> (u32, i64) {
        (self.status.pid, self.status.started_ms)
    }

    fn explain(&self, status: Status) -> Problem {
        if !is_broken(&status) {
            return status.into();
        }
        Problem::unavailable("lost the connection to the daemon").hint(format!(
            "`yuctl ps --all` shows where your runs stand. The log is {}",
            self.paths.log().display()
        ))
    }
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
            .hint(format!("See {}, and end the yud process if it is stuck.", paths.log().display()))
    })?
}
