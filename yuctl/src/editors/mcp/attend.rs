//! Following a run for an MCP client: progress, questions and cancellation.

use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientResult, ElicitRequest, ElicitRequestParams, ElicitationAction,
    ProgressNotificationParam, RequestId, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleServer};
use serde_json::json;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{Caller, Decision, Question, RunResult, WatchRequest};

use super::Context;
use crate::client::{Client, connect};
use crate::editors::questions::Questions;
use crate::render::approval;
use crate::render::run::steps;
use crate::render::text::{UNBOUNDED, unstyled};

/// Clients give up on a call that is silent for a minute.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub fn can_be_asked(context: &Context) -> bool {
    let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|elicitation| elicitation.supports_form())
}

/// Returns the run's last result. The run is cancelled if the call is.
pub async fn attend(
    client: Client,
    caller: Caller,
    run: &str,
    context: &Context,
) -> Result<RunResult, Problem> {
    let mut feed = client.watch_as(caller, WatchRequest { run: run.into(), ..WatchRequest::default() });
    let (mut questions, mut ending) = (Questions::default(), None);
    let (mut told, mut news) = (0.0, String::new());
    loop {
        tokio::select! {
            () = context.ct.cancelled() => {
                connect().await?.cancel(run.into()).await?;
                return Err(Problem::internal("the call was cancelled"));
            }
            item = feed.recv() => {
                let Some(item) = item.transpose()? else { break };
                let Item::Event(event) = item else { continue };
                let Some(kind) = event.kind else { continue };
                questions.follow(&kind);
                if let Kind::Question(question) = &kind {
                    questions.ask(&question.id, elicit(context.peer.clone(), question.clone()));
                }
                let step = step(run, &kind);
                ending = if let Kind::Result(result) = kind { Some(result) } else { None };
                let Some(step) = step else { continue };
                news = step;
            }
            () = tokio::time::sleep(HEARTBEAT) => {}
        }
        if let Some(token) = context.meta.get_progress_token() {
            told += 1.0;
            context
                .peer
                .notify_progress(ProgressNotificationParam::new(token, told).with_message(&news))
                .await
                .ok();
        }
    }
    ending.ok_or_else(|| Problem::internal("the run's events ended without a result"))
}

fn step(run: &str, event: &Kind) -> Option<String> {
    Some(match event {
        Kind::Started(_) => format!("run {run} started"),
        Kind::ToolCall(call) => format!("{} {}", call.tool, call.subject.lines().next().unwrap_or_default()),
        Kind::CheckStarted(check) => format!("check {}", check.command),
        Kind::Check(check) => format!("check {}", steps::verdict(check)),
        Kind::Question(question) => format!("waiting for approval {}", question.id),
        Kind::Retry(retry) => format!("trying again: {}", retry.cause),
        Kind::Held(held) => format!("held until {}", held.until),
        _ => return None,
    })
}

/// Anything but the user's acceptance is a denial.
async fn elicit(peer: Peer<RoleServer>, question: Question) -> Decision {
    let accepted = async {
        // A form without fields is one that some clients accept by themselves.
        let field = json!({"type": "boolean", "title": "Allow this once", "default": true});
        let params = ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: unstyled(&approval::question(&question, UNBOUNDED)),
            requested_schema: serde_json::from_value(
                json!({"type": "object", "properties": {"allow": field}}),
            )
            .ok()?,
        };
        let request = ServerRequest::ElicitRequest(ElicitRequest::new(params));
        let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.ok()?;
        let mut open = OpenForm { peer, request: Some(sent.id.clone()) };
        let answer = sent.await_response().await;
        open.request = None;
        let ClientResult::ElicitResult(answer) = answer.ok()? else { return None };
        let is_ticked =
            answer.content.is_none_or(|form| form.get("allow").is_none_or(|allow| *allow == true));
        Some(answer.action == ElicitationAction::Accept && is_ticked)
    };
    if accepted.await == Some(true) { Decision::Once } else { Decision::Denied }
}

/// Takes the form off the client's screen when its question was answered elsewhere.
struct OpenForm {
    peer: Peer<RoleServer>,
    request: Option<RequestId>,
}

impl Drop for OpenForm {
    fn drop(&mut self) {
        if let Some(request) = self.request.take() {
            let peer = self.peer.clone();
            tokio::spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(request), None)).await
            });
        }
    }
}
