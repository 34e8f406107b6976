//! Settings, and the environment that a run's client brought.

mod environment;

pub use environment::Environment;
