//! Which command checks a run's work, and where.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::detect::implied_check;
use crate::config::{Environment, Settings};
use crate::exec::{Command, Stdin};
use crate::shell::Finished;
use crate::workspace::Workspace;

const DEFAULT_LIMIT: Duration = Duration::from_secs(1800);

/// The check, fixed when the run starts.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Recipe {
    pub script: String,
    pub directory: PathBuf,
    /// The folder whose files it vouches for, relative to the workspace.
    pub covers: PathBuf,
    /// The same check as it is typed in the client's directory.
    pub typed: String,
    pub limit: Duration,
}

impl Recipe {
    pub fn choose(workspace: &Workspace, settings: &Settings, environment: &Environment) -> Option<Self> {
        let limit = settings.command_limit().unwrap_or(DEFAULT_LIMIT);
        if let Some(script) = settings.check.as_deref().map(str::trim) {
            let directory = workspace.directory().into();
            return Some(Self {
                script: script.into(),
                directory,
                covers: PathBuf::new(),
                typed: script.into(),
                limit,
            });
        }
        // The outermost project on the way to the client's directory covers the most.
        let below_root = workspace.directory().strip_prefix(workspace.root()).ok()?;
        let folders: Vec<&Path> = below_root.ancestors().collect();
        folders.into_iter().enumerate().rev().find_map(|(levels_up, folder)| {
            let directory: PathBuf = workspace.root().components().chain(folder.components()).collect();
            let script = implied_check(&directory, environment)?;
            let typed = match levels_up {
                0 => script.clone(),
                _ => format!("cd {} && {script}", vec![".."; levels_up].join("/")),
            };
            Some(Self { script, directory, covers: folder.into(), typed, limit })
        })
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
