//! The servers that one caller has: the user's, the project's and the caller's own.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use yu_proto::v1::{ListMcpServersResponse, McpServer, McpServerState};
use yu_proto::{Paths, Problem};

use super::launch::{Launch, Spelling};
use super::variables::Variables;
use super::{Pool, Server};
use crate::config::{Environment, MCP_FILE, Mcp, McpFile, Project};

#[derive(Default)]
pub struct Roster {
    entries: BTreeMap<String, Entry>,
    /// One for each file that could not be read.
    faults: Vec<Problem>,
    /// With its secrets, which never leave memory.
    environment: Environment,
    settings: Mcp,
}

struct Entry {
    source: String,
    written: Value,
    spelling: Spelling,
    trusted: bool,
}

impl Entry {
    fn is_disabled(&self) -> bool {
        self.written["disabled"] == true || self.written["enabled"] == false
    }
}

impl Roster {
    /// Starts nothing. `callers` is the JSON that an editor gave. Of two servers with one name the later counts.
    pub fn load(
        paths: &Paths,
        project: &Project,
        callers: &str,
        environment: &Environment,
        settings: &Mcp,
    ) -> Self {
        let mut roster = Self::default();
        if let Some(file) = McpFile::read(&paths.config.join(MCP_FILE)) {
            roster.add(&file, Spelling::WithVariables, true);
        }
        for file in &project.mcp {
            roster.add(file, Spelling::WithVariables, project.trusted);
        }
        if let Some(file) = McpFile::parse("client".into(), callers) {
            roster.add(&file, Spelling::Literal, true);
        }
        if !roster.entries.is_empty() {
            (roster.environment, roster.settings) = (environment.clone(), settings.clone());
        }
        roster
    }

    fn add(&mut self, file: &McpFile, spelling: Spelling, trusted: bool) {
        self.faults.extend(file.servers.as_ref().err().cloned());
        for (name, written) in file.servers.iter().flatten() {
            let entry = Entry { source: file.source.clone(), written: written.clone(), spelling, trusted };
            // An untrusted project cannot even take one of the user's servers away.
            if entry.trusted || self.entries.get(name).is_none_or(|earlier| !earlier.trusted) {
                self.entries.insert(name.clone(), entry);
            }
        }
    }

    /// Those that a model may ask for.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let offered = self.entries.iter().filter(|(_, entry)| entry.trusted && !entry.is_disabled());
        offered.map(|(name, _)| name.as_str())
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.faults.iter().map(|fault| format!("{fault}. Its MCP servers are left out."))
    }

    /// `environment` without the variables that hold a server's secret under a harmless name.
    pub fn without_secrets(&self, environment: Environment, root: &Path) -> Environment {
        let launches = self.names().filter_map(|name| self.launch(name, root).ok());
        launches.fold(environment, |environment, launch| {
            environment.iter().filter(|(_, value)| !launch.secrets.are_in(&value.to_string_lossy())).collect()
        })
    }

    /// Tells of the first fault in a file, or in a server that would be offered.
    pub fn check(&self, root: &Path) -> Result<(), Problem> {
        self.faults.first().cloned().map_or(Ok(()), Err)?;
        self.names().try_for_each(|name| self.launch(name, root).map(drop).map_err(|(_, problem)| problem))
    }

    /// The shared server for a run that works in `root`. It starts at its first request.
    pub fn server(&self, name: &str, root: &Path, pool: &Pool) -> Result<Arc<Server>, Problem> {
        self.launch(name, root).map(|launch| pool.get(launch)).map_err(|(_, problem)| problem)
    }

    pub fn list(&self, root: &Path, pool: &Pool) -> ListMcpServersResponse {
        let describe = |(name, entry): (&String, &Entry)| {
            let described = match self.launch(name, root) {
                Ok(launch) => pool.get(launch).describe(),
                Err((state @ McpServerState::Invalid, problem)) => {
                    McpServer { state: state.into(), last_error: problem.cause, ..McpServer::default() }
                }
                Err((state, _)) => McpServer { state: state.into(), ..McpServer::default() },
            };
            McpServer { name: name.clone(), source: entry.source.clone(), ..described }
        };
        ListMcpServersResponse {
            servers: self.entries.iter().map(describe).collect(),
            faults: self.faults.iter().map(ToString::to_string).collect(),
        }
    }

    fn launch(&self, name: &str, root: &Path) -> Result<Launch, (McpServerState, Problem)> {
        let Some(entry) = self.entries.get(name) else {
            let missing = Problem::not_found(format!("there is no MCP server `{name}`"));
            return Err((McpServerState::Unspecified, missing.hint("`yuctl mcp list` lists them.")));
        };
        let unusable = |state, why: &str, hint: String| {
            (
                state,
                Problem::precondition(format!("the MCP server `{name}` cannot be used: {why}")).hint(hint),
            )
        };
        let correct = || format!("It is defined in {}.", entry.source);
        if !entry.trusted {
            return Err(unusable(
                McpServerState::Untrusted,
                "it is the project's",
                "Run `yuctl trust`.".into(),
            ));
        }
        if entry.is_disabled() {
            return Err(unusable(McpServerState::Disabled, "it is disabled", correct()));
        }
        let variables = Variables { environment: &self.environment, root };
        Launch::new(name, &entry.written, entry.spelling, &variables, &self.settings)
            .map_err(|why| unusable(McpServerState::Invalid, &why, correct()))
    }
}
