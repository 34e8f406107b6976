//! The conversation, in the form that the API takes.

use serde::{Deserialize, Serialize};

use super::picture::{Illustrated, weight};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    System {
        content: String,
    },
    User {
        content: String,
    },
    Assistant {
        content: String,
        /// The API refuses a turn without it, and any change to it loses the cache.
        reasoning_content: String,
        /// The API refuses an empty list.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call>,
    },
    Tool {
        tool_call_id: String,
        content: String,
    },
    #[serde(untagged)]
    Illustrated(Illustrated),
}

impl Message {
    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        match self {
            Self::System { content } | Self::User { content } | Self::Tool { content, .. } => content.len(),
            Self::Illustrated(message) => message.size(),
            Self::Assistant { content, reasoning_content, tool_calls } => {
                content.len()
                    + reasoning_content.len()
                    + tool_calls.iter().map(|call| call.arguments.len()).sum::<usize>()
            }
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "WireCall", into = "WireCall")]
pub struct Call {
    pub id: String,
    pub name: String,
    /// The model's exact text: the order of its keys is part of the cached prompt.
    pub arguments: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum WireCall {
    Function { id: String, function: Function },
}

#[derive(Serialize, Deserialize)]
struct Function {
    name: String,
    arguments: String,
}

impl From<Call> for WireCall {
    fn from(Call { id, name, arguments }: Call) -> Self {
        Self::Function { id, function: Function { name, arguments } }
    }
}

impl From<WireCall> for Call {
    fn from(WireCall::Function { id, function }: WireCall) -> Self {
        Self { id, name: function.name, arguments: function.arguments }
    }
}

/// Messages that are already serialised, so that a step costs one copy of the history and no more.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Transcript {
    items: String,
    /// Where each message ends.
    ends: Vec<usize>,
    weight: usize,
}

impl Transcript {
    /// Appends the JSON of one [`Message`].
    pub fn push_json(&mut self, message: &str) {
        if !self.items.is_empty() {
            self.items.push(',');
            self.weight += 1;
        }
        self.weight += weight(message);
        self.items.push_str(message);
        self.ends.push(self.items.len());
    }

    pub fn messages(&self) -> usize {
        self.ends.len()
    }

    /// Its length as a measure of its tokens, in which a picture counts by its price.
    pub fn bytes(&self) -> usize {
        self.weight
    }

    /// The JSON of each message.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let starts = std::iter::once(0).chain(self.ends.iter().map(|end| end + 1));
        starts.zip(&self.ends).map(|(start, end)| &self.items[start..*end])
    }

    #[must_use]
    pub fn without_last(&self, count: usize) -> Self {
        let mut kept = Self { items: String::with_capacity(self.items.len()), ..Self::default() };
        self.iter().take(self.messages().saturating_sub(count)).for_each(|message| kept.push_json(message));
        kept
    }

    /// The items of a JSON array, without its brackets.
    pub(super) fn items(&self) -> &str {
        &self.items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(message: Message, wire: &str) {
        assert_eq!(serde_json::to_string(&message).unwrap(), wire);
        assert_eq!(serde_json::from_str::<Message>(wire).unwrap(), message);
    }

    #[test]
    fn messages_have_the_wire_form() {
        let assistant = |tool_calls| Message::Assistant {
            content: String::new(),
            reasoning_content: String::new(),
            tool_calls,
        };
        check(assistant(vec![]), r#"{"role":"assistant","content":"","reasoning_content":""}"#);
        check(
            assistant(vec![Call { id: "1".into(), name: "read".into(), arguments: "{ broken".into() }]),
            concat!(
                r#"{"role":"assistant","content":"","reasoning_content":"","tool_calls":"#,
                r#"[{"type":"function","id":"1","function":{"name":"read","arguments":"{ broken"}}]}"#
            ),
        );
        check(
            Message::Tool { tool_call_id: "1".into(), content: "ok".into() },
            r#"{"role":"tool","tool_call_id":"1","content":"ok"}"#,
        );
    }
}
