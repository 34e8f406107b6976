//! `team_send` and `team_task`: the capabilities that only members have.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use yu_proto::Problem;
use yu_proto::v1::{BoardEdit, BoardIds, BoardStatus, BoardTask};

use super::board::Board;
use super::member::{Member, RIGHT};
use super::{USER, mail};
use crate::tools::{Access, Arguments, Desk, Observation, Tool, ToolError, parse, text_of};

const LISTED_TASKS: u32 = 200;

/// Such calls run one at a time, so after a crash the model is told truly which of them never ran.
const ACCESS: Access = Access::Runs;

pub struct TeamSend(pub Arc<Member>);

#[derive(Deserialize)]
struct SendArgs {
    #[serde(alias = "member", alias = "recipient")]
    to: String,
    #[serde(alias = "message", alias = "content", alias = "body")]
    text: String,
}

#[async_trait]
impl Tool for TeamSend {
    fn name(&self) -> &str {
        "team_send"
    }

    fn right(&self) -> &str {
        RIGHT
    }

    fn access(&self) -> Access {
        ACCESS
    }

    fn help(&self) -> Option<&str> {
        Some(
            "{to, text}: mail for a teammate by name, for all, or for user. It wakes a teammate who is idle.",
        )
    }

    fn subject(&self, arguments: &Arguments) -> String {
        parse::<SendArgs>(arguments).map(|SendArgs { to, text }| format!("{to}: {text}")).unwrap_or_default()
    }

    async fn call(&self, _: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let SendArgs { to, text } = parse(arguments)?;
        let sent = self.0.act(|tables, team, author| {
            mail::send(tables, team, author, &to, &text)?;
            Ok(to == USER || tables.team(&team.team)?.pause.is_empty())
        });
        Ok(if sent.map_err(for_model)? {
            Observation::new(format!("Sent to {to}."), "sent")
        } else {
            let advice =
                "The mail is kept, but the team is paused until the user speaks. Send no more, and finish.";
            Observation::new(advice, "held")
        })
    }
}

pub struct TeamTask(pub Arc<Member>);

#[derive(Deserialize)]
struct TaskArgs {
    action: Action,
    id: Option<Id>,
    subject: Option<String>,
    description: Option<String>,
    status: Option<Status>,
    owner: Option<String>,
    after: Option<Vec<Id>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Get,
    Create,
    Claim,
    Update,
    Delete,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    InProgress,
    #[serde(alias = "done")]
    Completed,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a task's id")]
enum Id {
    Number(u64),
    Text(String),
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        match id {
            Id::Number(number) => number.to_string(),
            Id::Text(text) => text,
        }
    }
}

#[async_trait]
impl Tool for TeamTask {
    fn name(&self) -> &str {
        "team_task"
    }

    fn right(&self) -> &str {
        RIGHT
    }

    fn access(&self) -> Access {
        ACCESS
    }

    fn help(&self) -> Option<&str> {
        Some(
            "{action: list|get|create|claim|update|delete, id?, subject?, description?, status?: \
             pending|in_progress|completed, owner?, after?: [ids to complete first]}: the team's board. Only one \
             claim on a task succeeds. Its owner gets mail when it can start, and its creator when it is completed.",
        )
    }

    fn subject(&self, arguments: &Arguments) -> String {
        format!("{} {}", text_of(arguments, &["action"]), text_of(arguments, &["id", "subject"]))
            .trim()
            .into()
    }

    async fn call(&self, _: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let args: TaskArgs = parse(arguments)?;
        let text = self.0.act(|tables, team, author| args.carry_out(&Board { tables, team, author }));
        Ok(Observation::new(text.map_err(for_model)?, "done"))
    }
}

impl TaskArgs {
    fn carry_out(self, board: &Board) -> Result<String, Problem> {
        let Self { action, id, subject, description, status, owner, after } = self;
        let id = id.map(String::from).unwrap_or_default();
        let status = match status {
            None => BoardStatus::Unspecified,
            Some(Status::Pending) => BoardStatus::Pending,
            Some(Status::InProgress) => BoardStatus::InProgress,
            Some(Status::Completed) => BoardStatus::Completed,
        };
        let after = after.map(|ids| BoardIds { ids: ids.into_iter().map(Into::into).collect() });
        let edit = BoardEdit { subject, description, status: status.into(), owner, after };
        Ok(match action {
            Action::List => list(board, id.parse().unwrap_or(0))?,
            Action::Get => whole(&board.get(&id)?),
            Action::Create => format!("Created: {}", line(&board.create(edit)?)),
            Action::Claim => format!("Claimed: {}", whole(&board.claim(&id, board.author.name())?)),
            Action::Update => format!("Updated: {}", line(&board.update(&id, edit)?)),
            Action::Delete => format!("Deleted: {}", line(&board.delete(&id)?)),
        })
    }
}

fn list(board: &Board, after_id: u32) -> Result<String, Problem> {
    let tasks = board.tables.board_tasks(&board.team.team, after_id, LISTED_TASKS)?;
    let Some(last) = tasks.last() else { return Ok("There are no tasks.".into()) };
    let more =
        (tasks.len() == LISTED_TASKS as usize).then(|| format!("[List with id {} for more.]", last.id));
    Ok(tasks.iter().map(line).chain(more).collect::<Vec<_>>().join("\n"))
}

fn line(task: &BoardTask) -> String {
    let mut facts = vec![task.status().as_str_name().trim_start_matches("BOARD_STATUS_").to_lowercase()];
    facts.push(if task.owner.is_empty() { "no owner".into() } else { format!("owner {}", task.owner) });
    if !task.blocked_by.is_empty() {
        facts.push(format!("cannot start before {}", task.blocked_by.join(", ")));
    }
    format!("{} [{}] {}", task.id, facts.join("; "), task.subject)
}

fn whole(task: &BoardTask) -> String {
    format!("{}\n{}", line(task), task.description).trim_end().into()
}

/// A refusal fails the call, and a failing database the run.
fn for_model(problem: Problem) -> ToolError {
    if problem.is_misuse() { problem.into() } else { ToolError::Fatal(problem.into()) }
}
