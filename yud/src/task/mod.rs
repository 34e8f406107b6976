//! The plain flow: one agent works, the gate judges, and failures go back for repair.

use yu_proto::v1::{Outcome, RunResult};

use crate::agent::Agent;
use crate::events::Stop;
use crate::verify::{Gate, Ruling};

pub struct Task {
    pub agent: Agent,
    pub gate: Gate,
}

impl Task {
    /// Fills in `result` as it goes, so that what was reached is reported however the run ends.
    pub async fn run(&mut self, result: &mut RunResult) -> Result<Outcome, Stop> {
        loop {
            result.summary = self.agent.work().await?;
            match self.gate.judge(result).await? {
                Ruling::Done(outcome) => return Ok(outcome),
                Ruling::Failed(stop) => return Err(stop),
                Ruling::Repair(feedback) => self.agent.tell(feedback)?,
            }
        }
    }
}
