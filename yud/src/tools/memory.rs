//! `memory`: facts, recent runs, and the session's working state.

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;
use tokio::task::block_in_place;
use yu_proto::v1::{Fact, FactSource, NoticeKind, Todo, WorkingState};

use super::text::counted;
use super::{Access, Arguments, Desk, Observation, Tool, ToolError, lenient, text_of};
use crate::memory::{Draft, Memory, refuse_secrets, wording};
use crate::policy::{Action, Permission};
use crate::secrets;

const HELP: &str = "{action, …}: what outlasts this run. \
    \"search\" {query}: facts and recent runs; an empty query lists the newest. \"recent\": the last runs. \
    \"set\" {key, value, ttl_seconds?, global?}: keep a short fact that later runs need and the files do not tell; \
    never a secret. \"delete\" {key, global?}. \
    \"state\" {plan?, todos?: [{text, done}], questions?: [text]}: show or replace parts of your working state, \
    which survives when this conversation is shortened.";
const LISTED_RUNS: u32 = 10;
const MAX_STATE_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Args {
    #[serde(alias = "get", alias = "list", alias = "facts")]
    Search {
        #[serde(default, alias = "key")]
        query: String,
    },
    Recent,
    #[serde(alias = "remember")]
    Set {
        key: String,
        #[serde(deserialize_with = "lenient::text")]
        value: String,
        #[serde(default, deserialize_with = "lenient::count")]
        ttl_seconds: Option<u64>,
        #[serde(default, deserialize_with = "lenient::flag")]
        global: bool,
    },
    #[serde(alias = "forget")]
    Delete {
        key: String,
        #[serde(default, deserialize_with = "lenient::flag")]
        global: bool,
    },
    State(Update),
}

/// What is left out stays as it was.
#[derive(Default, PartialEq, Deserialize)]
struct Update {
    plan: Option<String>,
    todos: Option<Vec<Item>>,
    questions: Option<Vec<String>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(untagged, expecting = "a to-do is {text, done}")]
enum Item {
    Text(String),
    /// `content` and `status` are the names in DeepSeek's own harness.
    Marked {
        #[serde(alias = "content")]
        text: String,
        #[serde(default, deserialize_with = "lenient::flag")]
        done: bool,
        status: Option<String>,
    },
}

impl From<Item> for Todo {
    fn from(item: Item) -> Self {
        match item {
            Item::Text(text) => Self { text, done: false },
            Item::Marked { text, done, status } => {
                Self { text, done: done || matches!(status.as_deref(), Some("completed" | "done")) }
            }
        }
    }
}

pub struct MemoryTool(pub Memory);

#[async_trait]
impl Tool for MemoryTool {
    fn name(&self) -> &str {
        "memory"
    }

    fn right(&self) -> &str {
        "read"
    }

    fn access(&self) -> Access {
        Access::Reads
    }

    fn help(&self) -> Option<&str> {
        Some(HELP)
    }

    fn subject(&self, arguments: &Arguments) -> String {
        format!("{} {}", text_of(arguments, &["action"]), text_of(arguments, &["key", "query"])).trim().into()
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let scope = |global| if global { Memory::global(desk.log.store()) } else { self.0.clone() };
        let misused = |error| ToolError::Refused(format!("Bad arguments: {error}. Usage: memory {HELP}"));
        match Args::deserialize(with_action(arguments)).map_err(misused)? {
            Args::Search { query } => {
                let found = block_in_place(|| self.0.search(&query))?;
                Ok(listing(found.facts.iter().map(wording::fact).chain(found.runs.iter().map(wording::run))))
            }
            Args::Recent => {
                Ok(listing(block_in_place(|| self.0.recent(LISTED_RUNS))?.iter().map(wording::run)))
            }
            Args::Set { key, value, ttl_seconds, global } => {
                let (run, secrets) = (Some(desk.log.run()), &known_secrets(desk));
                set(desk, &scope(global), &Draft { key: &key, value: &value, ttl_seconds, run, secrets })
                    .await
            }
            Args::Delete { key, global } => delete(desk, &scope(global), &key).await,
            Args::State(update) => state(desk, update),
        }
    }
}

