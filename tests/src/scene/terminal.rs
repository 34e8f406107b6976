//! A pseudo-terminal, to see and type as a person does.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

/// A program that runs on a pseudo-terminal.
pub struct Terminal {
    program: Child,
    screen: File,
    seen: Vec<u8>,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let screen = openpt(flags).unwrap();
        unlockpt(&screen).unwrap();
        tcsetwinsize(&screen, Winsize { ws_row: 40, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let side = || ioctl_tiocgptpeer(&screen, flags).unwrap();
        command.env("TERM", "xterm-256color").stdin(side()).stdout(side()).stderr(side());
        Self { program: command.spawn().unwrap(), screen: screen.into(), seen: Vec::new() }
    }

    pub fn wait_for(&mut self, text: &str) {
        let mut byte = [0];
        while !self.seen.ends_with(text.as_bytes()) {
            self.screen.read_exact(&mut byte).unwrap();
            self.seen.extend(byte);
        }
    }

    pub fn type_in(&mut self, keys: &str) {
        self.screen.write_all(keys.as_bytes()).unwrap();
    }

    pub fn finish(mut self) -> String {
        // Reading ends with an error when the program's side closes.
        let _ = self.screen.read_to_end(&mut self.seen);
        self.program.wait().unwrap();
        String::from_utf8(self.seen).unwrap()
    }
}
