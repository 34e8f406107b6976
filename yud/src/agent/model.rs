//! Asking the model on a run's behalf: its settings, its bill and its live view.

use std::sync::Arc;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Retry, StopReason};

use crate::config::Settings;
use crate::context::{Warming, Warmth};
use crate::deepseek::{self, ApiError, Client, Endpoint, Flaw, Progress, Reply, Request, Transcript};
use crate::events::{Log, Stop};
use crate::policy::{Budget, Purchase};
use crate::store::{BYTES_PER_TOKEN, StoreError};

/// Room for a summary and the reasoning before it.
const SUMMARY_TOKENS: u32 = 32_768;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Step,
    /// Its text is not for the user.
    Summary,
    /// Its text is for the daemon to read.
    Aside,
}

pub enum AskError {
    /// A shorter conversation might do.
    Overflow(Stop),
    /// One without pictures might do.
    Picture(Stop),
    Stop(Stop),
}

impl From<ApiError> for AskError {
    fn from(error: ApiError) -> Self {
        let stop =
            |reason, next: &str| Stop::new(reason, error.to_string(), format!("{}{next}", error.hint()));
        let resume = " Then `yuctl resume RUN` carries on.";
        match error {
            ApiError::Unpaid(stop) => Self::Stop(stop),
            ApiError::ContextOverflow(_) => Self::Overflow(stop(StopReason::Api, "")),
            ApiError::PictureRefused(_) => Self::Picture(stop(StopReason::Api, "")),
            ApiError::Unreachable { .. } => Self::Stop(stop(StopReason::Outage, resume)),
            ApiError::KeyRefused(_) | ApiError::NoBalance(_) => Self::Stop(stop(StopReason::Api, resume)),
            _ => Self::Stop(stop(StopReason::Api, "")),
        }
    }
}

impl From<StoreError> for AskError {
    fn from(error: StoreError) -> Self {
        Self::Stop(error.into())
    }
}

pub struct Model {
    client: Arc<Client>,
    warmth: Arc<Warmth>,
    endpoint: Endpoint,
    settings: Arc<Settings>,
    budget: Budget,
    /// The type of agent that the bill names.
    agent: String,
    /// The size of the last request that was answered, which the next one extends.
    cached_tokens: u64,
    /// The server's default until a reply is cut by it.
    max_tokens: Option<u32>,
    /// Set while others wait for the next request to warm their prefix.
    warming: Option<Warming>,
}

impl Model {
    pub fn new(
        client: Arc<Client>,
        warmth: Arc<Warmth>,
        endpoint: Endpoint,
        settings: Arc<Settings>,
        budget: Budget,
        agent: &str,
    ) -> Self {
        Self {
            client,
            warmth,
            endpoint,
            settings,
            budget,
            agent: agent.into(),
            cached_tokens: 0,
            max_tokens: None,
            warming: None,
        }
    }

    /// The same model for a sub-agent.
    pub(super) fn for_agent(&self, agent: &str) -> Self {
        let (client, warmth, settings) =
            (Arc::clone(&self.client), Arc::clone(&self.warmth), Arc::clone(&self.settings));
        let fresh = Self::new(client, warmth, self.endpoint.clone(), settings, self.budget.clone(), agent);
        Self { cached_tokens: self.cached_tokens, ..fresh }
    }

    /// Lets another request warm the pool first, if one is about to.
    pub(super) async fn wait_until_warm(&mut self, pool: &str, tokens: u64) {
        let Settings { base_url, model, reasoning_effort, .. } = &*self.settings;
        self.warming =
            self.warmth.wait(format!("{pool} {base_url} {model} {reasoning_effort}"), tokens).await;
    }

    pub(super) async fn ask(
        &mut self,
        tools: &str,
        transcript: &Transcript,
        purpose: Purpose,
        log: &Log,
    ) -> Result<Reply, AskError> {
        let request = Request {
            endpoint: &self.endpoint,
            model: &self.settings.model,
            effort: self.settings.reasoning_effort,
            tools,
            transcript,
            max_tokens: if purpose == Purpose::Summary { Some(SUMMARY_TOKENS) } else { self.max_tokens },
            patience: self.settings.api,
            prices: &self.settings.prices,
        };
        let input_tokens = (tools.len() + transcript.bytes()) as u64 / BYTES_PER_TOKEN;
        let purchase = Purchase {
            budget: &self.budget,
            model: request.model,
            agent: &self.agent,
            input_tokens,
            cached_tokens: self.cached_tokens,
            fee_usd: 0.0,
        };
        let (mut stored, mut warming) = (Ok(()), self.warming.take());
        let mut show = |progress: Progress| {
            if !matches!(progress, Progress::Retry { .. })
                && let Some(warming) = warming.take()
            {
                warming.done();
            }
            let result = match progress {
                Progress::Text(text) if purpose == Purpose::Step => return log.stream_text(text),
                Progress::Text(text) | Progress::Reasoning(text) => return log.stream_reasoning(text),
                Progress::Retry { attempt, delay, cause } => {
                    let retry =
                        Retry { attempt, delay_ms: delay.as_millis() as u64, cause: cause.to_string() };
                    log.append(Kind::Retry(retry)).map(drop)
                }
            };
            if result.is_err() {
                stored = result;
            }
        };
        let reply = self.client.complete(request, purchase, &mut show).await;
        stored?;
        let reply = reply?;
        self.cached_tokens = input_tokens;
        if let Some(warming) = warming {
            warming.done();
        }
        if reply.flaw == Some(Flaw::CutByLength) {
            self.max_tokens = Some(deepseek::larger_budget(self.settings.reasoning_effort, self.max_tokens));
        }
        Ok(reply)
    }
}
