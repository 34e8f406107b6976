//! Commands in a container of Docker or Podman.
//!
//! One container without a network lasts as long as the sandbox. It cannot be given one later, so a command
//! that was granted the network gets a container of its own, with the same folders.

mod engine;
mod volumes;

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Seek};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{self, ChildStdin, Stdio};

use anyhow::{Context, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{getegid, geteuid, getpid};

use self::engine::Engine;
use self::volumes::Volume;
use super::{Folders, tree};
use crate::config::Environment;
use crate::exec::view::{Guards, View};
use crate::exec::wire::memory_file;
use crate::exec::{Command, MAX_ARGUMENT_BYTES, Spec, Stdin};

/// Not the real home's path, where the image may have toolchains.
const HOME: &str = "/home/sandbox";

/// Images send these caches to folders that would go with a command's own container.
const CACHES: &[(&str, &str)] = &[("CARGO_HOME", ".cargo"), ("GOMODCACHE", "go/pkg/mod")];

/// Process 1. It ends with its input, so also when the helper is killed, and takes all others with it.
const KEEP_OPEN: &str = "echo ready | cat || exit; until cat; do :; done";

/// Marks the processes of one command.
const MARK: &str = "YU_COMMAND";

/// Kills the processes that have the variable `$1`, and their groups.
const KILL_MARKED: &str = r#"
while found=$(grep -lsaF -e "$1" /proc/[0-9]*/environ); [ -n "$found" ]; do
    for file in $found; do id=${file#/proc/}; id=${id%/*}; kill -9 "-$id"; kill -9 "$id"; done
done"#;

pub struct Container {
    engine: Engine,
    image: String,
    /// Also the label of every container of this sandbox.
    name: String,
    options: Vec<OsString>,
    volumes: Vec<Volume>,
    tmp: PathBuf,
    umask: u32,
    /// The input of process 1.
    lifeline: Option<ChildStdin>,
}

impl Container {
    /// Starts nothing. Of the `variables`, those that name the host's files stay outside.
    pub fn plan(spec: &Spec, folders: &Folders, variables: &Environment) -> anyhow::Result<(Self, Guards)> {
        let image = spec.container.image.clone().context("no image is configured; set `container.image`")?;
        let mut view = View::of(spec, &folders.private())?;
        view.guards.note(Path::is_symlink);
        folders.furnish_home(&view.moved_home.files)?;
        let volumes = volumes::of(&view, folders)?;
        let fits = |(name, value): &(&str, &std::ffi::OsStr)| {
            let mut paths = std::env::split_paths(value).filter(|path| path.is_absolute());
            !["HOSTNAME", "PATH"].contains(name) && paths.all(|path| path.starts_with(&spec.workspace))
        };
        let variables: Environment = variables.iter().filter(fits).collect();

        let name = format!("yu-{:016x}", fastrand::u64(..));
        let mut options = vec![
            "--rm".into(),
            "--pull=never".into(),
            "--log-driver=none".into(),
            "--stop-timeout=0".into(),
            "--cap-drop=all".into(),
            "--security-opt=no-new-privileges".into(),
            // Otherwise SELinux would need the user's files labelled anew.
            "--security-opt=label=disable".into(),
            "--entrypoint=sh".into(),
            format!("--label={name}"),
            format!("--user={}:{}", geteuid().as_raw(), getegid().as_raw()),
            format!("--env=HOME={HOME}"),
            "--env=TMPDIR=/tmp".into(),
        ];
        if geteuid().is_root() {
            options.extend(["CHOWN", "DAC_OVERRIDE", "FOWNER"].map(|power| format!("--cap-add={power}")));
        }
        options.extend(CACHES.iter().map(|(name, path)| format!("--env={name}={HOME}/{path}")));
        // Values go by the engine's environment, since anyone can read its arguments.
        let by_name = variables.iter().filter(|(name, _)| !name.contains('*'));
        options.extend(by_name.map(|(name, _)| format!("--env={name}")));
        let options = options.into_iter().map(Into::into).chain(volumes.iter().map(Volume::option)).collect();
        let (engine, umask) = (Engine::find(spec, &variables)?, spec.umask.unwrap_or(0o022));
        Ok((
            Self { engine, image, name, options, volumes, tmp: folders.tmp.clone(), umask, lifeline: None },
            view.guards,
        ))
    }

    pub fn start(&mut self) -> anyhow::Result<()> {
        let mut complaints = memory_file(b"")?;
        let mut run = self.run(&self.name, "none");
        run.args(["--interactive", "--", &self.image, "-c", KEEP_OPEN]);
        let spawned =
            run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?).spawn();
        let mut client = spawned.with_context(|| format!("cannot run {}", self.engine))?;
        let mut said = String::new();
        BufReader::new(client.stdout.take().context("the engine has no output")?).read_line(&mut said)?;
        if said != "ready\n" {
            client.wait()?;
            complaints.rewind()?;
            complaints.take(2000).read_to_string(&mut said)?;
            bail!(
                "{} cannot start {}: {}; the image must be pulled or built beforehand, and have sh, cat and grep",
                self.engine,
                self.image,
                said.trim()
            );
        }
        self.lifeline = client.stdin.take();
        Ok(())
    }

    /// Whether the container has ended, or lost a mount because its file was replaced on the host.
    pub fn is_stale(&self) -> bool {
        let is_cut = |line: &ChildStdin| {
            let mut line = [PollFd::new(line, PollFlags::empty())];
            poll(&mut line, Some(&Timespec::default())) != Ok(0)
        };
        self.lifeline.as_ref().is_none_or(is_cut) || self.volumes.iter().any(Volume::is_replaced)
    }

    /// The engine's client for a command. This and [`Self::kill`] are for the command's keeper.
    pub fn client(&self, command: &Command) -> anyhow::Result<process::Command> {
        let mut script = command.script.clone();
        if script.len() >= MAX_ARGUMENT_BYTES {
            let file = self.command_name();
            tree::make_file(tree::open(&self.tmp)?.as_fd(), file.as_ref(), script.as_bytes())?;
            script = format!(". /tmp/{file}");
        }
        let mut client =
            if command.network { self.run(&self.command_name(), "host") } else { self.engine.call("exec") };
        client.arg("--workdir").arg(&command.directory).arg(format!("--env={}", self.mark()));
        let merge = match command.stdin {
            // The engine would carry two streams apart, and mix up their order.
            Stdin::Null => "2>&1",
            Stdin::Piped | Stdin::PipedWithErrors => {
                client.arg("--interactive");
                ""
            }
        };
        if command.network {
            client.args(["--", &self.image]);
        } else {
            client.args([&self.name, "sh"]);
        }
        let shell =
            format!(r#"umask {:o}; exec "$(command -v bash || echo sh)" -c -- "$0" {merge}"#, self.umask);
        client.args(["-c", &shell, &script]);
        Ok(client)
    }

    /// Ending a client leaves its command running.
    pub fn kill(&self, command: &Command) {
        if command.network {
            self.engine.ask("rm", &["--force", &self.command_name()]);
        } else {
            self.engine.ask("exec", &[&self.name, "sh", "-c", KILL_MARKED, "sh", &self.mark()]);
        }
    }

    /// Removes every container of this sandbox.
    pub fn remove(&self) {
        let found = self.engine.ask("ps", &["--all", "--quiet", &format!("--filter=label={}", self.name)]);
        if !found.trim().is_empty() {
            self.engine.ask("rm", &["--force"].into_iter().chain(found.lines()).collect::<Vec<_>>());
        }
    }

    fn run(&self, name: &str, network: &str) -> process::Command {
        let mut run = self.engine.call("run");
        run.args(&self.options).args(["--name", name, "--network", network]);
        run
    }

    /// No name is the start of another.
    fn command_name(&self) -> String {
        format!("{}-{:08x}", self.name, getpid().as_raw_pid())
    }

    fn mark(&self) -> String {
        format!("{MARK}={}", self.command_name())
    }
}
