//! The plain flow: one agent works, the gate judges, and failures go back for repair.

use std::sync::Arc;

use yu_proto::v1::{Outcome, RunResult, StopReason};

use crate::agent::Agent;
use crate::events::Stop;
use crate::tools::Desk;
use crate::verify::{Gate, Recipe, Verdict};

const MAX_REPAIRS: u32 = 3;

pub struct Task {
    pub agent: Agent,
    pub desk: Arc<Desk>,
    pub recipe: Option<Recipe>,
}

impl Task {
    /// Fills in `result` as it goes, so that what was reached is reported however the run ends.
    pub async fn run(&mut self, result: &mut RunResult) -> Result<Outcome, Stop> {
        let Desk { shell, changes, log, .. } = &*self.desk;
        let gate = Gate { recipe: self.recipe.as_ref(), shell, changes, log };
        let mut repairs = 0;
        loop {
            result.summary = self.agent.work().await?;
            match gate.judge().await? {
                Verdict::Answered => return Ok(Outcome::Answered),
                Verdict::Verified(check) => {
                    result.check = Some(check);
                    return Ok(Outcome::Verified);
                }
                Verdict::Unverified { cause, hint, check } => {
                    (result.cause, result.hint, result.check) = (cause, hint, check);
                    return Ok(Outcome::Unverified);
                }
                Verdict::Failed { check, feedback } => {
                    let cause = format!("`{}` still fails after {MAX_REPAIRS} repairs", check.command);
                    result.check = Some(check);
                    if repairs == MAX_REPAIRS {
                        let hint = "The changes are in your files: look at them before you keep them.";
                        return Err(Stop::new(StopReason::CheckFailed, cause, hint));
                    }
                    repairs += 1;
                    self.agent.tell(feedback)?;
                }
            }
        }
    }
}
