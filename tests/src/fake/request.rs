//! A request that the server accepted.

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    /// The bytes as they were sent.
    pub raw: String,
    pub body: Value,
    pub key: String,
    pub host: String,
    /// What the model would read.
    pub prompt: String,
    /// Prompt tokens found in the cache, and not found.
    pub hit: usize,
    pub miss: usize,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    /// The texts of the messages after the model's last reply: tool results, and what the daemon added.
    pub fn news(&self) -> Vec<&str> {
        let messages = self.messages().rsplit(|message| message["role"] == "assistant").next().unwrap();
        messages.iter().filter_map(text_of).collect()
    }

    /// The text of the last message.
    pub fn last(&self) -> &str {
        self.news().pop().unwrap()
    }

    /// What a user's message says, and nothing for any other.
    pub fn user_text(message: &Value) -> Option<&str> {
        text_of(message).filter(|_| message["role"] == "user")
    }

    pub(super) fn user_said(&self, text: &str) -> bool {
        self.messages().iter().filter_map(Self::user_text).any(|said| said.contains(text))
    }
}

/// A message's content, or the text among its parts.
fn text_of(message: &Value) -> Option<&str> {
    let content = &message["content"];
    content.as_str().or_else(|| content.as_array()?.iter().find_map(|part| part["text"].as_str()))
}
