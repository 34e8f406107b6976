//! Starting the shell for one command.

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use rustix::fs::Mode;
use rustix::process::Pid;

use super::variables;
use crate::config::Environment;
use crate::exec::confine::Confinement;
use crate::exec::wire::memory_file;
use crate::exec::{Command, MAX_ARGUMENT_BYTES, Spec, sys};

/// Runs a script from descriptor 3, which is closed once the script has been read.
const READ_SCRIPT: &str = r#"eval "$(command -p cat <&3)" 3<&-"#;

pub struct Shell {
    /// `None` if there is only `sh`.
    bash: Option<PathBuf>,
    environment: Environment,
    umask: Option<Mode>,
}

impl Shell {
    pub fn new(spec: &Spec, confinement: &Confinement) -> Self {
        let folders = ["/bin", "/usr/bin"].map(PathBuf::from).into_iter().chain(spec.environment.path());
        Self {
            bash: folders.map(|folder| folder.join("bash")).find(|bash| bash.is_file()),
            environment: variables::for_commands(spec, &confinement.variables, &confinement.relocation),
            umask: spec.umask.map(Mode::from_bits_truncate),
        }
    }

    pub fn start(
        &self,
        command: &Command,
        streams: [OwnedFd; 3],
        confinement: &Confinement,
    ) -> anyhow::Result<Pid> {
        ensure!(
            !command.script.contains('\0'),
            "it holds a NUL byte, which no shell accepts; write it as an escape"
        );
        let mut shell = match confinement.as_container() {
            Some(container) => container.client(command)?,
            None => self.on_host(command, confinement)?,
        };
        let [stdin, stdout, stderr] = streams;
        let spawned = shell.stdin(stdin).stdout(stdout).stderr(stderr).spawn();
        Ok(Pid::from_child(
            &spawned.with_context(|| format!("cannot run {}", shell.get_program().display()))?,
        ))
    }

    fn on_host(&self, command: &Command, confinement: &Confinement) -> anyhow::Result<std::process::Command> {
        let (script, directory) = (&command.script, &confinement.relocation.path(&command.directory));
        std::env::set_current_dir(directory)
            .with_context(|| format!("cannot enter {}", directory.display()))?;

        let mut shell = std::process::Command::new(self.bash.as_deref().unwrap_or("/bin/sh".as_ref()));
        if self.bash.is_some() {
            // Even `bash -c` reads `~/.bashrc` when it believes that sshd started it.
            shell.arg("--norc");
        }
        let long =
            (script.len() >= MAX_ARGUMENT_BYTES).then(|| memory_file(script.as_bytes())).transpose()?;
        shell.args(["-c", "--", if long.is_some() { READ_SCRIPT } else { script }]);
        shell.envs(self.environment.iter()).env("PWD", directory);

        let mut restrictions = confinement.restrictions(command)?;
        let umask = self.umask;
        sys::before_exec(&mut shell, move || {
            rustix::process::setsid()?;
            if let Some(umask) = umask {
                rustix::process::umask(umask);
            }
            if let Some(restrictions) = restrictions.take() {
                restrictions.apply()?;
            }
            sys::unblock_signals();
            long.as_ref().map_or(Ok(()), |script| sys::inherit_as(script.as_fd(), 3))
        });
        Ok(shell)
    }
}
