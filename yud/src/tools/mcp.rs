//! `mcp.<server>.<tool>`, and `mcp.<server>` for what else a server offers.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;
use yu_proto::Problem;
use yu_proto::v1::{DescribeMcpServerResponse, McpTool};

use super::text::counted;
use super::{Access, Arguments, Desk, Observation, Tool, ToolError, parse, text_of};
use crate::config::{SandboxMode, nearest};
use crate::mcp::{Answer, Failure, Pool, Roster, Server};
use crate::policy::{Action, Permission};
use crate::shorten::cut;
use crate::store::Origin;

/// General help may be meant for another capability, so it neither waits long for a server nor says much of it.
const GLANCE: Duration = Duration::from_secs(2);
const GLANCE_BYTES: usize = 4_000;
const CATALOGUE_BYTES: usize = 32_000;

/// One capability for each of the roster's servers.
pub fn mcp_servers(roster: &Arc<Roster>, pool: &Arc<Pool>) -> impl Iterator<Item = Arc<dyn Tool>> {
    roster.names().map(|name| {
        let door = Door { server: name.into(), roster: Arc::clone(roster), pool: Arc::clone(pool) };
        Arc::new(Overview { name: format!("mcp.{name}.*"), door }) as _
    })
}

#[derive(Clone)]
struct Door {
    server: String,
    roster: Arc<Roster>,
    pool: Arc<Pool>,
}

impl Door {
    fn open(&self, desk: &Desk) -> Result<Arc<Server>, ToolError> {
        self.roster.server(&self.server, desk.workspace.root(), &self.pool).map_err(refusal)
    }

    fn failed(&self, failure: Failure) -> ToolError {
        refusal(failure.of(&self.server))
    }

    async fn list(&self, desk: &Desk, search: &str) -> Result<Observation, ToolError> {
        let text = self.catalogue(desk, search, CATALOGUE_BYTES).await?;
        Ok(observation(Answer { text, ..Answer::default() }, desk))
    }

    /// What the agent may use of the server, in about `budget` bytes.
    async fn catalogue(&self, desk: &Desk, search: &str, budget: usize) -> Result<String, ToolError> {
        let mut offered = self.open(desk)?.catalogue().await.map_err(|failure| self.failed(failure))?;
        let search = search.to_lowercase();
        let fits =
            |name: &str, words: &str| [name, words].iter().any(|text| text.to_lowercase().contains(&search));
        offered.tools.retain(|tool| may_call(desk, tool) && fits(&tool.name, &tool.description));
        offered.resources.retain(|resource| fits(&resource.uri, &resource.description));
        offered.prompts.retain(|prompt| fits(&prompt.name, &prompt.description));
        if !search.is_empty() {
            offered.instructions.clear();
        }
        Ok(listing(&self.server, &offered, budget))
    }
}

fn refusal(problem: Problem) -> ToolError {
    ToolError::Refused(problem.cause)
}

fn may_call(desk: &Desk, tool: &McpTool) -> bool {
    tool.read_only || (desk.rights.may_write() && desk.settings.sandbox != SandboxMode::ReadOnly)
}

fn listing(server: &str, offered: &DescribeMcpServerResponse, budget: usize) -> String {
    let tools = offered.tools.iter().map(|tool| {
        let schema = tool.schema.as_deref().unwrap_or_default();
        (format!("mcp.{server}.{}", tool.name), format!(" {schema}: {}", tool.description))
    });
    let resources = offered
        .resources
        .iter()
        .map(|one| (format!("resource {}", one.uri), format!(": {}", one.description)));
    let prompts = offered.prompts.iter().map(|prompt| {
        (
            format!("prompt {}", prompt.name),
            format!(" {{{}}}: {}", prompt.arguments.join(", "), prompt.description),
        )
    });
    let entries: Vec<_> = tools.chain(resources).chain(prompts).collect();
    if entries.is_empty() {
        return format!("mcp.{server} offers your role nothing of the kind.");
    }
    let mut text = String::new();
    for (name, details) in &entries {
        let _ = writeln!(text, "{name}{details}");
    }
    text += &offered.instructions;
    if text.len() > budget && entries.len() > 1 {
        let names: Vec<_> = entries.into_iter().map(|(name, _)| name).collect();
        text = format!("Names only; mcp.{server} with `search` gives the details.\n{}", names.join("\n"));
    }
    cut(&text, budget, "\n[Cut here.]").trim_end().into()
}

/// The server itself, and the head of the family of its tools' names.
#[derive(Clone)]
struct Overview {
    name: String,
    door: Door,
}

#[derive(Deserialize)]
struct Wanted {
    search: Option<String>,
    #[serde(alias = "uri")]
    resource: Option<String>,
    prompt: Option<String>,
    arguments: Option<Arguments>,
}

#[async_trait]
impl Tool for Overview {
    fn name(&self) -> &str {
        &self.name
    }

    fn right(&self) -> &str {
        "read"
    }

    fn access(&self) -> Access {
        Access::Reads
    }

    fn help(&self) -> Option<&str> {
        Some(
            "are an MCP server's tools. Its name alone takes {search?} to list its tools with their schemas, \
             its resources and its prompts; {resource: uri} to read one; {prompt: name, arguments?} to get one.",
        )
    }

