//! One shared server's life: started for its first request, restarted with back-off, stopped when idle.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientRequest, ErrorCode, ErrorData, PingRequest};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::{SetOnce, watch};
use tokio::time::{Instant, sleep_until, timeout};
use yu_proto::v1::{McpServer, McpServerState};

use super::Failure;
use super::connection::{self, CLOSED, Client, Program};
use super::launch::{Launch, Transport};
use crate::exec::Exit;
use crate::store;

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// A request waits out a back-off up to this long, and is refused during a longer one.
const WAITED_BACKOFF: Duration = Duration::from_secs(1);
/// A server that has run for this long has its earlier failures forgiven.
const STEADY: Duration = Duration::from_secs(60);
const QUOTED_BYTES: usize = 1_000;

pub struct Server {
    pub(super) launch: Launch,
    scratch: PathBuf,
    status: watch::Sender<Status>,
}

#[derive(Default)]
struct Status {
    phase: Phase,
    /// The requests under way.
    users: usize,
    failures: u32,
    last_error: String,
}

#[derive(Default, Clone)]
enum Phase {
    #[default]
    Stopped,
    Starting,
    Running(Arc<Link>),
    Failed {
        retry_at: Instant,
    },
}

/// One connection. It closes once the server has left it and its last request has ended.
struct Link {
    client: Client,
    /// Set by a request that finds it broken.
    fault: SetOnce<String>,
}

impl Status {
    fn is_on(&self, link: &Arc<Link>) -> bool {
        matches!(&self.phase, Phase::Running(present) if Arc::ptr_eq(present, link))
    }
}

/// Counts as a request under way.
struct User<'a>(&'a watch::Sender<Status>);

impl Drop for User<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|status| status.users -= 1);
    }
}

impl Server {
    pub(super) fn new(launch: Launch, scratch: PathBuf) -> Self {
        Self { launch, scratch, status: watch::Sender::default() }
    }

    pub(super) fn describe(&self) -> McpServer {
        let status = self.status.borrow();
        let state = match status.phase {
            Phase::Stopped => McpServerState::Stopped,
            Phase::Starting => McpServerState::Starting,
            Phase::Running(_) => McpServerState::Running,
            Phase::Failed { .. } => McpServerState::Failed,
        };
        let transport = match self.launch.transport {
            Transport::Stdio { .. } => "stdio",
            Transport::Http { .. } => "http",
        };
        let last_error = status.last_error.clone();
        McpServer { state: state.into(), transport: transport.into(), last_error, ..McpServer::default() }
    }

    pub(super) async fn stop(&self) {
        self.until(|status| !matches!(status.phase, Phase::Starting)).await;
        self.status.send_modify(|status| {
            if !matches!(status.phase, Phase::Starting) {
                (status.phase, status.failures) = (Phase::Stopped, 0);
            }
        });
    }

