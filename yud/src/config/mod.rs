//! Settings, and the environment that a run's client brought.

mod effort;
mod environment;
mod patience;
mod prices;

pub use effort::Effort;
pub use environment::Environment;
pub use patience::Patience;
pub use prices::Prices;
