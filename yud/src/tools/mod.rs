//! What the model can do.

pub mod edit;
pub mod glob;
pub mod grep;
mod lenient;
pub mod patch;
pub mod read;
mod search;
mod text;
pub mod write;

use crate::workspace::FileEdit;

/// No tool result is longer.
pub const MAX_RESULT_CHARS: usize = 64_000;

/// The result of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Observation {
    /// For the model.
    pub text: String,
    /// A few words for a person.
    pub summary: String,
}

/// What a writing call would change, and what to answer once it has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    pub edits: Vec<FileEdit>,
    pub observation: Observation,
}
