//! Reads a line from the terminal without showing it.

use std::io::{self, Read, Write};

use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

/// The longest line that a Linux terminal delivers.
const MAX_LINE_BYTES: usize = 4096;

/// Standard input must be a terminal. Returns `None` if the user presses Ctrl-C.
pub fn read_secret(prompt: &str) -> io::Result<Option<Vec<u8>>> {
    let mut input = io::stdin();
    let normal = tcgetattr(&input)?;
    let interrupt = normal.special_codes[SpecialCodeIndex::VINTR];
    let mut hidden = normal.clone();
    // Ctrl-C ends the line instead of the process, which would leave the echo off.
    hidden.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
    hidden.local_modes.insert(LocalModes::ICANON);
    hidden.special_codes[SpecialCodeIndex::VEOL] = interrupt;
    tcsetattr(&input, OptionalActions::Now, &hidden)?;

    let mut line = vec![0; MAX_LINE_BYTES];
    let length = write!(io::stderr(), "{prompt}").and_then(|()| input.read(&mut line));
    // Flushing keeps the rest of a pasted secret from reaching the shell.
    tcsetattr(&input, OptionalActions::Flush, &normal)?;
    writeln!(io::stderr())?;
    line.truncate(length?);
    Ok((line.last() != Some(&interrupt)).then_some(line))
}
