//! Checking a submission, before anything is stored or spent.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use secrecy::{ExposeSecret, SecretString};
use yu_proto::v1::{Caller, Routed, RunOptions};
use yu_proto::{MAX_TASK_BYTES, Problem};

use super::{Runs, Services, trust};
use crate::agent::AgentTypes;
use crate::config::{self, Environment, Settings};
use crate::deepseek::Endpoint;
use crate::exec::Lent;
use crate::mcp::Roster;
use crate::profile::{Places, Profile};
use crate::store::Worktree;
use crate::verify::Recipe;
use crate::workspace::Workspace;

const KEY: &str = "DEEPSEEK_API_KEY";
const SERVER: &str = "DEEPSEEK_BASE_URL";
const DEFAULT_UMASK: u32 = 0o022;

/// Everything that a run takes from its client and the user's files.
#[derive(Clone)]
pub struct Admission {
    /// The user's files, whose settings, trust and approvals apply.
    pub project: Workspace,
    /// Where the run works: the same, or a worktree.
    pub workspace: Workspace,
    pub worktree: Option<Worktree>,
    pub settings: Arc<Settings>,
    /// Without its secrets.
    pub environment: Environment,
    pub umask: u32,
    /// `None` without a key.
    pub endpoint: Option<Endpoint>,
    pub recipe: Option<Recipe>,
    /// With the agent, model and effort filled in once they are chosen.
    pub options: RunOptions,
    pub types: AgentTypes,
    pub profile: Arc<Profile>,
    /// Whether the task needs a model that takes pictures.
    pub has_pictures: bool,
    pub mcp: Arc<Roster>,
    /// `None` until the agent type is chosen.
    pub routed: Option<Routed>,
    pub ssh_agent: Option<OsString>,
    /// Whether a question can get an answer.
    pub attended: bool,
    detached: bool,
    /// Whether the saved key is meant for this run's server, so that it may stand in after a restart.
    pub may_use_login: bool,
    pub warnings: Vec<String>,
}

