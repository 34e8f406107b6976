//! How much this machine lets the sandbox enforce.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The first Landlock version that can allow moving a file to another folder.
const ABI_MOVES: u32 = 2;
/// The first that controls truncation.
pub(super) const ABI_TRUNCATE: u32 = 3;
/// The first that keeps signals and abstract sockets inside the sandbox.
pub(super) const ABI_SCOPES: u32 = 6;
/// The first that controls connections to Unix sockets by path.
pub(super) const ABI_SOCKET_PATHS: u32 = 9;

/// Displays as a sentence that says what is enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strength {
    Namespaces,
    /// Namespaces are forbidden here. `abi` is the kernel's version of Landlock.
    Landlock {
        abi: u32,
    },
    Container,
    /// The sandbox is off, or the kernel offers nothing to build one from.
    None,
}

impl fmt::Display for Strength {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Namespaces => formatter.write_str(
                "Commands see only the system, toolchains, the workspace and folders you allow, write only \
                 the last two and private folders, cannot change git's hooks or settings, and have their own \
                 processes and loopback with no other network unless it is granted.",
            ),
            Self::Landlock { abi } => {
                write!(
                    formatter,
                    "Namespaces are forbidden here, so Landlock {abi} applies: commands read only the system, \
                     toolchains, the workspace and folders you allow, write only the last two and private \
                     folders, reach no socket of the host, and have no network, not even loopback, unless it \
                     is granted; they can still change git's hooks and settings and `.yu`, which are only put \
                     back afterwards, change the modes and times of your other files, and {} your other processes",
                    if abi < ABI_SCOPES { "list and signal" } else { "list" },
                )?;
                if abi < ABI_MOVES {
                    formatter.write_str("; renaming a file into another folder fails")?;
                }
                formatter.write_str(".")
            }
            Self::Container => formatter.write_str(
                "Commands run in a container: they see only its image, the workspace and folders you allow, \
                 cannot change git's hooks or settings, and have no network but a loopback unless it is granted.",
            ),
            Self::None => formatter.write_str("Nothing is enforced: commands can do whatever you can."),
        }
    }
}
