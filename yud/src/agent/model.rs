//! Asking the model on a run's behalf: its settings, its bill and its live view.

use std::sync::Arc;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Retry, StopReason};

use crate::config::Settings;
use crate::context::Conversation;
use crate::deepseek::{self, Client, Endpoint, Flaw, Progress, Reply, Request};
use crate::events::{Log, Stop};

pub struct Model {
    client: Arc<Client>,
    endpoint: Endpoint,
    settings: Arc<Settings>,
    /// The server's default until a reply is cut by it.
    max_tokens: Option<u32>,
}

impl Model {
    pub fn new(client: Arc<Client>, endpoint: Endpoint, settings: Arc<Settings>) -> Self {
        Self { client, endpoint, settings, max_tokens: None }
    }

    pub(super) async fn ask(&mut self, conversation: &Conversation, log: &Log) -> Result<Reply, Stop> {
        let request = Request {
            endpoint: &self.endpoint,
            model: &self.settings.model,
            effort: self.settings.reasoning_effort,
            tools: conversation.tools(),
            transcript: conversation.transcript(),
            max_tokens: self.max_tokens,
            patience: self.settings.api,
            prices: &self.settings.prices,
        };
        let mut stored = Ok(());
        let mut show = |progress: Progress| {
            let result = match progress {
                Progress::Text(text) => return log.stream_text(text),
                Progress::Reasoning(text) => return log.stream_reasoning(text),
                Progress::Spent(usage) => log.store().write(|tables| tables.add_usage(log.run(), usage)),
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
        let reply = self.client.complete(request, &mut show).await;
        stored?;
        let reply = reply.map_err(|error| Stop::new(StopReason::Api, error.to_string(), error.hint()))?;
        if reply.flaw == Some(Flaw::CutByLength) {
            self.max_tokens = Some(deepseek::larger_budget(self.settings.reasoning_effort, self.max_tokens));
        }
        Ok(reply)
    }
}
