//! The error that crosses the socket: a cause, and what to do about it.

use std::collections::HashMap;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

const HINT: &str = "hint";

/// A status travels in headers, of which many clients accept 8 KiB. Its encodings make it up to four times longer.
const MAX_CAUSE_BYTES: usize = 1500;
const MAX_HINT_BYTES: usize = 700;

/// A failure in words that a user can act on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Problem {
    pub code: Code,
    pub cause: String,
    pub hint: Option<String>,
}

impl Problem {
    /// The request is wrong in itself.
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self { code: Code::InvalidArgument, cause: cause.into(), hint: None }
    }

    pub fn not_found(cause: impl Into<String>) -> Self {
        Self { code: Code::NotFound, cause: cause.into(), hint: None }
    }

    /// The request would do if a run, a session or the user's files were in another state.
    pub fn precondition(cause: impl Into<String>) -> Self {
        Self { code: Code::FailedPrecondition, cause: cause.into(), hint: None }
    }

    /// A name or a key is taken.
    pub fn exists(cause: impl Into<String>) -> Self {
        Self { code: Code::AlreadyExists, cause: cause.into(), hint: None }
    }

    /// The first thing that many users see.
    pub fn no_key() -> Self {
        Self::precondition("there is no API key; create one at https://platform.deepseek.com/api_keys")
            .hint("Save it with `yuctl login`, or set DEEPSEEK_API_KEY.")
    }

    /// The daemon is not there, or is going away.
    pub fn unavailable(cause: impl Into<String>) -> Self {
        Self { code: Code::Unavailable, cause: cause.into(), hint: None }
    }

    /// There is no room.
    pub fn exhausted(cause: impl Into<String>) -> Self {
        Self { code: Code::ResourceExhausted, cause: cause.into(), hint: None }
    }

    /// What was stored is damaged.
    pub fn data_loss(cause: impl Into<String>) -> Self {
        Self { code: Code::DataLoss, cause: cause.into(), hint: None }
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
        matches!(
            self.code,
            Code::InvalidArgument
                | Code::FailedPrecondition
                | Code::NotFound
                | Code::AlreadyExists
                | Code::OutOfRange
        )
    }

    pub fn exit_code(&self) -> u8 {
        if self.is_misuse() { 2 } else { 1 }
    }
}

impl From<Problem> for Status {
    fn from(problem: Problem) -> Self {
        let cause = shortened(problem.cause, MAX_CAUSE_BYTES);
        let Some(hint) = problem.hint else { return Status::new(problem.code, cause) };
        let hint = shortened(hint, MAX_HINT_BYTES);
        let details = ErrorDetails::with_error_info("HINT", "yu", HashMap::from([(HINT.to_owned(), hint)]));
        Status::with_error_details(problem.code, cause, details)
    }
}

/// Cuts out the middle, which is where a request's own words are quoted.
fn shortened(mut text: String, most: usize) -> String {
    if text.len() > most {
        text.replace_range(
            text.floor_char_boundary(most / 2)..text.ceil_char_boundary(text.len() - most / 2),
            "…",
        );
    }
    text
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

    #[test]
    fn the_longest_problem_fits_the_headers_that_any_client_accepts() {
        let long = format!("no run `{}` here", "空".repeat(99_999));
        let (status, mut headers) = (Status::from(Problem::not_found(&long).hint(&long)), Default::default());
        status.add_header(&mut headers).unwrap();
        assert!(
            headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 32).sum::<usize>() < 8000
        );
        assert!(status.message().starts_with("no run `空") && status.message().ends_with("空` here"));
    }
}
