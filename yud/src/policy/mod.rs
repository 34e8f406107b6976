//! What a run may do only with the user's word, and what it may spend.

mod address;
mod approver;
mod budget;
mod inbox;
mod prefix;

pub use address::mentions;
pub use approver::{Action, Approver, Denied, Permission};
pub use budget::{Budget, Cost, Purchase, Reservations};
pub use inbox::Inbox;
pub use prefix::only_reads;
