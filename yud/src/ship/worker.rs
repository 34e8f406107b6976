//! Whoever changes the files. The flow asks it for one turn at a time, and leaves the judging to the gate.

use yu_proto::v1::RunResult;

use super::backends::Guest;
use super::brief::Brief;
use crate::agent::Agent;
use crate::events::Stop;
use crate::task;
use crate::tools::Desk;

pub enum Worker {
    Native { agent: Box<Agent>, error_repairs: u32 },
    Guest(Box<Guest>),
}

impl Worker {
    /// Works until it says that it is done, and puts that answer in `result`.
    ///
    /// `feedback` is what is wrong with its last turn. Without any, it starts on the brief, or goes on from
    /// where it was interrupted or with the user's steering; if it has answered already, that answer stands.
    pub(super) async fn turn(
        &mut self,
        brief: &Brief,
        feedback: Option<String>,
        desk: &Desk,
        result: &mut RunResult,
    ) -> Result<(), Stop> {
        match self {
            Self::Native { agent, error_repairs } => {
                if !agent.has_begun()? {
                    agent.begin(if brief.is_sequel { "" } else { &brief.background }, &brief.task)?;
                }
                feedback.map(|feedback| agent.send_back(feedback)).transpose()?;
                task::turn(agent, desk, error_repairs, result).await?;
                Ok(agent.note_check(None)?)
            }
            Self::Guest(guest) => {
                guest.turn(brief, feedback, desk).await.map(|answer| result.summary = answer)
            }
        }
    }
}
