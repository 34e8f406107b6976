//! Why a forge did not do what was asked.

use jiff::Timestamp;
use yu_proto::Problem;

/// No text in it holds the token.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ForgeError {
    /// The remote is a folder, or a server that is neither GitHub nor Gitea.
    #[error("{0} is on no forge that yu knows")]
    NoForge(String),
    #[error("there is no token for {host}")]
    NoToken { host: String, how: String },
    /// The user's settings or request.
    #[error(transparent)]
    Invalid(#[from] Problem),
    #[error("{host} refused (HTTP {status}): {message}")]
    Refused { host: String, status: u16, message: String },
    #[error("the rate limit of {host} is used up until {until:.0}")]
    RateLimited { host: String, until: Timestamp },
    #[error("{host} is out of reach: {cause}")]
    Unreachable { host: String, cause: String },
}

impl ForgeError {
    /// Whether the same request may succeed later with nobody's help.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::RateLimited { .. } | Self::Unreachable { .. })
    }

    /// What the user can do next.
    pub fn hint(&self) -> String {
        match self {
            Self::NoForge(_) => {
                "If it is on GitHub Enterprise or Gitea, name that under [forges] in config.toml. \
                 Otherwise use --no-pr."
                    .into()
            }
            Self::NoToken { host, how } => format!("Save one with `yuctl login --forge {host}`, or {how}."),
            Self::Invalid(problem) => problem.hint.clone().unwrap_or_default(),
            Self::Refused { host, status: 401, .. } => {
                format!("The token is wrong or has expired. Replace it, or run `yuctl login --forge {host}`.")
            }
            Self::Refused { status: 403, .. } => {
                "Give the token write access to the repository's contents and pull requests.".into()
            }
            Self::Refused { status: 404, .. } => {
                "Check the name. A private repository is also not found by a token that may not see it."
                    .into()
            }
            Self::Refused { .. } => "Look at the repository on the forge, and try again.".into(),
            Self::RateLimited { .. } => "Try again after that time.".into(),
            Self::Unreachable { .. } => "Check the network and any proxy, or try again later.".into(),
        }
    }
}

impl From<ForgeError> for Problem {
    fn from(error: ForgeError) -> Self {
        let problem = match error {
            ForgeError::Invalid(problem) => return problem,
            _ if error.is_passing() => Self::internal(error.to_string()),
            _ => Self::invalid(error.to_string()),
        };
        problem.hint(error.hint())
    }
}
