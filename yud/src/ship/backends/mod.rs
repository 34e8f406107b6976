//! Other coding agents as workers. Each is a description; `guest` runs whichever it is given.

mod choice;
mod claude;
mod codex;
mod gemini;
mod guest;
mod kit;
mod opencode;
mod pi;
mod scribe;
mod visit;

use serde_json::Value;
use yu_proto::v1::{ToolCall, Usage};

pub use choice::{choose, state, states};
pub use guest::Guest;
pub use kit::Kit;

const ALL: &[&Backend] = &[&claude::CLAUDE, &codex::CODEX, &opencode::OPENCODE, &gemini::GEMINI, &pi::PI];

struct Backend {
    /// Also that of its program.
    name: &'static str,
    /// Variables, any of which is a credential for it.
    keys: &'static [&'static str],
    /// Where it keeps the user's saved login.
    login: Files,
    settings: Files,
    /// The file in `$own` that it reads instructions from, besides the repository's.
    context: &'static str,
    /// Shell that starts it headless, with `$own` as the folder for all its files and `"$@"` among its arguments.
    start: &'static str,
    /// The argument before the id of a session that it is to go on with.
    resume: &'static str,
    /// The same, for a session that it had in another checkout, if it can do that.
    carry_over: Option<&'static str>,
    /// Without one, it takes the prompt as all of its input.
    dialogue: Option<Dialogue>,
    /// What one line of its output means.
    read: fn(&Value) -> Vec<Sign>,
}

/// Files of the user's that are copied to `$own`.
#[derive(Clone, Copy)]
struct Files {
    /// The variable that moves their folder, and the folder's path below its value.
    moved_by: (&'static str, &'static str),
    /// Otherwise, its path in the home.
    folder: &'static str,
    names: &'static [&'static str],
}

/// The input of a program that listens while it works.
struct Dialogue {
    open: fn(&str) -> String,
    steer: fn(&str) -> String,
}

#[derive(Debug, PartialEq)]
enum Sign {
    Session(String),
    /// More of the reply that it is writing.
    Text(String),
    Called(ToolCall),
    Returned {
        id: String,
        ok: bool,
        output: String,
    },
    Spent(Usage),
    /// Since its session began, so with what it has told of before.
    SpentInAll(Usage),
    /// Final, unless it works on afterwards.
    Failed(String),
    /// In a dialogue: the model was given these words.
    Heard(String),
    /// In a dialogue: it waits for more input.
    Idle,
}

impl Sign {
    fn paragraph(text: &Value) -> Self {
        Self::Text(format!("{}\n\n", words(text)))
    }

    fn called(id: &Value, tool: &Value, arguments: &Value) -> Self {
        let names = ["command", "pattern", "file_path", "filePath", "path", "url", "query", "description"];
        let subject = names.iter().find_map(|name| arguments[name].as_str()).unwrap_or_default();
        Self::Called(ToolCall { id: words(id), tool: words(tool), subject: subject.into() })
    }

    fn returned(id: &Value, ok: bool, output: &Value) -> Self {
        Self::Returned { id: words(id), ok, output: words(output) }
    }

    fn spent(hit: u64, miss: u64, output: u64, usd: &Value) -> Self {
        Self::Spent(Usage { hit, miss, output, usd: usd.as_f64().unwrap_or_default() })
    }
}

/// A string, or the text in a list of content blocks.
fn words(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.into(),
        None => items(value).filter_map(|block| block["text"].as_str()).collect(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
