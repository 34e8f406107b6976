//! What is asked of the model.

use serde_json::Value;

use super::{Endpoint, Transcript};
use crate::config::{Effort, Patience, Prices};

/// The API refuses a larger `max_tokens`.
const LARGEST_BUDGET: u32 = 393_216;

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub endpoint: &'a Endpoint,
    pub model: &'a str,
    pub effort: Effort,
    /// A JSON array, or empty for no tools.
    pub tools: &'a str,
    pub transcript: &'a Transcript,
    /// Reasoning counts towards it. `None` leaves it to the server.
    pub max_tokens: Option<u32>,
    pub patience: Patience,
    pub prices: &'a Prices,
}

impl Request<'_> {
    /// Uses only fields that OpenAI-style servers share, and none that repeats a default.
    pub(super) fn body(&self) -> String {
        let model = Value::from(self.model);
        let mut body =
            format!(r#"{{"model":{model},"stream":true,"stream_options":{{"include_usage":true}}"#);
        // High is DeepSeek's default, and Ollama refuses the field for a model that cannot think.
        if self.effort != Effort::High {
            body += &format!(r#","reasoning_effort":"{}""#, self.effort);
        }
        if let Some(max_tokens) = self.max_tokens {
            body += &format!(r#","max_tokens":{max_tokens}"#);
        }
        let tools = if matches!(self.tools, "" | "[]") { ["", ""] } else { [r#","tools":"#, self.tools] };
        [&body, tools[0], tools[1], r#","messages":["#, self.transcript.items(), "]}"].concat()
    }
}

/// The `max_tokens` to ask for after `current` cut a reply short.
pub fn larger_budget(effort: Effort, current: Option<u32>) -> u32 {
    let default = match effort {
        Effort::None => 8_192,
        Effort::Low | Effort::High => 65_536,
        Effort::Max => 131_072,
    };
    current.unwrap_or(default).saturating_mul(2).clamp(32_768, LARGEST_BUDGET)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_body_holds_only_what_was_set() {
        let mut transcript = Transcript::default();
        transcript.push_json("1");
        transcript.push_json("2");
        let plain = Request {
            endpoint: &Endpoint::new("http://localhost", "key".into(), &Default::default()).unwrap(),
            model: "a\"b",
            effort: Effort::High,
            tools: "",
            transcript: &transcript,
            max_tokens: None,
            patience: Patience::default(),
            prices: &Prices::default(),
        };
        let mut expected = json!({
            "model": "a\"b", "stream": true, "stream_options": {"include_usage": true}, "messages": [1, 2]
        });
        assert_eq!(plain.body().parse::<Value>().unwrap(), expected);

        let full = Request { effort: Effort::None, tools: "[3]", max_tokens: Some(9), ..plain };
        expected["reasoning_effort"] = json!("none");
        expected["tools"] = json!([3]);
        expected["max_tokens"] = json!(9);
        assert_eq!(full.body().parse::<Value>().unwrap(), expected);
    }

    #[test]
    fn the_budget_grows_up_to_what_the_api_allows() {
        let budgets = [(Effort::None, None), (Effort::High, None), (Effort::Max, Some(262_144))];
        assert_eq!(budgets.map(|(effort, now)| larger_budget(effort, now)), [32_768, 131_072, 393_216]);
    }
}
