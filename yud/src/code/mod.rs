//! What the daemon knows about code. `docs/language-servers.md` and `docs/code.md` say what users can expect.
//!
//! A run's [`Diagnostics`] ask the daemon's [`Pool`] for a `comparison` of its files before and after its
//! changes. Each `server` in the pool takes one job at a time, and speaks `lsp` to a sandboxed process.
//! A [`Codebase`] reads `structure` from the `syntax` of files, and puts a `question` to the same servers.

mod blame;
mod comparison;
mod diagnostics;
mod launch;
mod lsp;
mod pool;
mod question;
mod server;
mod structure;
mod syntax;

use std::fmt;
use std::path::PathBuf;

pub use diagnostics::Diagnostics;
pub use pool::Pool;
pub use structure::{Codebase, Proposal};

/// An error that a language server found.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Diagnostic {
    /// Relative to the workspace.
    path: PathBuf,
    /// From 0, as is the column.
    line: u32,
    column: u32,
    message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, line, column, message } = self;
        let [line, column] = [line, column].map(|number| number.saturating_add(1));
        write!(formatter, "{}:{line}:{column}: {message}", path.display())
    }
}

/// Why a server's opinion is unknown. Displays as the rest of a sentence that starts with its name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
enum Failure {
    #[error("could not be started ({0})")]
    Start(String),
    #[error("exited or broke the protocol")]
    Died,
    #[error("stopped answering")]
    Hung,
    #[error("refused a request ({0})")]
    Refused(String),
    #[error("did not answer in time")]
    Late,
    #[error("would {0}")]
    Oversteps(String),
}
