//! The whole terminal, borrowed, and handed back as it was.

use std::io::{self, IsTerminal, Write};

use rustix::process::{Signal, getpid, kill_process};
use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

use super::{Console, Keys, Stream, is_dumb};
use crate::render::Size;
use crate::render::text::Line;

/// The alternate screen, with no cursor and no wrapping.
const TAKE: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const GIVE_BACK: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";

pub struct Window {
    keys: Keys,
    normal: Termios,
    out: Stream,
    size: Size,
    /// Only rows that differ from these are written.
    shown: Vec<Line>,
}

impl Window {
    pub fn is_possible() -> bool {
        io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb()
    }

    pub fn open(console: &Console) -> io::Result<Self> {
        let keys = Keys::open()?;
        let normal = tcgetattr(stdin())?;
        // Before the message of a panic is written, or it would vanish with the alternate screen.
        let (report, modes) = (std::panic::take_hook(), normal.clone());
        std::panic::set_hook(Box::new(move |panic| {
            give_back(&modes);
            report(panic);
        }));
        let window = Self { keys, normal, out: console.out, size: Size::default(), shown: Vec::new() };
        window.take()?;
        Ok(window)
    }

    /// As of the last drawing, which is what the user sees.
    pub fn size(&self) -> Size {
        self.size
    }

    pub fn draw(&mut self, frame: impl FnOnce(Size) -> Vec<Line>) -> io::Result<()> {
        self.size = self.out.size();
        let lines = frame(self.size);
        let changed = lines.iter().enumerate().filter(|(row, line)| self.shown.get(*row) != Some(line));
        let rewrite = |(row, line): (usize, &Line)| {
            format!("\x1b[{};1H\x1b[K{}", row + 1, self.out.paint(std::slice::from_ref(line)).trim_end())
        };
        write(&changed.map(rewrite).collect::<String>())?;
        self.shown = lines;
        Ok(())
    }

    /// Makes the next drawing a whole one.
    pub fn forget(&mut self) {
        self.shown.clear();
    }

    /// Returns when the shell brings the job back.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back(&self.normal);
        kill_process(getpid(), Signal::STOP)?;
        self.forget();
        self.take()
    }

    /// Safe to cancel.
    pub async fn read(&self) -> io::Result<Vec<u8>> {
        Ok(self.keys.read(&mut [0; 4096]).await?.into())
    }

    fn take(&self) -> io::Result<()> {
        let mut raw = self.normal.clone();
        raw.make_raw();
        tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        write(TAKE)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            drop(std::panic::take_hook());
            give_back(&self.normal);
        }
    }
}

/// A terminal that has hung up needs no repair.
fn give_back(normal: &Termios) {
    tcsetattr(stdin(), OptionalActions::Now, normal).ok();
    write(GIVE_BACK).ok();
}

fn write(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}
