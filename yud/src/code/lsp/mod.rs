//! The Language Server Protocol, as far as yu speaks it.

mod dialects;
mod disk;
mod documents;
mod session;
mod wire;

pub use documents::Document;
pub use session::Session;
