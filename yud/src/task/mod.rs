//! The flow of a task: one agent works, the gate judges, and failures go back for repair.

mod briefing;
mod commit;

use std::sync::Arc;

use serde_json::json;
use yu_proto::v1::{Outcome, RunResult};

pub use briefing::given_files;

use crate::agent::{Agent, AgentType, Form, Steering};
use crate::events::Stop;
use crate::tools::Desk;
use crate::verify::{Gate, Ruling};

/// For the errors that language servers find, apart from the repairs of a failed check.
const MAX_ERROR_REPAIRS: u32 = 2;

pub struct Task {
    pub agent: Agent,
    pub gate: Gate,
    pub agent_type: Arc<AgentType>,
    pub desk: Arc<Desk>,
    pub steering: Arc<Steering>,
}

impl Task {
    /// Fills in `result` as it goes, so that what was reached is reported however the run ends.
    pub async fn run(&mut self, result: &mut RunResult) -> Result<Outcome, Stop> {
        if self.agent_type.answer == Form::Commit {
            return self.commit(result).await;
        }
        self.begin().await?;
        let mut error_repairs = 0;
        loop {
            let errors = turn(&mut self.agent, &self.desk, &mut error_repairs, result).await?;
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
            if self.agent.was_cut_short() {
                result.notes.push(
                    "The agent was near its step limit and was asked to stop, so its work may be unfinished."
                        .into(),
                );
            }
            return ended;
        }
    }

    /// The last word, once the run's processes are gone. A prose answer's report is what the daemon observed.
    pub async fn confirm(&self, outcome: Outcome, result: &mut RunResult) -> Result<Outcome, Stop> {
        let outcome = self.gate.confirm(outcome, result).await?;
        if self.agent_type.answer == Form::Prose {
            let files = self.desk.changes.history()?.names();
            let check = result
                .check
                .as_ref()
                .map(|check| json!({ "command": check.command, "status": check.status() }));
            result.report =
                Some(json!({ "summary": result.summary, "files": files, "check": check }).to_string());
        }
        Ok(outcome)
    }

    /// Gives the agent its task, unless it had it before the run was interrupted.
    async fn begin(&mut self) -> Result<(), Stop> {
        if self.agent.has_begun()? {
            return Ok(self.agent.catch_up()?);
        }
        let started = self.desk.log.started()?;
        let briefing = briefing::gather(self.agent_type.briefing, &self.desk, &started).await?;
        Ok(self.agent.begin(&briefing, &started.task)?)
    }
}

/// Has the agent work until it answers and has mended the errors that language servers find. Returns those that remain.
pub async fn turn(
    agent: &mut Agent,
    desk: &Desk,
    error_repairs: &mut u32,
    result: &mut RunResult,
) -> Result<Option<String>, Stop> {
    loop {
        let answer = agent.answer().await?;
        (result.summary, result.report) = (answer.text, answer.report.map(|report| report.to_string()));
        // A server can be wrong, so it gets no repair that would at once end the run at its step limit.
        let may_repair = *error_repairs < MAX_ERROR_REPAIRS && agent.has_steps_left();
        match desk.diagnostics.settled().await? {
            Some(errors) if may_repair => {
                *error_repairs += 1;
                agent.nudge(format!(
                    "The language server finds errors that your changes introduced:\n{errors}\n\n\
                     Fix them. If the server is wrong, say so; do not suppress them."
                ))?;
            }
            errors => return Ok(errors.map(|errors| errors.to_string())),
        }
    }
}
