//! What callers ask for.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::{Container, Environment, SandboxMode as Mode};

/// All paths are absolute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(Default))]
pub struct Spec {
    /// A program that calls [`supervise`](super::supervise): `/proc/self/exe` in the daemon.
    pub program: PathBuf,
    pub mode: Mode,
    pub container: Container,
    pub workspace: PathBuf,
    /// A throw-away copy that commands see in the workspace's place. If `scratch` is a run's, or a folder
    /// directly in that, they find what the run has added to its caches.
    pub stand_in: Option<PathBuf>,
    pub lent: Lent,
    /// The repository's git folder and common folder, if there is a repository.
    pub git_dirs: Vec<PathBuf>,
    /// The client's variables, already without secrets.
    #[serde(with = "pairs")]
    pub environment: Environment,
    pub umask: Option<u32>,
    /// The run's private folder. Commands see only `tmp` in it.
    pub scratch: PathBuf,
    /// Where this project's private homes are made, and its caches kept between runs.
    pub homes: PathBuf,
    /// Folders that stay out of reach even inside the workspace or a readable folder.
    pub hidden: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// Writable in every mode.
    pub writable: Vec<PathBuf>,
}

impl Spec {
    /// For the user's own programs. The helper only sees to it that they end with the daemon.
    pub fn unconfined(workspace: PathBuf, environment: Environment, scratch: PathBuf) -> Self {
        Self {
            program: "/proc/self/exe".into(),
            mode: Mode::Off,
            container: Container::default(),
            workspace,
            stand_in: None,
            lent: Lent::default(),
            git_dirs: Vec::new(),
            environment,
            umask: None,
            homes: scratch.clone(),
            scratch,
            hidden: Vec::new(),
            readable: Vec::new(),
            writable: Vec::new(),
        }
    }
}

/// Ignored folders and files of the user's tree, such as `node_modules`, that a copy of it borrows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lent {
    pub from: PathBuf,
    /// Relative.
    pub paths: Vec<PathBuf>,
    /// Git objects that the copy's repository borrows. They can be read even if they lie in a hidden folder.
    pub objects: Option<PathBuf>,
    /// The folder of a shipment's backend. It can be written even if it lies in a hidden folder.
    pub quarters: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub script: String,
    pub directory: PathBuf,
    /// Whether the command gets the host's network.
    pub network: bool,
    pub stdin: Stdin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stdin {
    /// No input. Standard output and standard error share one pipe.
    Null,
    /// For a protocol on standard input and output. Standard error is discarded.
    Piped,
    /// The same, with standard error on a pipe of its own.
    PipedWithErrors,
}

mod pairs {
    use std::ffi::OsString;

    use serde::{Deserialize, Deserializer, Serializer};

    use crate::config::Environment;

    pub fn serialize<S: Serializer>(environment: &Environment, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(environment.iter())
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Environment, D::Error> {
        Ok(Vec::<(String, OsString)>::deserialize(deserializer)?.into_iter().collect())
    }
}
