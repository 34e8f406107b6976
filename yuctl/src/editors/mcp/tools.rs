//! The tools that `yuctl mcp serve` offers. The comments on their arguments are what the calling model reads.

use std::path::{Path, PathBuf};

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{
    Caller, Event, ListApprovalsRequest, Outcome, RunOptions, RunResult, SearchKnowledgeRequest,
    SubmitRequest, WatchRequest,
};

use super::Context;
use super::attend::{attend, can_be_asked};
use crate::caller::{caller, project};
use crate::client::{Client, call, connect};
use crate::editors::verdict;

type Answer = Result<CallToolResult, Problem>;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Run {
    /// What to do. The agent has none of your context, so say all that it needs.
    task: String,
    /// The project's folder. By default, the one that this server was started in.
    workspace: Option<PathBuf>,
    /// The agent type, such as coding, plan or search. By default the task is routed.
    agent: Option<String>,
    /// The session of an earlier result, to go on with that conversation.
    session: Option<String>,
    /// The shell command that must pass. By default, the project's own tests.
    check: Option<String>,
    /// Return the run's id at once, and leave the run going. `status` gives its result.
    #[serde(default)]
    detach: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Review {
    /// Paths, a commit range, or what to look for. By default, the uncommitted changes.
    #[serde(alias = "target")]
    task: Option<String>,
    /// The project's folder. By default, the one that this server was started in.
    workspace: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Plain words. No character has a special meaning.
    query: String,
    /// The most passages to give, up to 100. By default 10.
    limit: Option<u32>,
    /// The project's folder. By default, the one that this server was started in.
    workspace: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
struct Status {
    /// A run's id. Without one, all active runs are listed.
    run: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Cancel {
    /// The run's id.
    run: String,
}

pub fn all() -> Vec<Tool> {
    let reads = || ToolAnnotations::new().read_only(true);
    vec![
        tool::<Run>(
            "run",
            "Have yu's coding agent do a task in a project. Returns its answer, the files that changed, the cost \
             and the outcome: verified (the checks pass on the final files), answered, unverified or failed.",
        ),
        tool::<Review>(
            "review",
            "Have changes or files reviewed. Returns findings with file, line and severity.",
        )
        .annotate(reads()),
        tool::<Search>(
            "knowledge_search",
            "Search a project's documents and doc comments. Returns passages with path, line and heading, the \
             best first. No model is asked, so it costs nothing.",
        )
        .annotate(reads()),
        tool::<Status>(
            "status",
            "List the active runs and the approvals that they wait for, or give one run's result.",
        )
        .annotate(reads()),
        tool::<Cancel>("cancel", "End a run and its commands. What it has changed stays."),
    ]
}

fn tool<Arguments: JsonSchema + 'static>(name: &'static str, description: &'static str) -> Tool {
    Tool::new(name, description, JsonObject::new()).with_input_schema::<Arguments>()
}

/// `None` if there is no such tool.
pub async fn call(
    name: &str,
    arguments: JsonObject,
    options: &RunOptions,
    context: &Context,
) -> Option<Answer> {
    Some(match name {
        "run" => async { run(parse(arguments)?, options, context).await }.await,
        "review" => async { run(Run::from(parse::<Review>(arguments)?), options, context).await }.await,
        "knowledge_search" => async { search(parse(arguments)?).await }.await,
        "status" => async { status(parse(arguments)?).await }.await,
        "cancel" => async { cancel(parse(arguments)?).await }.await,
        _ => return None,
    })
}

fn parse<Arguments: DeserializeOwned>(arguments: JsonObject) -> Result<Arguments, Problem> {
    serde_json::from_value(arguments.into())
        .map_err(|error| Problem::invalid(format!("bad arguments: {error}")))
}

impl From<Review> for Run {
    fn from(Review { task, workspace }: Review) -> Self {
        Self { task: task.unwrap_or_default(), workspace, agent: Some("review".into()), ..Self::default() }
    }
}

fn folder(workspace: &Option<PathBuf>) -> &Path {
    workspace.as_deref().unwrap_or(Path::new("."))
}

async fn run(arguments: Run, options: &RunOptions, context: &Context) -> Answer {
    let Run { task, workspace, agent, session, check, detach } = arguments;
    let caller = Caller { attended: can_be_asked(context), detached: detach, ..caller(folder(&workspace))? };
    let mut options = options.clone();
    (options.agent, options.check) = (agent.or(options.agent), check.or(options.check));
    let request = SubmitRequest {
        task,
        session,
        caller: Some(caller.clone()),
        options: Some(options),
        ..Default::default()
    };
    let mut client = connect().await?;
    let run = client.submit(request).await?.run;
    if detach {
        return Ok(CallToolResult::structured(json!({ "run": run })));
    }
    Ok(of_result(&run, &attend(client, caller, &run, context).await?))
}

async fn search(Search { query, limit, workspace }: Search) -> Answer {
    let project = Some(project(folder(&workspace))?);
    let request = SearchKnowledgeRequest { project, query, limit: limit.unwrap_or_default() };
    Ok(CallToolResult::structured(json!(call!(connect().await?, knowledge.search_knowledge(request)).await?)))
}

async fn status(Status { run: wanted }: Status) -> Answer {
    let mut client = connect().await?;
    let mut runs = client.all_runs(0).await?;
    runs.retain(|run| run.run.starts_with(wanted.as_deref().unwrap_or_default()));
    if let Some(run) = wanted.filter(|_| runs.is_empty()) {
        return result_of_ended(client, run).await;
    }
    let mut approvals =
        call!(client, approvals.list_approvals(ListApprovalsRequest::default())).await?.approvals;
    approvals.retain(|approval| runs.iter().any(|run| run.run == approval.run));
    Ok(CallToolResult::structured(json!({ "runs": runs, "approvals": approvals })))
}

async fn result_of_ended(client: Client, run: String) -> Answer {
    let (mut feed, mut last) = (client.watch(WatchRequest { run, ..WatchRequest::default() }), None);
    while let Some(item) = feed.recv().await {
        if let Item::Event(Event { run, kind: Some(Kind::Result(result)), .. }) = item? {
            last = Some(of_result(&run, &result));
        }
    }
    last.ok_or_else(|| Problem::internal("the run's events ended without a result"))
}

async fn cancel(Cancel { run }: Cancel) -> Answer {
    Ok(CallToolResult::structured(json!(connect().await?.cancel(run).await?)))
}

fn of_result(run: &str, result: &RunResult) -> CallToolResult {
    let text = format!("{}\n\n{}run {run}, session {}", result.summary, verdict(result), result.session);
    let mut structured = json!(result);
    structured["run"] = Value::from(run);
    let mut answer = CallToolResult::structured(structured);
    answer.content = vec![ContentBlock::text(text.trim_start())];
    answer.is_error = Some(matches!(result.outcome(), Outcome::Failed | Outcome::Cancelled));
    answer
}
