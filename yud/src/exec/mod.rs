//! The door to processes. `docs/sandbox.md` says what a command can and cannot do.
//!
//! The daemon holds a [`Sandbox`], which talks to a `helper` process of its own. The helper works out
//! the `view` that commands get of the machine, has the kernel `confine` them to it, and ends them all
//! when the daemon's end of their socket closes.

mod blocked;
mod confine;
mod helper;
mod homes;
mod process;
mod sandbox;
mod spec;
mod strength;
mod sys;
mod view;
mod wire;

pub use blocked::Blocked;
pub use helper::{SUPERVISE_FLAG, ended_at, supervise};
pub use homes::{prune_homes, remove_folder};
pub use process::{Exit, Handle, Process};
pub use sandbox::{ExecError, Sandbox};
pub use spec::{Command, Lent, Spec, Stdin};
pub use strength::Strength;
pub use sys::{limit_heaps, release_code, release_memory};

pub use crate::config::SandboxMode as Mode;

/// The kernel refuses an argument of this size.
const MAX_ARGUMENT_BYTES: usize = 128 * 1024;

/// Frees a daemon from the terminal that started it, and from descriptors that would keep that
/// terminal's pipes open. Must come before anything is opened.
pub fn detach() -> std::io::Result<()> {
    // This fails only for a process that already leads its own group.
    let _ = rustix::process::setsid();
    sys::close_inherited()
}
