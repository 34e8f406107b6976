//! How a language server is started, which also decides which runs can share it.

use std::path::{Path, PathBuf};

use super::Failure;
use crate::config::{LanguageServer, SandboxMode as Mode};
use crate::exec::{Command, Process, Sandbox, Spec, Stdin};

#[derive(Clone)]
pub struct Launch {
    pub settings: LanguageServer,
    spec: Spec,
}

impl Launch {
    /// For a run whose commands get the sandbox `run`. The server sees the same, and may write none of it.
    /// `None` when commands are kept to a container, since the server would run outside it.
    pub fn new(settings: LanguageServer, run: &Spec) -> Option<Self> {
        let mode = match run.mode {
            Mode::Workspace | Mode::ReadOnly => Mode::ReadOnly,
            Mode::Off => Mode::Off,
            Mode::Container => return None,
        };
        let spec = Spec {
            mode,
            environment: run.environment.without_terminal(),
            // A server lives long, and would keep runs from the slot with their warm caches.
            homes: run.homes.join("servers"),
            readable: [run.readable.as_slice(), &run.writable].concat(),
            writable: Vec::new(),
            ..run.clone()
        };
        Some(Self { settings, spec })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.spec, &other.spec);
        (&self.settings, &ours.workspace, ours.mode, &ours.readable, &ours.environment)
            == (&other.settings, &theirs.workspace, theirs.mode, &theirs.readable, &theirs.environment)
    }

    pub fn root(&self) -> &Path {
        &self.spec.workspace
    }

    pub fn is_installed(&self) -> bool {
        self.settings.command.first().is_some_and(|program| {
            // A path was configured on purpose, so its failure is worth a mention.
            program.contains('/') || self.spec.environment.find_program(program).is_some()
        })
    }

    pub fn sandbox(&self, scratch: PathBuf) -> Sandbox {
        Sandbox::new(Spec { scratch, ..self.spec.clone() })
    }

    pub async fn spawn(&self, sandbox: &Sandbox) -> Result<Process, Failure> {
        let words = shlex::try_join(self.settings.command.iter().map(String::as_str))
            .map_err(|error| Failure::Start(error.to_string()))?;
        // Build scripts and macros are compiled apart from the user's builds, and never hold their lock.
        let script = format!(r#"export CARGO_TARGET_DIR="$TMPDIR/target"; exec {words}"#);
        let command = Command { script, directory: self.root().into(), network: false, stdin: Stdin::Piped };
        sandbox.spawn(command).await.map_err(|error| Failure::Start(error.to_string()))
    }
}
