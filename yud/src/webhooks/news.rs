//! What a message says. It holds none of the task, the model's words or a command's output.

use serde::Serialize;
use serde_json::json;
use yu_proto::v1::{Outcome, Question, Run, RunResult, Shipment, ShipmentState, StopReason};

use crate::config::Level;
use crate::secrets;

const MAX_TEXT_CHARS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Errored,
    /// Nothing more happens until a person steps in.
    Stuck,
    ApprovalWaits,
    ReadyToMerge,
    FixFailed,
    Done,
    Merged,
    Closed,
}

impl Topic {
    pub(super) fn level(self) -> Level {
        match self {
            Self::Errored | Self::Stuck => Level::Urgent,
            Self::ApprovalWaits | Self::ReadyToMerge => Level::Action,
            Self::FixFailed => Level::Warning,
            Self::Done | Self::Merged | Self::Closed => Level::Info,
        }
    }
}

pub struct News {
    pub topic: Topic,
    /// For a person. Only its first line is sent.
    pub text: String,
}

impl News {
    /// `None` for an end that the user caused, or after which the run goes on.
    pub fn of_result(result: &RunResult) -> Option<Self> {
        use StopReason::{
            Blocked, Budget, Cancelled, CheckFailed, Finished, Interrupted, NoProgress, StepLimit, TimeLimit,
        };
        let shipment = result.shipment.as_deref();
        let is_held_back = shipment.is_some_and(|shipment| shipment.state() == ShipmentState::Working);
        let is_fix = shipment.is_some_and(|shipment| shipment.reactions > 0);
        let is_pushing = shipment.is_some_and(|shipment| shipment.state() == ShipmentState::Pushing);
        let topic = match result.reason() {
            Cancelled | Interrupted => return None,
            Finished if !is_held_back => Topic::Done,
            Finished | CheckFailed | NoProgress | StepLimit if is_fix => Topic::FixFailed,
            // Someone else's push overtook it, and it is made again.
            Blocked if is_fix && is_pushing => Topic::FixFailed,
            Finished | CheckFailed | NoProgress | StepLimit | Blocked | Budget | TimeLimit => Topic::Stuck,
            _ => Topic::Errored,
        };
        let text = match result.outcome() {
            Outcome::Verified => "the work is done, and its check passed".into(),
            _ if result.cause.is_empty() => "the work is done".into(),
            _ => result.cause.clone(),
        };
        Some(Self { topic, text })
    }

    /// `None` for an end that is not the pull request's.
    pub fn of_end(state: ShipmentState, url: &str) -> Option<Self> {
        match state {
            ShipmentState::Merged => Some(Self { topic: Topic::Merged, text: format!("{url} is merged") }),
            ShipmentState::Closed => Some(Self { topic: Topic::Closed, text: format!("{url} is closed") }),
            _ => None,
        }
    }

    pub fn of_question(Question { id, permissions, .. }: &Question) -> Self {
        let text = format!("approval is needed for {}: `yuctl approve {id}`", permissions.join(", "));
        Self { topic: Topic::ApprovalWaits, text }
    }

    pub(super) fn body(&self, id: &str, run: &Run, shipment: Option<&Shipment>) -> String {
        let line = secrets::redact(self.text.lines().next().unwrap_or_default().trim_end_matches(':'), &[]);
        let shipment = shipment.map(|it| {
            json!({
                "id": it.shipment,
                "repo": it.repo,
                "base": it.base,
                "branch": it.branch,
                "pull_request": Some(&it.url).filter(|url| !url.is_empty()),
            })
        });
        let body = json!({
            "id": id,
            "type": self.topic,
            "level": self.topic.level(),
            "timestamp": jiff::Timestamp::now().to_string(),
            "text": format!("yu run {}: {line:.MAX_TEXT_CHARS$}", run.run),
            "data": { "run": run.run, "session": run.session, "workspace": run.workspace, "shipment": shipment },
        });
        body.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_end_of_a_run_has_its_topic() {
        use ShipmentState::{Open, Pushing, Working};
        use StopReason::{Api, Blocked, Cancelled, CheckFailed, Finished, Interrupted, NoProgress};
        for (reason, shipment, topic) in [
            (Finished, None, Some(Topic::Done)),
            (Finished, Some((Open, 1)), Some(Topic::Done)),
            (Finished, Some((Working, 0)), Some(Topic::Stuck)),
            (NoProgress, None, Some(Topic::Stuck)),
            (CheckFailed, Some((Working, 1)), Some(Topic::FixFailed)),
            (Blocked, Some((Pushing, 0)), Some(Topic::Stuck)),
            (Blocked, Some((Pushing, 1)), Some(Topic::FixFailed)),
            (Api, Some((Working, 1)), Some(Topic::Errored)),
            (Cancelled, None, None),
            (Interrupted, None, None),
        ] {
            let shipment = shipment.map(|(state, reactions)| {
                Box::new(Shipment { state: state.into(), reactions, ..Shipment::default() })
            });
            let result = RunResult { reason: reason.into(), shipment, ..RunResult::default() };
            assert_eq!(News::of_result(&result).map(|news| news.topic), topic, "{result:?}");
        }
    }
}
