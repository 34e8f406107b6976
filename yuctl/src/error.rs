//! The ways in which a command ends early.

use std::process::ExitCode;

use yu_proto::Problem;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    Problem(Problem),
    /// The user pressed Ctrl-C.
    Interrupted,
    /// The reader of standard output has left, as `head` does. That needs no message.
    OutputClosed,
}

impl Error {
    pub fn exit_code(&self) -> ExitCode {
        // The last two are what a shell reports for SIGINT and SIGPIPE.
        ExitCode::from(match self {
            Self::Problem(problem) => problem.exit_code(),
            Self::Interrupted => 130,
            Self::OutputClosed => 141,
        })
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}
