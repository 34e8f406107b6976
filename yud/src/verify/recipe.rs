//! Which command checks a run's work, and where.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::projects::{Finder, Projects};
use crate::config::{Environment, Settings};
use crate::exec::{Command, Stdin};
use crate::shell::Finished;
use crate::workspace::Workspace;

/// The check, fixed when the run starts.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Recipe {
    pub script: String,
    pub directory: PathBuf,
    /// What implied it; empty if the user gave it.
    #[serde(default)]
    pub projects: Projects,
    /// The same check as it is typed in the client's directory.
    pub typed: String,
    pub limit: Duration,
}

impl Recipe {
    pub fn choose(workspace: &Workspace, settings: &Settings, environment: &Environment) -> Option<Self> {
        let finder = Finder::new(workspace, settings, environment);
        let Some(script) = settings.check.as_deref().map(str::trim) else { return finder.recipe(None, &[]) };
        Some(Self {
            script: script.into(),
            directory: workspace.directory().into(),
            projects: Projects::new(),
            typed: script.into(),
            limit: finder.limit,
        })
    }

    pub fn is_given(&self) -> bool {
        self.projects.is_empty()
    }

    /// Whether it vouches for `file`, which is relative to the workspace.
    pub fn covers(&self, file: &Path) -> bool {
        self.is_given() || self.projects.keys().any(|folder| file.starts_with(folder))
    }

    /// Its commands, each with the folder that it runs in, below the workspace's `root`.
    pub fn parts(&self, root: &Path) -> Projects {
        if !self.is_given() {
            return self.projects.clone();
        }
        [(self.directory.strip_prefix(root).unwrap_or(Path::new("")).into(), self.script.clone())].into()
    }

    pub fn command(&self) -> Command {
        Command {
            script: self.script.clone(),
            directory: self.directory.clone(),
            network: false,
            stdin: Stdin::Null,
        }
    }

    /// Whether `finished` was this very check, whoever ran it.
    pub fn was(&self, finished: &Finished) -> bool {
        // Both streams are captured anyway, so this common ending changes nothing.
        let script = finished.script.trim().trim_end_matches(" 2>&1");
        let after_cd = script.strip_prefix(&format!("cd {} && ", self.directory.display()));
        script == self.typed
            || after_cd == Some(&self.script)
            || (finished.script == self.script && finished.directory == self.directory)
    }
}
