//! The MCP client. `docs/mcp.md` says what users can expect.
//!
//! A caller's [`Roster`] names its servers. Each definition becomes a `launch`, for which the daemon's
//! [`Pool`] holds one [`Server`], which keeps a `connection` while it is in use.

mod connection;
mod content;
mod launch;
mod pool;
mod requests;
mod roster;
mod secrets;
mod server;
mod variables;

use yu_proto::Problem;

pub use content::Answer;
pub use pool::Pool;
pub use roster::Roster;
pub use server::Server;

/// Why a server gave no answer. Displays as the rest of a sentence that starts with its name, without secrets.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("could not be started: {0}")]
    Start(String),
    #[error("keeps failing, and is not started again for {seconds} s: {cause}")]
    BackingOff { seconds: u64, cause: String },
    #[error("was lost during the request, whose outcome is unknown: {0}")]
    Lost(String),
    #[error("did not answer within {0} s, so the request was cancelled and its outcome is unknown")]
    Late(u64),
    #[error("refused the request: {0}")]
    Refused(String),
}

impl Failure {
    pub fn of(&self, server: &str) -> Problem {
        let cause = format!("the MCP server `{server}` {self}");
        match self {
            Self::Refused(_) => Problem::invalid(cause),
            // Not `unavailable`, which would tell a client that the daemon is going away.
            Self::Start(_) | Self::BackingOff { .. } | Self::Lost(_) | Self::Late(_) => {
                Problem::internal(cause).hint("Check its definition; `yuctl mcp list` names the file.")
            }
        }
    }
}
