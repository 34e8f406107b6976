//! Why work ended early.

use yu_proto::Problem;
use yu_proto::v1::StopReason;

use crate::store::StoreError;

/// The named reason that ends a run before the model and the gate are done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stop {
    pub reason: StopReason,
    pub cause: String,
    pub hint: String,
}

impl Stop {
    pub fn new(reason: StopReason, cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reason, cause: cause.into(), hint: hint.into() }
    }

    /// As opposed to the user's, the API's or the machine's.
    pub fn is_the_models_doing(&self) -> bool {
        matches!(self.reason, StopReason::BadReplies | StopReason::StepLimit | StopReason::NoProgress)
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::new(StopReason::Internal, problem.cause, problem.hint.unwrap_or_default())
    }
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        Problem::from(error).into()
    }
}
