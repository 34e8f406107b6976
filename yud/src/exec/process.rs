//! A running command, as the daemon sees it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe;
use tokio::sync::OnceCell;

use super::wire::{Channel, Report};

/// Dropping this does not end the command; [`Handle::kill`] or the end of its sandbox does.
#[derive(Debug)]
pub struct Process {
    /// Stays open while anything that the command left running holds it.
    pub output: pipe::Receiver,
    pub input: Option<pipe::Sender>,
    pub errors: Option<pipe::Receiver>,
    pub handle: Handle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub(super) const KILLED: Self = Self::Signal(libc::SIGKILL);
}

#[derive(Clone, Debug)]
pub struct Handle(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    channel: Channel,
    exit: OnceCell<(Exit, bool)>,
}

impl Handle {
    pub(super) fn new(channel: Channel) -> Self {
        Self(Arc::new(Shared { channel, exit: OnceCell::new() }))
    }

    /// Resolves when the shell exits, whatever it left running. Safe to cancel and to repeat.
    pub async fn wait(&self) -> Exit {
        let exit = self.0.exit.get_or_init(|| async {
            match self.0.channel.reply().await {
                Some(Report::Exited { exit, left_processes }) => (exit, left_processes),
                // The sandbox ended, and the command with it.
                Some(Report::Accepted | Report::Started(_)) | None => (Exit::KILLED, false),
            }
        });
        exit.await.0
    }

    /// Whether the shell has exited, and something that it started was still running then.
    pub fn left_processes(&self) -> bool {
        self.0.exit.get().is_some_and(|(_, left)| *left)
    }

    /// Ends every process that this command started, however it detached, also after the shell's exit.
    pub fn kill(&self) {
        self.0.channel.nudge();
    }
}
