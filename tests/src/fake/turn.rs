//! One reply of the model, and what goes wrong on its way.

use std::fmt::Write;
use std::time::Duration;

use deepseek_recipe::request::ModelVersion;
use serde_json::{Value, json};

#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Turn {
    pub reasoning: String,
    pub text: String,
    /// Each tool's name, and its arguments as an object.
    pub calls: Vec<(String, Value)>,
    pub fault: Option<Fault>,
    /// The pause before each chunk.
    pub pace: Duration,
}

#[derive(Debug, Clone)]
pub enum Fault {
    /// A response with this status and body instead of the reply.
    Status { status: u16, body: String, headers: Vec<(&'static str, String)> },
    /// The connection breaks just before the finish reason, when every call already looks whole.
    Cut,
    /// As `Cut`, but the connection stays open and only keep-alives follow.
    Stall,
    /// The opening chunk and keep-alives, for ever.
    KeepAlivesOnly,
    /// The error with which a queued request ends.
    ErrorIn200,
    /// Each byte travels alone.
    Bytewise,
    /// The token limit ends the reply halfway through its text and calls.
    Length,
    /// These bytes are the event stream: another server's dialect.
    Raw(String),
}

impl Turn {
    pub fn say(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }.thinking("I know what to say.")
    }

    pub fn done() -> Self {
        Self::say("Done.")
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self { calls: vec![(tool.into(), arguments)], ..Self::default() }.thinking("I need a tool for this.")
    }

    /// Calls a capability through the tool `use`.
    pub fn using(name: &str, arguments: Value) -> Self {
        Self::call("use", json!({ "name": name, "arguments": arguments }))
    }

    pub fn bash(command: &str) -> Self {
        Self::call("bash", json!({ "command": command }))
    }

    pub fn read(path: &str) -> Self {
        Self::call("read", json!({ "file_path": path }))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Self::call("write", json!({ "file_path": path, "content": content }))
    }

    pub fn edit(path: &str, old: &str, new: &str) -> Self {
        Self::call("edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
    }

    /// An error in DeepSeek's form. It asks for no wait, so that retries cost a test no time.
    pub fn error(status: u16, message: &str) -> Self {
        let headers = vec![("retry-after", "0".into())];
        Self::default().with(Fault::Status { status, body: error_body(message), headers })
    }

    /// A stream of exactly these chunks, without `[DONE]`.
    pub fn chunks(chunks: impl IntoIterator<Item = Value>) -> Self {
        Self::default().with(Fault::Raw(chunks.into_iter().map(event).collect()))
    }

    /// Makes the other turn's calls too, in the same reply.
    pub fn and(mut self, other: Self) -> Self {
        self.calls.extend(other.calls);
        self
    }

    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.into(), ..self }
    }

    pub fn saying(self, text: &str) -> Self {
        Self { text: text.into(), ..self }
    }

    pub fn with(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    /// What the model would generate after its reasoning: the text, then the calls in its own markup.
    pub(super) fn generated(&self, version: ModelVersion) -> String {
        let (tag, block) = match version {
            ModelVersion::DeepseekV4Pro => ("｜DSML｜", "tool_calls"),
            _ => ("｜DSML｜ ", "calls"),
        };
        let mut invocations = String::new();
        for (tool, arguments) in &self.calls {
            let _ = writeln!(invocations, r#"<{tag}invoke name="{tool}">"#);
            for (name, value) in arguments.as_object().expect("arguments are an object") {
                let (string, text) =
                    (value.is_string(), value.as_str().map_or_else(|| value.to_string(), Into::into));
                let _ = writeln!(
                    invocations,
                    r#"<{tag}parameter name="{name}" string="{string}">{text}</{tag}parameter>"#
                );
            }
            let _ = writeln!(invocations, "</{tag}invoke>");
        }
        match invocations.as_str() {
            "" => self.text.clone(),
            _ => format!("{}\n\n<{tag}{block}>\n{invocations}</{tag}{block}>", self.text),
        }
    }
}

pub(super) fn error_body(message: &str) -> String {
    let kind = "invalid_request_error";
    json!({ "error": { "message": message, "type": kind, "param": null, "code": kind } }).to_string()
}

pub(super) fn event(data: impl std::fmt::Display) -> String {
    format!("data: {data}\n\n")
}
