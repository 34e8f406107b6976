//! The door to files.

mod blobs;
mod branch;
mod changes;
mod commit;
pub mod diff;
mod files;
#[cfg(test)]
pub(crate) mod fixture;
mod git_dirs;
mod history;
mod merge;
pub mod patch;
mod paths;
mod root;
mod seen;
mod tree;
mod walk;
mod worktree;

pub use blobs::Blobs;
pub use changes::{Changes, show};
pub use commit::FileEdit;
pub use files::{Files, Loaded, MAX_FILE_BYTES, Refusal};
pub use history::{History, Stretches};
pub use merge::{Merged, Script, named};
pub use root::Workspace;
pub use seen::{Extent, Seen};
pub use tree::{Contents, Fingerprint, Look, Overrides, Tree, Trees, tracked};
pub use walk::{Found, walker};
