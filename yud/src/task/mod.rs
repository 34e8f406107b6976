//! The plain flow: one agent works, the gate judges, and failures go back for repair.

use std::sync::Arc;

use yu_proto::v1::{Outcome, RunResult};

use crate::agent::{Agent, Steering};
use crate::code::Diagnostics;
use crate::events::Stop;
use crate::verify::{Gate, Ruling};

/// For the errors that language servers find, apart from the repairs of a failed check.
const MAX_ERROR_REPAIRS: u32 = 2;

pub struct Task {
    pub agent: Agent,
    pub gate: Gate,
    pub diagnostics: Arc<Diagnostics>,
    pub steering: Arc<Steering>,
}

impl Task {
    /// Fills in `result` as it goes, so that what was reached is reported however the run ends.
    pub async fn run(&mut self, result: &mut RunResult) -> Result<Outcome, Stop> {
        let mut error_repairs = 0;
        loop {
            result.summary = self.agent.work().await?;
            let errors = self.diagnostics.settled().await?;
            // A server can be wrong, so it gets no repair that would at once end the run at its step limit.
            let may_repair = error_repairs < MAX_ERROR_REPAIRS && self.agent.has_steps_left();
            if let Some(errors) = errors.as_ref().filter(|_| may_repair) {
                error_repairs += 1;
                self.agent.nudge(format!(
                    "The language server finds errors that your changes introduced:\n{errors}\n\n\
                     Fix them. If the server is wrong, say so; do not suppress them."
                ))?;
                continue;
            }
            let ended = match self.gate.judge(result).await? {
                // Words that came while the check ran are heard too.
                Ruling::Done(_) if !self.steering.close()? => continue,
                Ruling::Done(outcome) => Ok(self.agent.note_check(None).map(|()| outcome)?),
                Ruling::Failed(stop) => Err(stop),
                Ruling::Repair(feedback) => {
                    self.agent.send_back(feedback)?;
                    continue;
                }
            };
            result.notes.extend(errors.map(|errors| format!("The language server still finds:\n{errors}")));
            return ended;
        }
    }
}