/// The other arguments tell which action was left out, unless it is a deletion.
fn with_action(arguments: &Arguments) -> Value {
    let has = |names: &[&str]| names.iter().any(|name| arguments.contains_key(*name));
    let action = match (has(&["value"]), has(&["plan", "todos", "questions"])) {
        (true, _) => "set",
        (false, true) => "state",
        (false, false) => "search",
    };
    let mut arguments = arguments.clone();
    arguments.entry("action").or_insert(action.into());
    arguments.into()
}

/// Those that the agent's commands are given.
fn known_secrets(desk: &Desk) -> Vec<SecretString> {
    secrets::own_values(&desk.shell.sandbox().spec().environment)
}

fn listing(entries: impl Iterator<Item = String>) -> Observation {
    let entries: Vec<_> = entries.collect();
    let text = if entries.is_empty() { "Nothing is remembered of that.".into() } else { entries.concat() };
    Observation::new(text, counted(entries.len(), "entry"))
}

async fn set(desk: &Desk, memory: &Memory, draft: &Draft<'_>) -> Result<Observation, ToolError> {
    let fact = block_in_place(|| memory.admit(draft))?;
    let subject = format!("{}: {}", named(&fact), fact.value);
    permit(desk, memory.fact(&fact.key)?.as_ref().unwrap_or(&fact), &format!("remember {subject}")).await?;
    // Shown first, so that no crash leaves a fact that nobody was told of.
    desk.log.notice(NoticeKind::Info, format!("Remembered {subject}"))?;
    memory.set(&fact)?;
    Ok(Observation::new(format!("Remembered {}.", named(&fact)), "stored"))
}

async fn delete(desk: &Desk, memory: &Memory, key: &str) -> Result<Observation, ToolError> {
    let fact = memory.fact(key)?.ok_or_else(|| ToolError::refused("There is no such fact in that scope."))?;
    let subject = format!("{}: {}", named(&fact), fact.value);
    permit(desk, &fact, &format!("forget {subject}")).await?;
    desk.log.notice(NoticeKind::Info, format!("Forgot {subject}"))?;
    memory.delete(&fact)?;
    Ok(Observation::new(format!("Forgot {}.", named(&fact)), "deleted"))
}

fn named(fact: &Fact) -> String {
    format!("`{}`{}", fact.key, if fact.global { " for all projects" } else { "" })
}

/// What one project's files tell the model must not reach other projects, or undo the user's own words, unasked.
async fn permit(desk: &Desk, affected: &Fact, request: &str) -> Result<(), ToolError> {
    if !affected.global && affected.source() == FactSource::Model {
        return Ok(());
    }
    desk.approver.require(Action::Call(request), vec![Permission::Memory]).await?.map_err(ToolError::refused)
}

fn state(desk: &Desk, update: Update) -> Result<Observation, ToolError> {
    let (store, session) = (desk.log.store(), &desk.approver.session);
    let old = store.read(|tables| tables.working_state(session))?;
    if update == Update::default() {
        let text = Some(wording::state(&old)).filter(|text| !text.is_empty());
        return Ok(Observation::new(text.unwrap_or_else(|| "The working state is empty.".into()), "shown"));
    }
    if desk.log.is_a_childs() {
        return Err(ToolError::refused("The working state is your parent's. Put this in your answer."));
    }
    let new = WorkingState {
        plan: update.plan.unwrap_or(old.plan),
        todos: update.todos.map_or(old.todos, |items| items.into_iter().map(Todo::from).collect()),
        questions: update.questions.unwrap_or(old.questions),
    };
    let text = wording::state(&new);
    if text.len() > MAX_STATE_BYTES {
        return Err(ToolError::refused("The working state may hold 16 KiB. Shorten it."));
    }
    block_in_place(|| refuse_secrets(&text, &known_secrets(desk)))?;
    store.write(|tables| tables.set_working_state(session, &new))?;
    desk.log.notice(
        NoticeKind::Info,
        if text.is_empty() { "Cleared the working state." } else { text.trim_end() },
    )?;
    let left = new.todos.iter().filter(|todo| !todo.done).count();
    Ok(Observation::new(format!("Kept, with {left} left to do."), "stored"))
}
