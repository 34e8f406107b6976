//! What the end-to-end tests and the demo stand on: a fake DeepSeek server, and a throw-away
//! world in which the real programs talk to it.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic is how a harness fails its test")]

pub mod cast;
pub mod fake;
pub mod github;
pub mod scene;

use std::time::Duration;

/// Turns a test that would hang for ever into one that fails. No passing test comes near it.
pub const HANG: Duration = Duration::from_secs(120);
