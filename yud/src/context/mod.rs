//! What the model sees: a stable prefix, an append-only log, and digests of what stays on disk.

mod condense;
mod conversation;
mod digest;
pub mod handover;
mod miss;
pub mod prompt;
pub mod shown;
mod warmth;

pub use condense::{Condensed, condense, may_condense};
pub use conversation::{Conversation, Prefix, json, parse};
pub use digest::{Digest, excerpt};
pub use warmth::{Warming, Warmth};
