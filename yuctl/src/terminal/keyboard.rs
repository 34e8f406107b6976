//! Reading answers from the terminal, without a thread and without changing its modes.

use std::io::{self, IsTerminal};

use rustix::stdio::stdin;
use rustix::termios::{self, QueueSelector};

use super::{Keys, is_in_background};

pub struct Keyboard(Keys);

impl Keyboard {
    /// Whether someone can see a question and type an answer.
    pub fn is_present() -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Discards what was typed before, which was no answer to the coming question.
    /// `None` without a terminal, or in a background job, which reading would stop.
    pub fn listen() -> Option<Self> {
        if !Self::is_present() || is_in_background(stdin()) {
            return None;
        }
        termios::tcflush(stdin(), QueueSelector::IFlush).ok()?;
        Keys::open().ok().map(Self)
    }

    /// The next line; `None` at the end of input. Safe to cancel.
    pub async fn line(&self) -> Option<String> {
        Some(String::from_utf8_lossy(self.0.read(&mut [0; 256]).await.ok()?).into())
    }
}
