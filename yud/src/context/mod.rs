//! What the model sees: a stable prefix, an append-only log, and digests of what stays on disk.

mod conversation;
mod digest;
pub mod handover;
mod miss;
pub mod prompt;
mod warmth;

pub use conversation::{Conversation, Prefix, json, parse};
pub use digest::{Digest, excerpt};
pub use warmth::{Warming, Warmth};
