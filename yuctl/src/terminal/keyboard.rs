//! Reading answers from the terminal, without a thread and without changing its modes.

use std::io::{self, IsTerminal};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::stdin;
use rustix::termios::{self, QueueSelector};
use tokio::net::unix::pipe;

pub struct Keyboard(pipe::Receiver);

impl Keyboard {
    /// Whether someone can see a question and type an answer.
    pub fn is_present() -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Discards what was typed before, which was no answer to the coming question.
    /// `None` without a terminal, or in a background job, which reading would stop.
    pub fn listen() -> Option<Self> {
        let in_background =
            termios::tcgetpgrp(stdin()).is_ok_and(|group| group != rustix::process::getpgrp());
        if !Self::is_present() || in_background {
            return None;
        }
        termios::tcflush(stdin(), QueueSelector::IFlush).ok()?;
        pipe::Receiver::from_owned_fd_unchecked(stdin().try_clone_to_owned().ok()?).ok().map(Self)
    }

    /// The next line; `None` at the end of input. Safe to cancel.
    pub async fn line(&self) -> Option<String> {
        let mut line = [0; 256];
        // The shell shares this descriptor, so it stays blocking, and is read only when a line is there.
        let mut read = || match poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default()))?
        {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            _ => Ok(rustix::io::read(&self.0, &mut line)?),
        };
        loop {
            self.0.readable().await.ok()?;
            match self.0.try_io(&mut read) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Ok(length @ 1..) => return Some(String::from_utf8_lossy(&line[..length]).into()),
                Ok(0) | Err(_) => return None,
            }
        }
    }
}
