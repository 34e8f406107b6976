//! How far sub-agents may multiply.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Subagents {
    /// How many generations there may be below a run's own agent.
    pub depth: u32,
    /// How many one run may start in all.
    pub per_run: u32,
    /// How many of one run's may work at a time.
    pub at_once: NonZeroU32,
}

impl Default for Subagents {
    fn default() -> Self {
        Self { depth: 2, per_run: 32, at_once: const { NonZeroU32::new(8).unwrap() } }
    }
}
