//! `subagent`: a child that forks its parent's conversation, so that it knows all of it at the price of a cache hit.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use futures::FutureExt;
use parking_lot::Mutex;
use serde::Deserialize;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{AgentEnded, AgentStarted, StopReason};

use super::seats::Quota;
use super::types::{AgentTypes, CODING};
use super::{Agent, Mailbox, Model, Part};
use crate::context::{Conversation, json};
use crate::events::{Stop, elapsed_ms};
use crate::profile::Profile;
use crate::shorten::cut;
use crate::store::Tables;
use crate::tools::{self, Access, Arguments, Desk, Observation, Tool, ToolError};

const MAX_ANSWER_BYTES: usize = 12_000;
const MAX_NAMED_FILES: usize = 50;

/// What all of one run's agents share.
pub struct Family {
    pub types: AgentTypes,
    pub quota: Quota,
    /// The check as it is typed in the client's directory.
    pub check: Option<String>,
    pub profile: Arc<Profile>,
    /// Those that need the daemon's services, or come from an upper floor.
    pub capabilities: Vec<Arc<dyn Tool>>,
    /// If the run is that of a standing team's member.
    pub mailbox: Option<Arc<dyn Mailbox>>,
}

/// The parent as it was at its last request.
pub(super) struct Fork {
    pub conversation: Conversation,
    pub model: Model,
}

pub(super) struct Subagent {
    pub family: Arc<Family>,
    /// The parent's; 0 for a run's own agent.
    pub depth: u32,
    /// Set while the parent's calls run.
    pub fork: Mutex<Option<Arc<Fork>>>,
}

#[derive(Deserialize)]
struct Args {
    #[serde(alias = "task")]
    prompt: String,
    agent: Option<String>,
}

#[async_trait]
impl Tool for Subagent {
    fn name(&self) -> &str {
        "subagent"
    }

    fn access(&self) -> Access {
        Access::Delegates
    }

    fn subject(&self, arguments: &Arguments) -> String {
        tools::text_of(arguments, &["prompt", "task"])
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let Args { prompt, agent } = tools::parse(arguments)?;
        let fork = self.fork.lock().clone().filter(|_| !prompt.trim().is_empty());
        let fork =
            fork.ok_or_else(|| ToolError::refused("`prompt` must say what the sub-agent is to do."))?;
        let agent_type =
            self.family.types.get(agent.as_deref().filter(|name| !name.is_empty()).unwrap_or(CODING))?;
        let number = self.family.quota.admit(self.depth + 1).map_err(ToolError::refused)?;
        let seat = self.family.quota.seat(&agent_type.name).await;

        let desk = Arc::new(desk.for_child(number, &agent_type.rights));
        let (started, log) = (Instant::now(), Arc::clone(&desk.log));
        log.append(Kind::AgentStarted(AgentStarted {
            agent_type: agent_type.name.clone(),
            task: prompt.clone(),
            phase: String::new(),
        }))?;
        let conversation = log.store().write(|tables| fork.conversation.fork(tables, log.run()))?;
        let steps = agent_type.steps.min(desk.settings.max_turns).get();
        let (model, family) = (fork.model.for_agent(&agent_type.name), Arc::clone(&self.family));
        let part = Part { agent_type, family, depth: self.depth + 1, steps };
        let mut child = Agent::new(part, model, conversation, desk, 0);
        child.seat = Some(seat);
        let working = async {
            child.begin("", &prompt)?;
            child.answer().await
        };
        let crashed = || Err(Stop::new(StopReason::Internal, "it crashed", ""));
        let ended = AssertUnwindSafe(working).catch_unwind().await.unwrap_or_else(|_panic| crashed());

        let (failed, steps) = (ended.is_err(), child.course.steps());
        let (text, summary) = match ended {
            Ok(answer) => (
                answer.report.map_or(answer.text, |report| report.to_string()),
                format!("done in {steps} steps"),
            ),
            Err(stop) => (format!("Error: the sub-agent stopped: {}.", stop.cause), stop.cause),
        };
        let mut text = cut(&text, MAX_ANSWER_BYTES, "\n[The rest of its answer is cut.]");
        if !child.changed.is_empty() {
            let names: Vec<_> =
                child.changed.iter().take(MAX_NAMED_FILES).map(|path| path.to_string_lossy()).collect();
            text += &format!("\n[It changed {} files: {}]", child.changed.len(), names.join(", "));
        }
        let ended =
            AgentEnded { ok: !failed, summary: summary.clone(), steps, elapsed_ms: elapsed_ms(started) };
        // Results enter the conversation in call order, and a crash meanwhile must not lose this one.
        let keep =
            |tables: &Tables| tables.add_child_answer(fork.conversation.session(), &json(arguments)?, &text);
        log.append_with(Kind::AgentEnded(ended), keep)?;
        Ok(Observation { failed, ..Observation::new(text, summary) })
    }
}
