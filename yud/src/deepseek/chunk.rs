//! One event of a streamed reply. Every field is optional, because servers differ in what they leave out.

use serde::Deserialize;
use serde_json::Value;
use yu_proto::v1::Usage;

#[derive(Debug, Deserialize)]
pub(super) struct Chunk {
    pub choices: Option<Vec<Choice>>,
    pub usage: Option<Tokens>,
    pub error: Option<Value>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Choice {
    pub delta: Option<Delta>,
    /// The whole reply, from a server that does not stream.
    pub message: Option<Delta>,
    pub finish_reason: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Delta {
    pub content: Option<String>,
    pub reasoning_content: Option<String>,
    /// OpenRouter's and Ollama's name for it. Some servers send both.
    pub reasoning: Option<String>,
    pub tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Debug, Deserialize)]
pub(super) struct CallDelta {
    pub index: Option<i64>,
    pub id: Option<String>,
    pub function: Option<FunctionDelta>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct FunctionDelta {
    pub name: Option<String>,
    /// A piece of text, or from some servers the whole object.
    pub arguments: Option<Value>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Tokens {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_cache_hit_tokens: Option<u32>,
    prompt_tokens_details: Option<PromptDetails>,
    /// US dollars, from OpenRouter. Other gateways put other shapes here.
    cost: Option<Value>,
}

#[derive(Debug, Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u32>,
}

impl Tokens {
    /// `price` is asked only if the server did not say what it charged.
    pub fn priced(&self, price: impl FnOnce(Usage) -> f64) -> Usage {
        let prompt = self.prompt_tokens.unwrap_or(0);
        let cached =
            self.prompt_cache_hit_tokens.or_else(|| self.prompt_tokens_details.as_ref()?.cached_tokens);
        let hit = cached.unwrap_or(0).min(prompt);
        let output = self.completion_tokens.unwrap_or(0).into();
        let usage = Usage { hit: hit.into(), miss: (prompt - hit).into(), output, usd: 0.0 };
        let charged = self.cost.as_ref().and_then(Value::as_f64).filter(|usd| *usd >= 0.0);
        Usage { usd: charged.unwrap_or_else(|| price(usage)), ..usage }
    }
}
