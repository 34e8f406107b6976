//! Agents that work together.

pub mod phases;
pub mod standing;
