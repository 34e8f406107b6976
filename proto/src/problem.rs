//! The error that crosses the socket: a cause, and what to do about it.

use std::collections::HashMap;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

const HINT: &str = "hint";

/// A failure in words that a user can act on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Problem {
    pub code: Code,
    pub cause: String,
    pub hint: Option<String>,
}

impl Problem {
    /// Wrong usage or configuration.
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self { code: Code::InvalidArgument, cause: cause.into(), hint: None }
    }

    pub fn not_found(cause: impl Into<String>) -> Self {
        Self { code: Code::NotFound, cause: cause.into(), hint: None }
    }

    /// The daemon is not there, or is going away.
    pub fn unavailable(cause: impl Into<String>) -> Self {
        Self { code: Code::Unavailable, cause: cause.into(), hint: None }
    }

    /// Not the user's doing: a failing disk, or a bug.
    pub fn internal(cause: impl Into<String>) -> Self {
        Self { code: Code::Internal, cause: cause.into(), hint: None }
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Puts the file or step that it concerns before the cause.
    #[must_use]
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { cause: format!("{subject}: {}", self.cause), ..self }
    }

    /// Whether the fault is with the request, and not with the daemon.
    pub fn is_misuse(&self) -> bool {
        matches!(self.code, Code::InvalidArgument | Code::NotFound | Code::OutOfRange)
    }

    pub fn exit_code(&self) -> u8 {
        if self.is_misuse() { 2 } else { 1 }
    }
}

impl From<Problem> for Status {
    fn from(problem: Problem) -> Self {
        let Some(hint) = problem.hint else { return Status::new(problem.code, problem.cause) };
        let details = ErrorDetails::with_error_info("HINT", "yu", HashMap::from([(HINT.to_owned(), hint)]));
        Status::with_error_details(problem.code, problem.cause, details)
    }
}

impl From<Status> for Problem {
    fn from(status: Status) -> Self {
        let hint = status.get_details_error_info().and_then(|mut info| info.metadata.remove(HINT));
        Self { code: status.code(), cause: status.message().to_owned(), hint }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_crosses_a_status_whole() {
        for problem in [Problem::invalid("空 task").hint("Say what to do."), Problem::internal("disk full")]
        {
            assert_eq!(Problem::from(Status::from(problem.clone())), problem);
        }
    }
}
