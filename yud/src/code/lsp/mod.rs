//! The Language Server Protocol, as far as yu speaks it.

mod answers;
mod dialects;
mod disk;
mod documents;
mod session;
mod wire;

pub use answers::{Position, TextEdit, edits, locations};
pub use documents::Document;
pub use session::Session;
