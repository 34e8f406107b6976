//! The daemon's side of a sandbox.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;

use tokio::net::unix::pipe;
use tokio::process::Child;
use tokio::sync::Mutex;

use super::blocked::{Blocked, blocked_by};
use super::helper::{NAME, SUPERVISE_FLAG};
use super::homes::clear_discarded;
use super::wire::{Channel, Ready, Report};
use super::{Command, Handle, Mode, Process, Spec, Stdin, Strength, remove_folder};

#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    #[error(
        "this machine offers neither namespaces nor Landlock, so commands cannot be confined; \
         enable one of them, or run without a sandbox with `--sandbox off`"
    )]
    Unenforceable,
    #[error("cannot set up the sandbox: {0}")]
    Setup(String),
    #[error("cannot start the command: {0}")]
    Start(String),
    #[error("cannot start a process: {0}")]
    Io(#[from] io::Error),
}

/// A place where commands run. Dropping it ends them all.
#[derive(Debug)]
pub struct Sandbox {
    spec: Spec,
    helper: Mutex<Option<Helper>>,
    /// That of the latest helper.
    strength: parking_lot::Mutex<Option<Strength>>,
}

impl Sandbox {
    /// Starts nothing: the helper starts when first needed, and again if it has died.
    pub fn new(spec: Spec) -> Self {
        Self { spec, helper: Mutex::new(None), strength: parking_lot::Mutex::default() }
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub async fn strength(&self) -> Result<Strength, ExecError> {
        Ok(self.started(&mut *self.helper.lock().await).await?.strength)
    }

    pub async fn spawn(&self, command: Command) -> Result<Process, ExecError> {
        let mut slot = self.helper.lock().await;
        for _ in 0..2 {
            let helper = self.started(&mut slot).await?;
            if helper.strength == Strength::None && self.spec.mode != Mode::Off {
                return Err(ExecError::Unenforceable);
            }
            match helper.spawn(&command).await? {
                Some(process) => return Ok(process),
                None => stop(&mut slot).await,
            }
        }
        Err(ExecError::Setup(format!("{NAME} ended twice before it took the command")))
    }

    /// What in this sandbox probably made a command fail, judged by its output.
    pub fn blocked_by(&self, output: &str) -> Option<Blocked> {
        let strength = (*self.strength.lock())?;
        blocked_by(output, strength, &self.spec)
    }

    /// Returns once every process is gone. A later command gets a fresh sandbox.
    pub async fn close(&self) {
        stop(&mut *self.helper.lock().await).await;
    }

    /// Closes it, and has its scratch folder removed. What cannot be goes when the next daemon starts.
    pub async fn discard(self) {
        self.close().await;
        tokio::task::spawn_blocking(move || remove_folder(&self.spec.scratch));
    }

    async fn started<'a>(&self, slot: &'a mut Option<Helper>) -> Result<&'a Helper, ExecError> {
        match slot {
            Some(helper) => Ok(helper),
            None => {
                let helper = Helper::start(&self.spec).await?;
                *self.strength.lock() = Some(helper.strength);
                // Now, while the run works, and not at its end, while the user waits.
                let scratch = self.spec.scratch.clone();
                tokio::task::spawn_blocking(move || clear_discarded(&scratch));
                Ok(slot.insert(helper))
            }
        }
    }
}

async fn stop(slot: &mut Option<Helper>) {
    if let Some(mut helper) = slot.take() {
        helper.channel.hang_up().await;
        // Only the end matters, not how it came.
        let _ = helper.child.wait().await;
    }
}

#[derive(Debug)]
struct Helper {
    child: Child,
    channel: Channel,
    strength: Strength,
}

impl Helper {
    async fn start(spec: &Spec) -> Result<Self, ExecError> {
        let (channel, theirs) = Channel::pair()?;
        channel.request(spec, &[]).await?;
        let mut child = tokio::process::Command::new(&spec.program)
            .arg0(NAME)
            .arg(SUPERVISE_FLAG)
            .env_clear()
            .stdin(theirs)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| ExecError::Setup(format!("cannot run {}: {error}", spec.program.display())))?;
        match channel.reply::<Ready>().await {
            Some(ready) => Ok(Self { child, channel, strength: ready.map_err(ExecError::Setup)? }),
            None => Err(ExecError::Setup(format!("{NAME} ended at once ({})", child.wait().await?))),
        }
    }

    /// `None` means that the helper is dead and the command did not run.
    async fn spawn(&self, command: &Command) -> Result<Option<Process>, ExecError> {
        let (channel, theirs) = Channel::pair()?;
        let (output, stdout) = io::pipe()?;
        let null = OwnedFd::from(File::options().read(true).write(true).open("/dev/null")?);
        let (input, stdin, stderr) = match command.stdin {
            Stdin::Null => (None, null, stdout.try_clone()?.into()),
            Stdin::Piped | Stdin::PipedWithErrors => {
                let (stdin, input) = io::pipe()?;
                (Some(pipe::Sender::from_owned_fd(input.into())?), stdin.into(), null)
            }
        };
        let (errors, stderr) = match command.stdin {
            Stdin::Null | Stdin::Piped => (None, stderr),
            Stdin::PipedWithErrors => {
                let (errors, stderr) = io::pipe()?;
                (Some(pipe::Receiver::from_owned_fd(errors.into())?), stderr.into())
            }
        };
        let output = pipe::Receiver::from_owned_fd(output.into())?;

        let attached = [theirs, stdin, stdout.into(), stderr];
        match self.channel.request(command, &attached.each_ref().map(AsFd::as_fd)).await {
            Ok(()) => drop(attached),
            Err(error) => match error.kind() {
                io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => return Ok(None),
                _ => return Err(error.into()),
            },
        }
        if channel.reply::<Report>().await.is_none() {
            return Ok(None);
        }
        if let Some(Report::Started(Err(reason))) = channel.reply().await {
            return Err(ExecError::Start(reason));
        }
        Ok(Some(Process { output, input, errors, handle: Handle::new(channel) }))
    }
}
