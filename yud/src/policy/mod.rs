//! What a run may do only with the user's word.

mod approver;
mod inbox;
mod prefix;

pub use approver::{Action, Approver, Denied, Permission};
pub use inbox::Inbox;
