//! The door to files.

mod commit;
mod files;
#[cfg(test)]
pub(crate) mod fixture;
mod git_dirs;
mod paths;
mod root;
mod seen;
mod walk;

pub use commit::FileEdit;
pub use files::{Files, Loaded, MAX_FILE_BYTES, Refusal};
pub use root::Workspace;
pub use seen::{Extent, Seen};
pub use walk::{Found, walker};
