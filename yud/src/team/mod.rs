//! Agents that work together.

pub mod phases;
