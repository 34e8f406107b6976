//! `yud doctor` and `yud config`: reports that need no daemon, and change nothing.
//!
//! `yuctl` has them made in a process of their own, whose directory and environment are the caller's.

mod api;
mod machine;
mod storage;

use std::path::PathBuf;
use std::time::Duration;

use yu_proto::v1::{Caller, Configuration, Diagnosis, HealthCheck, RunOptions};
use yu_proto::{Paths, Problem};

use crate::agent::AgentTypes;
use crate::config::{self, Environment, Mcp, PROJECT_SETTINGS, Project, Settings};
use crate::mcp::Roster;
use crate::profile::{Places, Profile};
use crate::runs;
use crate::store::Store;
use crate::workspace::Workspace;

/// For each check. The slow ones run side by side.
const PATIENCE: Duration = Duration::from_secs(10);

/// What was found, or what is wrong and its remedy.
type Finding = Result<String, Problem>;

/// What a run submitted from here would start from.
pub struct Situation {
    paths: Paths,
    environment: Environment,
    workspace: Result<Workspace, Problem>,
}

impl Situation {
    pub fn here() -> Result<Self, Problem> {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let environment: Environment = variables.collect();
        let workspace = std::env::current_dir()
            .map_err(|error| Problem::invalid(format!("cannot use the current folder: {error}")))
            .and_then(|directory| Workspace::discover(&directory, environment.home()));
        Ok(Self { paths: Paths::from_env()?, environment, workspace })
    }

    pub fn of(paths: Paths, caller: &Caller) -> Self {
        Self { paths, environment: runs::environment(caller), workspace: runs::workspace(caller) }
    }

    pub fn configuration(&self) -> Result<Configuration, Problem> {
        config::effective(&self.paths, &self.project()?, &self.project_file(), &self.environment)
    }

    pub async fn diagnose(&self) -> Diagnosis {
        let Self { paths, environment, .. } = self;
        let (project, project_finding) = match self.project() {
            Ok(project) => {
                let found = self.describe(&project);
                (project, Ok(found))
            }
            Err(problem) => (Project::default(), Err(problem)),
        };
        let loaded = Settings::load(paths, &project, environment, &RunOptions::default());
        let config = loaded.as_ref().map(|_| describe_file(paths.settings())).map_err(Clone::clone);
        // Defaults cannot stand in for broken settings: they might send the key to the wrong server.
        let settings = loaded.as_ref().map_err(|_| unchecked("config"));

        let ((api, balance), database, sandbox) = tokio::join!(
            api::examine(paths, settings.clone(), environment),
            in_time(storage::database(paths.database()), "Check the disk, and try again."),
            async { machine::sandbox(paths, settings.clone()?, environment).await },
        );
        let findings = [
            ("config", config),
            ("project", project_finding),
            ("other files", self.other_files()),
            ("mcp", self.mcp_servers(&project)),
            ("key", api::key(paths, environment)),
            ("api", api),
            ("balance", balance),
            ("database", database),
            ("disk", storage::disk(paths)),
            ("sandbox", sandbox),
            ("git", machine::git(environment)),
            ("language servers", settings.map(|settings| machine::language_servers(settings, environment))),
        ];
        findings.into_iter().map(|(name, finding)| HealthCheck::new(name, finding)).collect()
    }

    fn project(&self) -> Result<Project, Problem> {
        let Ok(workspace) = &self.workspace else { return Ok(Project::default()) };
        let mut project = Project::read(workspace.root())?;
        if !project.programs().is_empty() && self.paths.database().exists() {
            let root = workspace.root().to_string_lossy();
            let store = Store::open_read_only(&self.paths.database())?;
            project.trusted = store.read(|tables| tables.is_trusted(&root, &project.digest))?;
        }
        Ok(project)
    }

    /// The agent types, the personality and the skills, read as a run would.
    fn other_files(&self) -> Finding {
        let (config, project) = (&self.paths.config, self.workspace.as_ref().ok());
        let types = AgentTypes::load(config, project.map_or(config, Workspace::root));
        let types = types.iter().collect::<Result<Vec<_>, _>>()?.len();
        let skills = Profile::load(Places { config, home: self.environment.home(), project })?.skills;
        let counts = format!("{types} agent types; skills: {}", skills.iter().count());
        Ok([&[counts][..], &skills.warnings].concat().join("\n"))
    }

    /// Reads the definitions as a run would, and starts none.
    fn mcp_servers(&self, project: &Project) -> Finding {
        let roster = Roster::load(&self.paths, project, "", &self.environment, &Mcp::default());
        roster.check(self.workspace.as_ref().map_or(&self.paths.config, Workspace::root))?;
        let names: Vec<_> = roster.names().collect();
        Ok(if names.is_empty() { "no servers".into() } else { names.join(", ") })
    }

    fn project_file(&self) -> PathBuf {
        self.workspace.as_ref().map(|workspace| workspace.root().join(PROJECT_SETTINGS)).unwrap_or_default()
    }

    fn describe(&self, project: &Project) -> String {
        match &self.workspace {
            Ok(_) => [vec![describe_file(self.project_file())], project.warnings()].concat().join("\n"),
            Err(problem) => format!("none here: {problem}"),
        }
    }
}

fn describe_file(path: PathBuf) -> String {
    format!("{} {}", path.display(), if path.exists() { "is valid" } else { "is absent, which is fine" })
}

/// A check that could not be made has not passed.
fn unchecked(needed: &str) -> Problem {
    Problem::invalid(format!("not checked, because `{needed}` failed"))
        .hint(format!("Mend `{needed}` first."))
}

async fn in_time<T>(check: impl Future<Output = Result<T, Problem>>, remedy: &str) -> Result<T, Problem> {
    let late = |_| Problem::unavailable(format!("no answer within {} s", PATIENCE.as_secs())).hint(remedy);
    tokio::time::timeout(PATIENCE, check).await.map_err(late)?
}
