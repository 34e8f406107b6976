//! The shims through which editors and other agents use yu. They submit tasks and translate events.
//!
//! Standard input and output belong to the protocol, so nothing here prints or reads a key.

pub mod acp;
pub mod mcp;
mod questions;

use yu_proto::Problem;
use yu_proto::v1::RunResult;

use crate::render::run::summary::summary;
use crate::render::text::{UNBOUNDED, unstyled};

/// A protocol's error has one text, so the hint goes into it.
fn in_words(problem: &Problem) -> String {
    match &problem.hint {
        Some(hint) => format!("{}\n{hint}", problem.cause),
        None => problem.cause.clone(),
    }
}

/// How a run ended, as a terminal would say it.
fn verdict(result: &RunResult) -> String {
    unstyled(&summary(result, UNBOUNDED))
}
