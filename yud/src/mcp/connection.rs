//! Opening a connection over either transport, and saying why one broke.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::{StatusCode, redirect};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{RoleClient, serve_client};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::task::{JoinHandle, block_in_place};
use tokio::time::timeout;

use super::launch::{Launch, Transport};
use crate::exec::{Command, Exit, Handle, Process, Sandbox, Spec, Stdin};

pub const CLOSED: &str = "it closed the connection";

/// How long a program may take to exit by itself.
const GRACE: Duration = Duration::from_secs(1);
const KEPT_ERROR_BYTES: usize = 16 << 10;
const MAX_REDIRECTS: usize = 5;

pub type Client = RunningService<RoleClient, ClientConfig>;

/// Leaves a server's process in `program`, so that it can be examined however this ends.
pub async fn open(
    launch: &Launch,
    scratch: PathBuf,
    program: &mut Option<Program>,
) -> Result<Client, String> {
    let greeting =
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("yu", yu_proto::VERSION))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let opened = match &launch.transport {
        Transport::Stdio { script, directory, environment } => {
            let sandbox = Sandbox::new(Spec::unconfined(launch.root.clone(), environment.clone(), scratch));
            let (script, directory) = (script.clone(), directory.clone());
            let command = Command { script, directory, network: true, stdin: Stdin::PipedWithErrors };
            let Process { output, input, errors, handle } =
                sandbox.spawn(command).await.map_err(|error| error.to_string())?;
            let (input, errors) = input.zip(errors).ok_or("it has no standard streams")?;
            *program = Some(Program { sandbox, handle, errors: tokio::spawn(last_words(errors)) });
            serve_client(greeting, (output, input)).await
        }
        Transport::Http { url, headers, route } => {
            let builder = block_in_place(|| route.builder()).map_err(|error| error.to_string())?;
            let client = builder.redirect(within_origin()).build().map_err(|error| error.to_string())?;
            let config =
                StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers.clone());
            serve_client(greeting, StreamableHttpClientTransport::with_client(client, config)).await
        }
    };
    opened.map_err(|error| match error {
        ClientInitializeError::ConnectionClosed(_) => CLOSED.into(),
        ClientInitializeError::TransportError { error, .. } => explain(&error),
        other => other.to_string(),
    })
}

/// Many servers send `/mcp` on to `/mcp/`. The headers must reach no other host.
fn within_origin() -> redirect::Policy {
    redirect::Policy::custom(|attempt| {
        let keeps_body =
            matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if keeps_body && stays && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

/// Never repeats the address, which may hold a key.
pub fn explain(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => {
            let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
            match (cause, error.status()) {
                (Some(cause), _) => cause.to_string(),
                (None, Some(status)) => format!("HTTP {status}"),
                (None, None) => "the request failed".into(),
            }
        }
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            "it wants authorisation; give it a valid token in `headers`".into()
        }
        Some(other) => other.to_string(),
        // A pipe fails only when its reader is gone.
        None => CLOSED.into(),
    }
}

pub struct Program {
    sandbox: Sandbox,
    handle: Handle,
    errors: JoinHandle<String>,
}

impl Program {
    pub async fn exited(&self) {
        self.handle.wait().await;
    }

    /// Ends all its processes. Tells how it exited, if it did, and what it last wrote to standard error.
    pub async fn end(self) -> (Option<Exit>, String) {
        let exit = timeout(GRACE, self.handle.wait()).await.ok();
        self.sandbox.discard().await;
        (exit, timeout(GRACE, self.errors).await.ok().and_then(Result::ok).unwrap_or_default())
    }
}

async fn last_words(mut errors: pipe::Receiver) -> String {
    let (mut kept, mut piece) = (Vec::new(), vec![0; KEPT_ERROR_BYTES]);
    while let Ok(length @ 1..) = errors.read(&mut piece).await {
        kept.extend(&piece[..length]);
        kept.drain(..kept.len().saturating_sub(KEPT_ERROR_BYTES));
    }
    String::from_utf8_lossy(&kept).into()
}