    /// Makes a request once. Dropping this cancels it, but never a start that others may wait for.
    pub(super) async fn ask<T, F: Future<Output = Result<T, ServiceError>>>(
        self: &Arc<Self>,
        limit: Duration,
        request: impl FnOnce(Peer<RoleClient>) -> F,
    ) -> Result<T, Failure> {
        self.status.send_modify(|status| status.users += 1);
        let _user = User(&self.status);
        let link = self.link().await?;
        let fault = match timeout(limit, request(link.client.peer().clone())).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(ServiceError::TransportClosed)) => CLOSED.into(),
            Ok(Err(ServiceError::TransportSend(error))) => connection::explain(&error),
            Ok(Err(ServiceError::McpError(error))) if self.has_forgotten(&link, &error).await => {
                error.message.into()
            }
            Ok(Err(ServiceError::McpError(error))) => {
                return Err(Failure::Refused(self.quote(&error.message)));
            }
            Ok(Err(other)) => return Err(Failure::Refused(self.quote(&other.to_string()))),
            Err(_) => {
                // With other requests under way it may be busy, not hung.
                if self.status.borrow().users == 1 {
                    self.abandon(&link, format!("it did not answer within {} s", limit.as_secs())).await;
                }
                return Err(Failure::Late(limit.as_secs()));
            }
        };
        Err(Failure::Lost(self.abandon(&link, fault).await))
    }

    /// Whether a refusal is meant for the whole session, in which case a ping gets the same.
    ///
    /// The protocol has a restarted server answer 404, but many give 400 with an error in words of their own.
    async fn has_forgotten(&self, link: &Link, refusal: &ErrorData) -> bool {
        if matches!(self.launch.transport, Transport::Stdio { .. })
            || refusal.code == ErrorCode::METHOD_NOT_FOUND
        {
            return false;
        }
        let ping = link.client.peer().send_request(ClientRequest::PingRequest(PingRequest::default()));
        let answer = timeout(self.launch.patience, ping).await;
        matches!(answer, Ok(Err(ServiceError::McpError(error))) if error == *refusal)
    }

    /// Returns what is known of the cause, once no later request can get this link.
    async fn abandon(&self, link: &Arc<Link>, fault: String) -> String {
        let _ = link.fault.set(fault.clone());
        self.until(|status| !status.is_on(link)).await;
        let status = self.status.borrow();
        if matches!(status.phase, Phase::Failed { .. }) {
            status.last_error.clone()
        } else {
            self.quote(&fault)
        }
    }

    async fn link(self: &Arc<Self>) -> Result<Arc<Link>, Failure> {
        let phase = self.status.borrow().phase.clone();
        if let Phase::Failed { retry_at } = phase {
            let left = retry_at.saturating_duration_since(Instant::now());
            if left > WAITED_BACKOFF {
                let cause = self.status.borrow().last_error.clone();
                return Err(Failure::BackingOff { seconds: left.as_secs() + 1, cause });
            }
            sleep_until(retry_at).await;
        }
        self.status.send_modify(|status| {
            let is_due = match status.phase {
                Phase::Stopped => true,
                Phase::Failed { retry_at } => retry_at <= Instant::now(),
                Phase::Starting | Phase::Running(_) => false,
            };
            if is_due {
                status.phase = Phase::Starting;
                tokio::spawn(Arc::clone(self).live());
            }
        });
        self.until(|status| !matches!(status.phase, Phase::Starting)).await;
        let status = self.status.borrow();
        match &status.phase {
            Phase::Running(link) => Ok(Arc::clone(link)),
            Phase::Stopped => Err(Failure::Start("it was stopped".into())),
            Phase::Starting | Phase::Failed { .. } => Err(Failure::Start(status.last_error.clone())),
        }
    }

    async fn until(&self, holds: impl FnMut(&Status) -> bool) {
        // The sender is ours, so the channel cannot close.
        let _ = self.status.subscribe().wait_for(holds).await;
    }

    /// Takes the server from `Starting` to `Stopped` or `Failed`.
    async fn live(self: Arc<Self>) {
        let (patience, mut program) = (self.launch.patience, None);
        let opening = connection::open(&self.launch, self.scratch.join(store::new_id()), &mut program);
        let (link, fault) = match timeout(patience, opening).await {
            Ok(Ok(client)) => self.serve(client, program.as_ref()).await.unzip(),
            Ok(Err(fault)) => (None, Some(fault)),
            Err(_) => (None, Some(format!("it did not answer within {} s", patience.as_secs()))),
        };
        let (exit, last_words) = match program {
            Some(program) => program.end().await,
            None => (None, String::new()),
        };
        let Some(fault) = fault else { return };
        let error = self.obituary(&fault, exit, &last_words);
        self.status.send_modify(|status| {
            // It may have been stopped meanwhile, and even started again.
            if link.is_none_or(|link| status.is_on(&link)) {
                status.failures += 1;
                status.phase = Phase::Failed { retry_at: Instant::now() + backoff(status.failures) };
            }
            status.last_error = error;
        });
    }

    /// Returns the link and its fault, or `None` once the server is stopped.
    async fn serve(&self, client: Client, program: Option<&Program>) -> Option<(Arc<Link>, String)> {
        let (link, began) = (Arc::new(Link { client, fault: SetOnce::new() }), Instant::now());
        self.status.send_modify(|status| status.phase = Phase::Running(Arc::clone(&link)));
        let exited = async {
            match program {
                Some(program) => program.exited().await,
                None => std::future::pending().await,
            }
        };
        let fault = tokio::select! {
            () = self.until_stopped(&link) => None,
            () = exited => Some(CLOSED.to_owned()),
            fault = link.fault.wait() => Some(fault.clone()),
        };
        if began.elapsed() >= STEADY {
            self.status.send_modify(|status| status.failures = 0);
        }
        Some((link, fault?))
    }

    async fn until_stopped(&self, link: &Arc<Link>) {
        let mut status = self.status.subscribe();
        while status.borrow_and_update().is_on(link) {
            if timeout(self.launch.idle, status.changed()).await.is_err() {
                self.status.send_modify(|status| {
                    if status.users == 0 && status.is_on(link) {
                        status.phase = Phase::Stopped;
                    }
                });
            }
        }
    }

    fn obituary(&self, fault: &str, exit: Option<Exit>, last_words: &str) -> String {
        let cause = match exit.filter(|_| fault == CLOSED) {
            Some(Exit::Code(code)) => format!("it exited with {code}"),
            Some(Exit::Signal(signal)) => format!("it got signal {signal}"),
            None => self.quote(fault),
        };
        let said = self.launch.secrets.hide(last_words.trim());
        match &said[said.ceil_char_boundary(said.len().saturating_sub(QUOTED_BYTES))..] {
            "" => cause,
            said => format!("{cause}: {said}"),
        }
    }

    fn quote(&self, text: &str) -> String {
        let mut text = self.launch.secrets.hide(text);
        text.truncate(text.floor_char_boundary(QUOTED_BYTES));
        text
    }
}

fn backoff(failures: u32) -> Duration {
    FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(failures - 1)).min(LONGEST_BACKOFF)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_doubles_up_to_a_minute() {
        assert_eq!(
            [1, 2, 4, 9, 99].map(|failures| backoff(failures).as_millis()),
            [250, 500, 2_000, 60_000, 60_000]
        );
    }
}
