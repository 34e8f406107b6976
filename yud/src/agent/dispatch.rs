//! Choosing a task's agent type, model and effort.

use sha2::{Digest, Sha256};
use yu_proto::v1::Routed;

use super::Model;
use super::model::Purpose;
use super::rules::{self, Choice};
use super::types::{AgentType, AgentTypes, CLASSIFIER, CODING, Form};
use crate::config::Settings;
use crate::context::json;
use crate::deepseek::{Message, Transcript};
use crate::events::Log;
use crate::store::{self, Store};

/// Stands where an agent type does, for a task that a team carries out.
pub const TEAM: &str = "team";
const TEAM_DESCRIPTION: &str =
    "Several coders at once, for a large change that falls into parts; it costs more";

/// The start of a task is enough to tell its kind.
const CLASSIFIED_BYTES: usize = 8_000;
const CLASSIFIER_TRIES: usize = 2;

/// The choice that costs no request: by the local rules, or as the model made it before.
pub fn choose_locally(
    store: &Store,
    task: &str,
    settings: &Settings,
    types: &AgentTypes,
) -> store::Result<Option<Choice>> {
    if let Some(choice) = rules::classify(task, &settings.routing) {
        return Ok(Some(choice));
    }
    let stored = store
        .read(|tables| tables.route(&Sha256::digest(task)))?
        .filter(|agent| agent == TEAM || types.get(agent).is_ok());
    Ok(stored.map(|agent| Choice { agent, reason: "the model chose it for this task before".into() }))
}

/// Asks the model. If that fails in any way the task goes to `coding`, which can finish anything.
pub async fn classify(mut model: Model, task: &str, types: &AgentTypes, log: &Log) -> store::Result<Choice> {
    let fallback =
        |why: &str| Choice { agent: CODING.into(), reason: format!("the task is unclear, and {why}") };
    let Some((classifier, schema)) =
        types.get(CLASSIFIER).ok().and_then(|it| Some((it.prompt(), it.answer.schema()?)))
    else {
        return Ok(fallback("there is no classifier"));
    };
    // A commit is made only when it is plainly asked for.
    let offered = types.iter().flatten().filter(|it| it.name != CLASSIFIER && it.answer != Form::Commit);
    let choices: Vec<_> = offered
        .map(|it| (it.name.clone(), it.description.clone()))
        .chain([(TEAM.into(), TEAM_DESCRIPTION.into())])
        .collect();
    let menu: String =
        choices.iter().map(|(name, description)| format!("- {name}: {description}\n")).collect();
    let shown = &task[..task.floor_char_boundary(CLASSIFIED_BYTES)];
    let (mut transcript, mut content) =
        (Transcript::default(), format!("Role: {CLASSIFIER}\n{classifier}\n\n{menu}\n{shown}"));
    for _ in 0..CLASSIFIER_TRIES {
        transcript.push_json(&json(&Message::User { content })?);
        let Ok(reply) = model.ask("", &transcript, Purpose::Aside, log).await else { break };
        match schema.read(&reply.content) {
            Ok(answer) => {
                let choice = match choices.iter().find(|(name, _)| answer["agent"] == **name) {
                    Some((chosen, _)) => {
                        Choice { agent: chosen.clone(), reason: "the model chose it".into() }
                    }
                    None => fallback("the model chose no agent that is at hand"),
                };
                log.store().write(|tables| tables.set_route(&Sha256::digest(task), &choice.agent))?;
                return Ok(choice);
            }
            Err(correction) => content = correction,
        }
        let said = Message::Assistant {
            content: reply.content,
            reasoning_content: reply.reasoning,
            tool_calls: Vec::new(),
        };
        transcript.push_json(&json(&said)?);
    }
    Ok(fallback("classifying it failed"))
}

/// Fills in the model, effort and step limit that the user has left open, and says what was chosen and why.
pub fn cast(settings: &mut Settings, agent: &AgentType, reason: &str, task: &str) -> Routed {
    let pro = settings.routing.pro_model.clone();
    let (model, model_reason) = match agent.model.as_deref() {
        _ if settings.given.model => (settings.model.clone(), String::new()),
        Some(name) => {
            let model = match name.to_lowercase().as_str() {
                "pro" => pro.clone(),
                "flash" => settings.model.clone(),
                _ => name.into(),
            };
            (model, format!("`{}` uses it", agent.name))
        }
        None => match rules::needs_pro(task, &settings.routing) {
            Some(why) => (pro.clone(), why),
            None => (settings.model.clone(), String::new()),
        },
    };
    if !settings.given.reasoning_effort {
        settings.reasoning_effort = if model == pro { agent.effort_on_pro } else { agent.effort };
    }
    if !settings.given.max_turns {
        settings.max_turns = agent.steps;
    }
    settings.model = model.clone();
    let effort = settings.reasoning_effort.to_string();
    Routed { agent_type: agent.name.clone(), model, effort, reason: reason.into(), model_reason }
}
