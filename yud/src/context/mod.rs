//! What the model sees: a stable prefix, an append-only log, and digests of what stays on disk.

mod conversation;
mod digest;
pub mod prompt;

pub use conversation::Conversation;
pub use digest::{Digest, excerpt};
