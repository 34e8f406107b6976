//! `yuctl approvals`, `approve` and `deny`

use std::process::ExitCode;

use yu_proto::v1::{Answer, Approval, DecideRequest, Decision, ListApprovalsRequest};

use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{approval, theme};
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Approve {
    /// The question's id
    id: String,
    /// Allow the same for the rest of the run's session
    #[arg(long)]
    session: bool,
    /// Allow the same for commands in this project that start with PREFIX, or with the one offered
    #[arg(long, conflicts_with = "session")]
    prefix: Option<Option<String>>,
}

#[derive(Debug, PartialEq, clap::Args)]
pub struct Deny {
    /// The question's id
    id: String,
}

pub async fn list(console: &Console) -> Result<ExitCode> {
    let mut client = connect().await?;
    let approvals = call!(client, approvals.list_approvals(ListApprovalsRequest {})).await?.approvals;
    let describe = |waiting: &Approval| {
        let question =
            waiting.question.iter().flat_map(|question| approval::question(question, console.width()));
        question.chain([Line::styled(&format!("  for run {}", waiting.run), theme::DIM)]).collect::<Vec<_>>()
    };
    console.show_all(&approvals, || approvals.iter().flat_map(describe).collect())?;
    console.remark(if approvals.is_empty() {
        "Nothing is waiting."
    } else {
        "Answer with `yuctl approve ID` or `yuctl deny ID`."
    });
    Ok(ExitCode::SUCCESS)
}

impl Approve {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let decision = match self.prefix {
            Some(_) => Decision::Prefix,
            None if self.session => Decision::Session,
            None => Decision::Once,
        };
        decide(
            DecideRequest { id: self.id, decision: decision.into(), prefix: self.prefix.flatten() },
            console,
        )
        .await
    }
}

impl Deny {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        decide(DecideRequest { id: self.id, decision: Decision::Denied.into(), prefix: None }, console).await
    }
}

async fn decide(request: DecideRequest, console: &Console) -> Result<ExitCode> {
    let answer = Answer { id: request.id.clone(), decision: request.decision };
    call!(connect().await?, approvals.decide(request)).await?;
    console.show(&answer, || vec![approval::decision(answer.decision())])?;
    Ok(ExitCode::SUCCESS)
}
