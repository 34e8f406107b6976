//! Checking a submission, before anything is stored or spent.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use yu_proto::v1::{Asking, Caller, RunOptions};
use yu_proto::{MAX_TASK_BYTES, Problem};

use super::{Services, trust};
use crate::config::{self, Environment, Settings};
use crate::deepseek::Endpoint;
use crate::exec::Lent;
use crate::store::Worktree;
use crate::verify::Recipe;
use crate::workspace::Workspace;

const DEFAULT_UMASK: u32 = 0o022;

/// Everything that a run takes from its client and the user's files.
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
    pub asking: Asking,
    pub attended: bool,
    pub warnings: Vec<String>,
}

impl Admission {
    pub fn new(services: &Services, caller: Caller, options: &RunOptions) -> Result<Self, Problem> {
        let paths = &services.paths;
        let directory = Path::new(&caller.directory);
        if !directory.is_absolute() {
            return Err(Problem::invalid(format!(
                "the caller's directory `{}` is not absolute",
                caller.directory
            )));
        }
        let variables = caller.environment.into_iter();
        let usable = variables
            .filter(|(name, value)| !name.is_empty() && !name.contains(['=', '\0']) && !value.contains(&0));
        let environment: Environment =
            usable.map(|(name, value)| (name, OsString::from_vec(value))).collect();

        let workspace = Workspace::discover(directory, environment.home())?.hiding(services.own_folders());
        let project = trust::project(&services.store, &workspace)?;
        let settings = Settings::load(paths, &project, &environment, options)?;
        let key = config::api_key(paths, &environment)?;
        Ok(Self {
            endpoint: key.map(|key| Endpoint::new(&settings.base_url, key, &environment)).transpose()?,
            recipe: Recipe::choose(&workspace, &settings, &environment),
            environment: environment.without_secrets(&settings.keep_env),
            umask: caller.umask.unwrap_or(DEFAULT_UMASK) & 0o777,
            settings: Arc::new(settings),
            asking: options.asking(),
            attended: caller.attended,
            warnings: project.warnings(),
            project: workspace.clone(),
            workspace,
            worktree: None,
        })
    }

    /// Has `run` work in a copy of the project.
    pub async fn move_to_worktree(&mut self, services: &Services, run: &str) -> Result<(), Problem> {
        let (worktree, copy) = services.make_worktree(run, &self.project).await?;
        if let Some(recipe) = &mut self.recipe
            && let Ok(inside) = recipe.directory.strip_prefix(self.project.root())
        {
            recipe.directory = copy.root().components().chain(inside.components()).collect();
        }
        (self.workspace, self.worktree) = (copy, Some(worktree));
        Ok(())
    }

    /// The project's ignored files that commands in a worktree may use.
    pub fn lent(&self) -> Lent {
        let lent = |worktree: &Worktree| Lent { from: worktree.origin.clone(), paths: worktree.lent.clone() };
        self.worktree.as_ref().map(lent).unwrap_or_default()
    }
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
