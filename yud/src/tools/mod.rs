//! What the model can do: one file a tool, behind one trait.

mod bash;
mod code;
mod desk;
mod edit;
mod file_tool;
mod glob;
mod grep;
mod jobs;
mod knowledge;
mod lender;
mod lenient;
mod mcp;
mod memory;
mod patch;
mod picture;
mod places;
mod printed;
mod read;
mod rights;
mod search;
mod skill;
mod text;
mod toolbox;
mod web;
mod write;

use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use yu_proto::Problem;

pub use code::code_tools;
pub use desk::Desk;
pub use knowledge::Knowledge;
pub use lender::Lender;
pub use mcp::mcp_servers;
pub use memory::MemoryTool;
pub use read::{load_source, page_of, text_as_read};
pub use rights::Rights;
pub use skill::SkillTool;
pub use toolbox::{Prepared, TOOL_LIST, Toolbox};
pub use web::web_tools;

use crate::deepseek::Picture;
use crate::events::Stop;
use crate::shell::ShellError;
use crate::store::StoreError;
use crate::workspace::{FileEdit, Refusal};

/// No tool result is longer.
const MAX_RESULT_CHARS: usize = 64_000;

pub type Arguments = Map<String, Value>;

#[async_trait]
pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    fn access(&self) -> Access;

    /// The tool of the fixed list that an agent must be allowed in order to call this one.
    fn right(&self) -> &str {
        self.name()
    }

    /// The arguments and purpose of a capability. `None` for the tools in the fixed list.
    fn help(&self) -> Option<&str> {
        None
    }

    /// The help that has to be looked up. `topic` is the name that the model asked about, or empty.
    async fn more_help(&self, _desk: &Arc<Desk>, _topic: &str) -> Option<String> {
        None
    }

    /// For the head of a family of names: the tool that `name` means, if it is one of them.
    fn member(&self, _name: &str) -> Option<Arc<dyn Tool>> {
        None
    }

    /// What a call acts on, for a person.
    fn subject(&self, arguments: &Arguments) -> String;

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Changes nothing, so it can run beside others that do not.
    Reads,
    Writes,
    /// Starts or attends to commands, which may write.
    Runs,
    /// Starts an agent, which can work beside others.
    Delegates,
}

/// What a call came to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Observation {
    /// For the model.
    pub text: String,
    /// A few words for a person.
    pub summary: String,
    pub failed: bool,
    /// For the model, after the step's results.
    pub pictures: Vec<Picture>,
}

impl Observation {
    pub fn new(text: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { text: text.into(), summary: summary.into(), failed: false, pictures: Vec::new() }
    }

    fn failure(advice: impl AsRef<str>) -> Self {
        Self { failed: true, ..Self::new(format!("Error: {}", advice.as_ref()), "refused") }
    }
}

/// What a writing call would change, and what to answer once it has.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Plan {
    edits: Vec<FileEdit>,
    observation: Observation,
}

#[derive(Debug)]
pub enum ToolError {
    /// Fails this call alone, with advice for the model.
    Refused(String),
    /// Ends the run.
    Fatal(Stop),
}

impl ToolError {
    pub fn refused(advice: impl ToString) -> Self {
        Self::Refused(advice.to_string())
    }
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal)
    }
}

impl From<Problem> for ToolError {
    fn from(Problem { cause, hint, .. }: Problem) -> Self {
        Self::refused(format!("{cause}. {}", hint.unwrap_or_default()).trim_end())
    }
}

impl From<ShellError> for ToolError {
    fn from(error: ShellError) -> Self {
        Self::refused(error)
    }
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        Self::Fatal(error.into())
    }
}

pub fn parse<Args: DeserializeOwned>(arguments: &Arguments) -> Result<Args, ToolError> {
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| ToolError::Refused(format!("Bad arguments: {error}.")))
}

/// The first of the named arguments that is there, as text.
pub fn text_of(arguments: &Arguments, names: &[&str]) -> String {
    let value = names.iter().find_map(|name| arguments.get(*name));
    value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default()
}
