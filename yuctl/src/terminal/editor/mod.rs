//! A line that can be edited while frames are drawn above it.
//!
//! reedline blocks, so it has a thread. While an `Editor` exists, nothing else may write to the terminal.

mod board;
mod reader;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use reedline::{Completer, RepaintSignal};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, Termios};
use tokio::sync::mpsc;
use yu_proto::Problem;

use super::{Console, Format, Keyboard, is_dumb};
use crate::render::text::Line;
use crate::render::{Frame, Layout, Piece, Surface};
use board::Board;
use reader::Reader;

/// A terminal that has hung up never lets the thread finish.
const CLOSING: Duration = Duration::from_secs(5);

pub enum Input {
    Line {
        text: String,
        /// The question that was on the screen before the line's first character.
        begun_under: Option<String>,
    },
    Escape,
    /// Ctrl-C, unless all it did was to clear the line.
    Interrupt,
    End,
}

/// What keys mean at the moment.
#[derive(Default)]
pub struct Situation {
    /// Ctrl-C interrupts, and leaves the line as it is.
    pub busy: bool,
    /// The id of the open question.
    pub question: Option<String>,
}

pub struct Editor<'a> {
    console: &'a Console,
    board: Board,
    inputs: mpsc::UnboundedReceiver<io::Result<Input>>,
    repaint: RepaintSignal,
    /// Has the thread look at the board for more than text to draw.
    summons: Arc<AtomicBool>,
    /// Closed when the thread ends.
    running: Receiver<()>,
    normal: Termios,
}

impl<'a> Editor<'a> {
    pub fn is_possible(format: Format) -> bool {
        format == Format::Text && Keyboard::is_present() && io::stdout().is_terminal() && !is_dumb()
    }

    pub fn open(
        console: &'a Console,
        history: PathBuf,
        completer: impl Completer + Send + 'static,
    ) -> Result<Self, Problem> {
        let (board, summons) = (Board::default(), Arc::default());
        let mut reader = Reader::new(board.clone(), Arc::clone(&summons), completer, console.err.surface);
        if let Err(error) = reader.keep_history(&history) {
            console.remark(&format!("What you type is not kept: cannot use {}: {error}", history.display()));
        }
        let normal = quieten().map_err(unusable)?;
        let ((sender, inputs), (alive, running)) = (mpsc::unbounded_channel(), channel());
        let editor =
            Self { console, board, inputs, repaint: reader.repaint_signal(), summons, running, normal };
        std::thread::spawn(move || {
            reader.read_until_closed(&sender);
            drop(alive);
        });
        Ok(editor)
    }

    /// Always rich, because only whole lines can go above the prompt. `NO_COLOR` still removes the styles.
    pub fn layout(&self) -> Layout {
        Layout { answer: Surface::Rich, progress: Surface::Rich, width: self.console.width() }
    }

    /// Safe to cancel.
    pub async fn input(&mut self) -> Result<Input, Problem> {
        self.inputs.recv().await.unwrap_or(Ok(Input::End)).map_err(unusable)
    }

    pub fn draw(&self, frame: Frame, situation: Situation) {
        let (stream, size) = (self.console.err, self.console.err.size());
        let rows: Vec<Line> = frame.live.iter().flat_map(|line| line.fold(size.columns)).collect();
        let mut board = self.board.lock();
        board.lasting.extend(frame.lasting.into_iter().map(|piece| match piece {
            Piece::Progress(line) | Piece::Answer(line) => stream.paint(&[line]),
            Piece::Verbatim(text) => text,
        }));
        // The rest of the screen is for the line and its menu.
        board.live = stream.paint(&rows[rows.len().saturating_sub(size.rows / 2)..]);
        board.situation = situation;
        // Printing repaints by itself.
        if board.lasting.is_empty() {
            self.repaint.request_repaint();
        }
    }

    /// Puts `text` in front of what is being typed.
    pub fn give_back(&self, text: &str) {
        self.board.lock().returned += text;
        self.summons.store(true, Ordering::Relaxed);
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        self.board.lock().closing = true;
        self.summons.store(true, Ordering::Relaxed);
        self.running.recv_timeout(CLOSING).ok();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.normal).ok();
        self.console.err.write(&self.board.lock().lasting.concat()).ok();
    }
}

/// Returns the modes as they were. reedline leaves raw mode after each line, and a key pressed
/// just then must not be echoed or become a signal.
fn quieten() -> io::Result<Termios> {
    let normal = termios::tcgetattr(io::stdin())?;
    let mut quiet = normal.clone();
    quiet.local_modes.remove(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG);
    quiet.input_modes.remove(InputModes::ICRNL);
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &quiet)?;
    Ok(normal)
}

fn unusable(error: io::Error) -> Problem {
    Problem::internal(format!("cannot edit lines on this terminal: {error}"))
        .hint("`TERM=dumb yuctl chat` reads plain lines.")
}
