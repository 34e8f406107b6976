//! The `podman` or `docker` program, which runs unconfined.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;

use crate::config::Environment;
use crate::exec::{Spec, sys};

pub struct Engine {
    program: PathBuf,
    environment: Environment,
}

impl Engine {
    /// `passed` are the variables that it must hand on to commands.
    pub fn find(spec: &Spec, passed: &Environment) -> anyhow::Result<Self> {
        // A command could leave a program of the engine's name wherever it can write.
        let open = spec.writable.iter().chain([&spec.workspace, &spec.lent.from]);
        let open: Vec<_> = open.filter_map(|folder| folder.canonicalize().ok()).collect();
        let is_open = |path: &Path| {
            let mut real = path.ancestors().filter_map(|folder| folder.canonicalize().ok());
            real.any(|real| open.iter().any(|open| real.starts_with(open)))
        };
        let path: Vec<_> = spec.environment.path().filter(|folder| !is_open(folder)).collect();

        let names = spec
            .container
            .engine
            .clone()
            .map_or_else(|| vec!["podman".into(), "docker".into()], |name| vec![name]);
        let mut candidates = names.iter().flat_map(|name| path.iter().map(move |folder| folder.join(name)));
        let program = candidates.find(|program| program.is_file()).with_context(|| {
            let names: Vec<_> = names.iter().map(|name| name.to_string_lossy()).collect();
            format!("cannot find {}; install it, or name another in `container.engine`", names.join(" or "))
        })?;

        let path = std::env::join_paths(path)?;
        // Rootless Podman would otherwise show the user's files as root's.
        let same_ids =
            (!rustix::process::geteuid().is_root()).then_some(("PODMAN_USERNS", "keep-id".as_ref()));
        let variables = spec.environment.iter().chain(passed.iter()).chain(same_ids);
        Ok(Self { program, environment: variables.chain([("PATH", path.as_os_str())]).collect() })
    }

    pub fn call(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(verb).current_dir("/").envs(self.environment.iter());
        sys::before_exec(&mut command, || {
            sys::unblock_signals();
            Ok(())
        });
        command
    }

    /// The output of a call whose failure leaves nothing else to try.
    pub fn ask(&self, verb: &str, arguments: &[&str]) -> String {
        let output = self.call(verb).args(arguments).stdin(Stdio::null()).stderr(Stdio::null()).output();
        output.map(|output| String::from_utf8_lossy(&output.stdout).into()).unwrap_or_default()
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.program.display().fmt(formatter)
    }
}