impl Admission {
    pub fn new(services: &Services, caller: Caller, options: RunOptions) -> Result<Self, Problem> {
        let paths = &services.paths;
        let environment = environment(&caller);
        let workspace = workspace(&caller)?.hiding(services.own_folders());
        let project = trust::project(&services.store, &workspace)?;
        let settings = Settings::load(paths, &project, &environment, &options)?;
        let key = config::api_key(paths, &environment)?;
        let mcp = Roster::load(paths, &project, &caller.mcp_config, &environment, &settings.mcp);
        let profile = Profile::load(Places {
            config: &paths.config,
            home: environment.home(),
            project: Some(&workspace),
        })?;
        let is_local = |url: &str| {
            reqwest::Url::parse(url)
                .is_ok_and(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")))
        };
        let may_use_login = environment.get(KEY).is_none() || environment.text(SERVER).is_none_or(is_local);
        Ok(Self {
            endpoint: key.map(|key| Endpoint::new(&settings.base_url, key, &environment)).transpose()?,
            recipe: Recipe::choose(&workspace, &settings, &environment),
            environment: environment.without_secrets(&settings.keep_env),
            umask: caller.umask.unwrap_or(DEFAULT_UMASK) & 0o777,
            settings: Arc::new(settings),
            types: AgentTypes::load(&paths.config, workspace.root()),
            has_pictures: false,
            routed: None,
            ssh_agent: environment.get("SSH_AUTH_SOCK").map(Into::into),
            options,
            attended: caller.attended || caller.detached,
            detached: caller.detached,
            may_use_login,
            warnings: project
                .warnings()
                .into_iter()
                .chain(mcp.warnings())
                .chain(profile.skills.warnings.clone())
                .collect(),
            mcp: Arc::new(mcp),
            profile: Arc::new(profile),
            project: workspace.clone(),
            workspace,
            worktree: None,
        })
    }

    /// For a run that is resumed. The API is reached as `now` says, and commands run as they did `before`.
    pub fn again(
        services: &Services,
        before: Caller,
        now: Caller,
        options: RunOptions,
    ) -> Result<Self, Problem> {
        let (stored, present) = (environment(&before), environment(&now));
        if let (Some(server), None) = (stored.text(SERVER), present.get(SERVER)) {
            let hint = format!("Set {SERVER}, so that the conversation goes to no other server by mistake.");
            return Err(Problem::precondition(format!("the run was talking to {server}")).hint(hint));
        }
        let mut admission =
            Self::new(services, Caller { directory: before.directory, umask: before.umask, ..now }, options)?;
        let kept = present.iter().filter(|(name, _)| {
            *name == SERVER || admission.settings.keep_env.iter().any(|kept| kept == name)
        });
        let environment: Environment = stored.iter().chain(kept).collect();
        admission.environment = environment.without_secrets(&admission.settings.keep_env);
        Ok(admission)
    }

    pub fn model_and_effort(&self) -> (String, String) {
        (self.settings.model.clone(), self.settings.reasoning_effort.to_string())
    }

    /// The caller as it is stored: without secrets, also those that commands are given.
    pub fn stored_caller(&self) -> Caller {
        let environment =
            self.mcp.without_secrets(self.environment.without_secrets(&[]), self.project.root());
        Caller {
            directory: self.project.directory().to_string_lossy().into(),
            environment: environment
                .iter()
                .map(|(name, value)| (name.into(), value.as_encoded_bytes().into()))
                .collect(),
            umask: Some(self.umask),
            attended: false,
            detached: self.detached,
            mcp_config: String::new(),
        }
    }

    /// Keeps a forge's token from commands, whatever variable holds it and whatever `keep_env` says.
    pub fn withhold(&mut self, token: &SecretString) {
        let is_free = |value: &OsStr| !value.as_encoded_bytes().contains_str(token.expose_secret());
        self.environment = self.environment.iter().filter(|(_, value)| is_free(value)).collect();
    }

    pub fn keep_recipe(&mut self, recipe: Option<Recipe>) {
        self.recipe = recipe
            .map(|recipe| Recipe { limit: self.settings.command_limit().unwrap_or(recipe.limit), ..recipe });
    }

    /// Has `run` work in the worktree that it had, if it had one.
    pub async fn return_to_worktree(&mut self, services: &Services, run: &str) -> Result<(), Problem> {
        let Some(worktree) = services.store.read(|tables| tables.worktree_of(run))? else { return Ok(()) };
        if worktree.removed || !worktree.root.is_dir() {
            return Err(Problem::precondition(format!("the worktree of run {run} is gone"))
                .hint("Give the task again."));
        }
        services.catch_up(&worktree).await?;
        let inside = self.project.directory().strip_prefix(self.project.root()).unwrap_or(Path::new(""));
        let copy = self
            .project
            .moved(&worktree.root, worktree.root.components().chain(inside.components()).collect());
        self.enter(worktree, copy);
        Ok(())
    }

    /// Has `run` work in a copy of the project.
    pub async fn move_to_worktree(&mut self, services: &Services, run: &str) -> Result<(), Problem> {
        let (worktree, copy) = services.make_worktree(run, &self.project).await?;
        self.enter(worktree, copy);
        Ok(())
    }

    fn enter(&mut self, worktree: Worktree, copy: Workspace) {
        if let Some(recipe) = &mut self.recipe
            && let Ok(inside) = recipe.directory.strip_prefix(self.workspace.root())
        {
            recipe.directory = copy.root().components().chain(inside.components()).collect();
        }
        (self.workspace, self.worktree) = (copy, Some(worktree));
    }

    /// The project's ignored files that commands in a worktree may use.
    pub fn lent(&self) -> Lent {
        let lent = |worktree: &Worktree| Lent {
            from: worktree.origin.clone(),
            paths: worktree.lent.clone(),
            ..Lent::default()
        };
        self.worktree.as_ref().map(lent).unwrap_or_default()
    }
}

impl Runs {
    /// For work outside any run.
    pub(super) fn as_for_a_run(&self, caller: Option<Caller>) -> Result<Admission, Problem> {
        Admission::new(&self.services, caller.unwrap_or_default(), RunOptions::default())
    }
}

pub fn workspace(caller: &Caller) -> Result<Workspace, Problem> {
    Workspace::discover(Path::new(&caller.directory), environment(caller).home())
}

pub fn environment(caller: &Caller) -> Environment {
    let is_usable =
        |name: &str, value: &[u8]| !name.is_empty() && !name.contains(['=', '\0']) && !value.contains(&0);
    let usable = caller.environment.iter().filter(|(name, value)| is_usable(name, value));
    usable.map(|(name, value)| (name.clone(), OsString::from_vec(value.clone()))).collect()
}

pub fn check_task(task: &str) -> Result<(), Problem> {
    if task.len() > MAX_TASK_BYTES {
        return Err(Problem::invalid("the task is larger than 4 MiB")
            .hint("Put the material in a file, and name it."));
    }
    if task.trim().is_empty() {
        return Err(Problem::invalid("the task is empty").hint("Say what to do."));
    }
    Ok(())
}
