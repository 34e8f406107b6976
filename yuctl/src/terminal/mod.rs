//! The standard streams: what each can show, and the only code that writes to them.

mod editor;
mod keyboard;
mod keys;
mod screen;
mod secret;
mod window;

use std::io::{self, ErrorKind, Write};
use std::os::fd::BorrowedFd;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::termios;
use serde::Serialize;
use yu_proto::Problem;

use crate::error::{Error, Result};
use crate::render::text::{self, Line, UNBOUNDED};
use crate::render::{self, Size, Surface, theme};

pub use editor::{Editor, Input, Situation};
pub use keyboard::Keyboard;
pub use keys::Keys;
pub use screen::Screen;
pub use secret::read_secret;
pub use window::Window;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

pub struct Console {
    format: Format,
    out: Stream,
    err: Stream,
}

impl Console {
    pub fn new(format: Format) -> Self {
        Self { format, out: Stream::detect(Target::Out), err: Stream::detect(Target::Err) }
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// The columns of standard output.
    pub fn width(&self) -> usize {
        self.out.size().columns
    }

    /// Prints a command's result: the value under `--json`, and otherwise the lines.
    pub fn show(&self, value: &impl Serialize, lines: impl FnOnce() -> Vec<Line>) -> Result<()> {
        self.show_all(std::slice::from_ref(value), lines)
    }

    /// Like `show`, with one JSON object for each value.
    pub fn show_all(&self, values: &[impl Serialize], lines: impl FnOnce() -> Vec<Line>) -> Result<()> {
        match self.format {
            Format::Json => values.iter().try_for_each(|value| self.json(value)),
            Format::Text => self.out.write(&self.out.paint(&lines())),
        }
    }

    pub fn json(&self, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(value)
            .map_err(|error| Problem::internal(format!("cannot write JSON: {error}")))?;
        self.out.write(&(text::harmless_json(&json) + "\n"))
    }

    /// Prints a document with its own tabs and line ends.
    pub fn text(&self, text: &str) -> Result<()> {
        self.out.write(&text::visible(text))
    }

    /// Whether standard output leads to a program or a file that expects no JSON.
    pub fn takes_bytes(&self) -> bool {
        self.format == Format::Text && self.out.surface == Surface::Pipe
    }

    /// Prints `bytes` as they are, so only where `takes_bytes` holds.
    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        self.out.write(bytes)
    }

    /// Tells a person something that is not the command's result. `--json` leaves it out.
    pub fn remark(&self, text: &str) {
        if self.format == Format::Text {
            self.tell(&[Line::styled(text, theme::DIM)]);
        }
    }

    pub fn problem(&self, problem: &Problem) {
        self.tell(&render::problem(problem, UNBOUNDED));
    }

    /// Writes to standard error, also under `--json`.
    pub fn tell(&self, lines: &[Line]) {
        self.err.write(&self.err.paint(lines)).ok();
    }
}

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Target {
    Out,
    Err,
}

impl Target {
    fn fd(self) -> BorrowedFd<'static> {
        match self {
            Self::Out => rustix::stdio::stdout(),
            Self::Err => rustix::stdio::stderr(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stream {
    target: Target,
    surface: Surface,
}

impl Stream {
    fn detect(target: Target) -> Self {
        let surface = if !termios::isatty(target.fd()) {
            Surface::Pipe
        } else if std::env::var_os("NO_COLOR").unwrap_or_default().is_empty() && !is_dumb() {
            Surface::Rich
        } else {
            Surface::Plain
        };
        Self { target, surface }
    }

    /// Asked each time, because windows are resized.
    fn size(self) -> Size {
        if self.surface == Surface::Pipe {
            return Size { columns: UNBOUNDED, rows: UNBOUNDED };
        }
        match termios::tcgetwinsize(self.target.fd()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                Size { columns: size.ws_col.into(), rows: size.ws_row.into() }
            }
            _ => Size { columns: 80, rows: 24 },
        }
    }

    fn paint(self, lines: &[Line]) -> String {
        if self.surface == Surface::Rich { text::styled(lines) } else { text::unstyled(lines) }
    }

    /// Losing standard error is no reason to stop, and there is nowhere left to report it.
    fn write(self, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
        if self.target == Target::Err {
            io::stderr().write_all(text.as_ref()).ok();
            return Ok(());
        }
        let mut out = io::stdout().lock();
        out.write_all(text.as_ref()).and_then(|()| out.flush()).map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => Error::OutputClosed,
            _ => Problem::internal(format!("cannot write to standard output: {error}")).into(),
        })
    }
}

/// Such a terminal cannot move its cursor.
fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

/// A background job is stopped if it reads, and must not draw over the shell's prompt.
fn is_in_background(terminal: BorrowedFd) -> bool {
    termios::tcgetpgrp(terminal).is_ok_and(|group| group != rustix::process::getpgrp())
}
