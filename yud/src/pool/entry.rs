//! Lines of one file in a pool.

use std::ops::RangeInclusive;

use serde_json::json;

use super::forecast::length;
use crate::context::shown::{Excerpt, Likeness, POOL_CALL};
use crate::deepseek::{Call, Message};

const REASONING: &str = "As asked.";

/// Exactly what `read` gave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub span: RangeInclusive<u64>,
    pub text: String,
}

impl Entry {
    pub fn of(text: String) -> Option<Self> {
        let (name, span) = Excerpt::parse(&text).map(|excerpt| (excerpt.name.into(), excerpt.span()))?;
        Some(Self { name, span, text })
    }

    /// The bytes that it takes to tell a model how this differs from `earlier`.
    pub fn bytes_after(&self, earlier: &Self) -> usize {
        let abridged = || Excerpt::parse(&self.text)?.abridged(&Likeness::of([&*earlier.text]));
        if self == earlier { 0 } else { abridged().map_or(self.text.len(), |text| text.len()) }
    }

    /// A call that has `text` as its result. As a result a file is data to the model, where a user message would be orders.
    pub fn step(&self, number: usize, text: String) -> [Message; 2] {
        let id = format!("{POOL_CALL}{number}");
        let arguments =
            json!({ "file_path": self.name, "offset": self.span.start(), "limit": length(&self.span) });
        let tool_calls = vec![Call { id: id.clone(), name: "read".into(), arguments: arguments.to_string() }];
        [
            Message::Assistant { content: String::new(), reasoning_content: REASONING.into(), tool_calls },
            Message::Tool { tool_call_id: id, content: text },
        ]
    }
}