    async fn more_help(&self, desk: &Arc<Desk>, topic: &str) -> Option<String> {
        let server = &self.door.server;
        let listed = if topic.is_empty() {
            let glance = tokio::time::timeout(GLANCE, self.door.catalogue(desk, "", GLANCE_BYTES)).await;
            glance.unwrap_or_else(|_| {
                Ok(format!("mcp.{server} has not answered yet. Calling it waits for it."))
            })
        } else {
            let tool = if topic == server { "" } else { self.tool_in(topic)? };
            self.door.catalogue(desk, tool, CATALOGUE_BYTES).await
        };
        listed.or_else(|error| if let ToolError::Refused(why) = error { Ok(why) } else { Err(()) }).ok()
    }

    fn member(&self, name: &str) -> Option<Arc<dyn Tool>> {
        Some(match self.tool_in(name)? {
            "" => Arc::new(self.clone()),
            tool => Arc::new(Member { name: name.into(), tool: tool.into(), door: self.door.clone() }),
        })
    }

    fn subject(&self, arguments: &Arguments) -> String {
        text_of(arguments, &["resource", "uri", "prompt", "search"])
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let Wanted { search, resource, prompt, arguments } = parse(arguments)?;
        let failed = |failure| self.door.failed(failure);
        let answer = match (resource, prompt) {
            (Some(uri), _) => self.door.open(desk)?.read(&uri).await.map_err(failed)?,
            (None, Some(prompt)) => {
                self.door.open(desk)?.fill_in(&prompt, arguments.unwrap_or_default()).await.map_err(failed)?
            }
            (None, None) => return self.door.list(desk, &search.unwrap_or_default()).await,
        };
        Ok(observation(answer, desk))
    }
}

impl Overview {
    /// The tool that a name of this family means; empty for the server itself.
    fn tool_in<'a>(&self, name: &'a str) -> Option<&'a str> {
        match name.strip_prefix("mcp.")?.strip_prefix(&self.door.server)? {
            "" | "." | ".*" => Some(""),
            rest => rest.strip_prefix('.'),
        }
    }
}

struct Member {
    name: String,
    tool: String,
    door: Door,
}

#[async_trait]
impl Tool for Member {
    fn name(&self) -> &str {
        &self.name
    }

    /// Only the server knows whether it writes, and it may not have started.
    fn access(&self) -> Access {
        Access::Runs
    }

    fn subject(&self, arguments: &Arguments) -> String {
        Value::from(arguments.clone()).to_string()
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let (server, failed) = (self.door.open(desk)?, |failure| self.door.failed(failure));
        let tools = server.tools().await.map_err(failed)?;
        let Some(tool) = tools.iter().find(|tool| tool.name == self.tool) else {
            return self.unknown(desk, &tools).await;
        };
        if !may_call(desk, tool) {
            let why = format!("`{}` is not marked read-only, and you may not write.", self.name);
            return Err(ToolError::Refused(why));
        }
        let settings = &desk.settings;
        let limit = Duration::from_secs(settings.mcp.call_seconds.get().into());
        let call =
            server.call(&self.tool, arguments.clone(), settings.command_limit().unwrap_or(limit).min(limit));
        if tool.read_only {
            return Ok(observation(call.await.map_err(failed)?, desk));
        }
        if desk.approver.asks_always() || !settings.mcp.allows(&self.door.server, &self.tool) {
            let shown = format!("{} {}", self.name, self.subject(arguments));
            let wanted = vec![Permission::Call(self.name.clone())];
            desk.approver.require(Action::Call(&shown), wanted).await?.map_err(ToolError::refused)?;
        }
        let (answer, changes, _) = desk.changes.during(Origin::Call, call).await?;
        desk.note_command(&changes, "");
        Ok(observation(answer.map_err(failed)?, desk))
    }
}

impl Member {
    async fn unknown(&self, desk: &Desk, tools: &[McpTool]) -> Result<Observation, ToolError> {
        if self.tool == "help" {
            return self.door.list(desk, "").await;
        }
        let guess = nearest(&self.tool, tools.iter().map(|tool| tool.name.as_str()));
        let server = &self.door.server;
        let guess = guess.map(|tool| format!(" Did you mean `mcp.{server}.{tool}`?")).unwrap_or_default();
        Err(ToolError::Refused(format!(
            "There is no tool `{}`.{guess} `mcp.{server}` lists them.",
            self.name
        )))
    }
}

fn observation(Answer { mut text, mut pictures, failed }: Answer, desk: &Desk) -> Observation {
    let summary = if failed { "error".into() } else { counted(text.lines().count(), "line") };
    if !pictures.is_empty() {
        if desk.settings.takes_pictures() {
            text += "\n[The pictures are shown after the results.]";
        } else {
            pictures.clear();
            let _ = write!(text, "\n[No picture is shown: {} does not take images.]", desk.settings.model);
        }
    }
    let told = if failed { Observation::failure(text) } else { Observation::new(text, "") };
    Observation { summary, pictures, ..told }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_catalogue_over_its_budget_gives_names_only() {
        let tool = |name: &str| McpTool {
            name: name.into(),
            description: "word ".repeat(10),
            schema: Some("{}".into()),
            read_only: true,
        };
        let offered = DescribeMcpServerResponse { tools: vec![tool("a"), tool("b")], ..Default::default() };
        assert_eq!(
            listing("s", &offered, 80),
            "Names only; mcp.s with `search` gives the details.\nmcp.s.a\nmcp.s.b"
        );
    }
}
