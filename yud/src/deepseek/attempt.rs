//! One HTTP exchange, under its deadlines.

use std::error::Error;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use reqwest::Response;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderName, LOCATION, RETRY_AFTER};
use sse_stream::SseStream;
use tokio::time::{Instant, timeout_at};
use yu_proto::v1::Usage;

use super::assembly::{Assembly, LARGEST_REPLY};
use super::chunk::Chunk;
use super::failure::{Complaint, Failure, retry_after};
use super::{ApiError, Endpoint, OnProgress, Reply, Request};
use crate::policy::Cost;

/// How long usage may follow the finish reason.
const USAGE_GRACE: Duration = Duration::from_secs(5);
/// How long the end of the body may follow `[DONE]`. Waiting for it keeps the connection alive.
const END_GRACE: Duration = Duration::from_millis(250);
const LARGEST_ERROR: usize = 64 << 10;

pub(super) struct Outcome {
    pub result: Result<Reply, Failure>,
    pub retry_after: Option<Duration>,
}

/// Keeps `cost` up to date, so that it is right even if the future is dropped.
pub(super) async fn attempt(
    http: &reqwest::Client,
    request: Request<'_>,
    cost: &mut Cost,
    progress: OnProgress<'_>,
) -> Outcome {
    *cost = Cost::Unreported { output_bytes: 0 };
    let deadline = Instant::now() + request.patience.first_output;
    let mut exchange =
        Exchange { request, cost, progress, assembly: Assembly::new(), deadline, retry_after: None };
    let received = exchange.run(http).await;
    let Exchange { assembly, cost, progress, retry_after, .. } = exchange;

    // An attempt that failed before any output never reached the model.
    if received.is_err() && *cost == (Cost::Unreported { output_bytes: 0 }) {
        *cost = Cost::Nothing;
    }
    let usage = if let Cost::Reported(usage) = *cost { usage } else { Usage::default() };
    let reply = received.and_then(|()| assembly.finish(request.tools, progress));
    Outcome { result: reply.map(|reply| Reply { usage, ..reply }), retry_after }
}

struct Exchange<'a, 'p> {
    request: Request<'a>,
    cost: &'p mut Cost,
    progress: OnProgress<'p>,
    assembly: Assembly,
    /// Only real output moves it.
    deadline: Instant,
    retry_after: Option<Duration>,
}

impl Exchange<'_, '_> {
    async fn run(&mut self, http: &reqwest::Client) -> Result<(), Failure> {
        let endpoint = self.request.endpoint;
        let sent = http
            .post(endpoint.url.clone())
            .header(AUTHORIZATION, endpoint.authorization.clone())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream")
            .body(self.request.body())
            .send();
        let response = timeout_at(self.deadline, sent).await.map_err(|_| self.silence())?;
        let response = response.map_err(|error| broken(endpoint, &error))?;
        self.retry_after = retry_after(header(&response, RETRY_AFTER), Timestamp::now());

        let kind = header(&response, CONTENT_TYPE);
        if !response.status().is_success() {
            Err(self.refusal(response).await)
        } else if kind.starts_with("application/json") || kind.starts_with("text/html") {
            let body = self.whole(response, LARGEST_REPLY).await;
            self.accept(&body)
        } else {
            self.stream(response).await
        }
    }

    async fn stream(&mut self, response: Response) -> Result<(), Failure> {
        // The parser buffers an event of any size, so it is fed only so much between two.
        let unparsed = AtomicUsize::new(0);
        let bytes = response.bytes_stream().take_while(|piece| {
            let size = piece.as_ref().map_or(0, Bytes::len);
            std::future::ready(unparsed.fetch_add(size, Relaxed) <= LARGEST_REPLY)
        });
        // Some servers leave the last event open.
        let closed = bytes.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(closed));

        while !self.assembly.is_stuck() {
            let event = match timeout_at(self.deadline, events.next()).await {
                Ok(Some(Ok(event))) => event,
                _ if self.assembly.has_finished() => break,
                Ok(None) => break,
                Ok(Some(Err(error))) => return Err(broken(self.request.endpoint, &error)),
                Err(_) => return Err(self.silence()),
            };
            if unparsed.swap(0, Relaxed) > LARGEST_REPLY {
                return Err(Failure::Final(ApiError::ReplyTooLarge));
            }
            match event.data.as_deref().unwrap_or_default().trim() {
                "" => {}
                "[DONE]" => self.deadline = self.deadline.min(Instant::now() + END_GRACE),
                data => self.accept(data)?,
            }
        }
        Ok(())
    }

    fn accept(&mut self, data: &str) -> Result<(), Failure> {
        let mut chunk: Chunk = serde_json::from_str(data).map_err(|_| {
            let said = self.request.endpoint.quote(&Complaint::from_body(data).message);
            Failure::Passing(format!("the server sent something other than a reply: {said}"))
        })?;
        let error = chunk.error.take();
        let before = self.assembly.size();
        let pushed = self.assembly.push(chunk, self.progress);
        let price = |usage| self.request.prices.cost(self.request.model, usage, Timestamp::now());
        *self.cost = match &self.assembly.tokens {
            Some(tokens) => Cost::Reported(tokens.priced(price)),
            None => Cost::Unreported { output_bytes: self.assembly.size() },
        };
        pushed?;
        if let Some(Complaint { status, message }) = error.as_ref().map(Complaint::from_json) {
            return Err(Failure::of(status.unwrap_or(200), self.request.endpoint.quote(&message)));
        }
        if self.assembly.size() > before {
            self.deadline = Instant::now() + self.request.patience.idle;
        }
        if self.assembly.has_finished() {
            self.deadline = self.deadline.min(Instant::now() + USAGE_GRACE);
        }
        Ok(())
    }

    /// As much of the body as arrives in time and fits `limit`.
    async fn whole(&mut self, mut response: Response, limit: usize) -> String {
        let mut body = Vec::new();
        while body.len() < limit
            && let Ok(Ok(Some(piece))) = timeout_at(self.deadline, response.chunk()).await
        {
            body.extend_from_slice(&piece);
        }
        String::from_utf8_lossy(&body).into_owned()
    }

    async fn refusal(&mut self, response: Response) -> Failure {
        let status = response.status();
        let said = match header(&response, LOCATION) {
            "" => Complaint::from_body(&self.whole(response, LARGEST_ERROR).await).message,
            location => format!("it redirects to {location}"),
        };
        let message =
            if said.is_empty() { status.canonical_reason().unwrap_or("no reason given") } else { &said };
        Failure::of(status.as_u16(), self.request.endpoint.quote(message))
    }

    fn silence(&self) -> Failure {
        let patience = self.request.patience;
        Failure::Passing(match self.assembly.size() {
            0 => format!("no output within {:?}", patience.first_output),
            _ => format!("the reply stalled for {:?}", patience.idle),
        })
    }
}

/// The innermost error is the one that says what happened; the outer ones repeat the URL.
pub(super) fn broken(endpoint: &Endpoint, error: &(dyn Error + 'static)) -> Failure {
    let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    let cause = endpoint.quote(&format!("the connection to {} failed: {root}", endpoint.url.authority()));
    if cause.contains("invalid peer certificate") {
        Failure::Final(ApiError::Untrusted(cause))
    } else {
        Failure::Passing(cause)
    }
}

fn header(response: &Response, name: HeaderName) -> &str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
