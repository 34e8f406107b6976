//! The editor's thread: its keys and its history.

use std::fs::OpenOptions;
use std::io;
use std::mem::{replace, take};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reedline::{
    ColumnarMenu, Completer, EditCommand, Emacs, FileBackedHistory, HISTORY_SIZE, HistoryItem, KeyCode,
    KeyModifiers, Keybindings, MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu, RepaintSignal, Signal,
    default_emacs_keybindings,
};
use tokio::sync::mpsc::UnboundedSender;

use super::Input;
use super::board::{Board, MARKER};
use crate::render::Surface;

/// How long new text may wait to be drawn. reedline cannot be woken.
const POLL: Duration = Duration::from_millis(30);
/// The whole history is read after each line, so large pastes stay out of it.
const MAX_KEPT_BYTES: usize = 16 << 10;

const MENU: &str = "completions";
const ENTER: &str = "enter";
const ESCAPE: &str = "escape";
const INTERRUPT: &str = "interrupt";
const END: &str = "end";

pub struct Reader {
    line: Reedline,
    board: Board,
    summons: Arc<AtomicBool>,
}

impl Reader {
    pub fn new(
        board: Board,
        summons: Arc<AtomicBool>,
        completer: impl Completer + Send + 'static,
        surface: Surface,
    ) -> Self {
        let menu = ColumnarMenu::default().with_name(MENU).with_marker(MARKER);
        let line = Reedline::create()
            .with_edit_mode(Box::new(Emacs::new(keys())))
            .use_bracketed_paste(true)
            .with_ansi_colors(surface == Surface::Rich)
            .with_completer(Box::new(completer))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_quick_completions(true)
            .with_partial_completions(true)
            .with_highlighter(Box::new(board.clone()))
            .with_external_printer(board.clone())
            .with_break_signal(Arc::clone(&summons))
            .with_poll_interval(POLL);
        Self { line, board, summons }
    }

    pub fn keep_history(&mut self, file: &Path) -> io::Result<()> {
        OpenOptions::new().append(true).create(true).mode(0o600).open(file)?;
        let history = FileBackedHistory::with_file(HISTORY_SIZE, file.into()).map_err(io::Error::other)?;
        self.line = replace(&mut self.line, Reedline::create()).with_history(Box::new(history));
        Ok(())
    }

    pub fn repaint_signal(&mut self) -> RepaintSignal {
        self.line.repaint_signal()
    }

    pub fn read_until_closed(mut self, inputs: &UnboundedSender<io::Result<Input>>) {
        while !self.board.lock().closing {
            match self.read() {
                Ok(None) => {}
                Ok(Some(input)) => drop(inputs.send(Ok(input))),
                Err(error) => return drop(inputs.send(Err(error))),
            }
        }
        // A last paint, of nothing, takes the prompt off the screen.
        self.line.run_edit_commands(&[EditCommand::Clear]);
        self.summons.store(true, Ordering::Relaxed);
        self.line.read_line(&self.board).ok();
    }

    fn read(&mut self) -> io::Result<Option<Input>> {
        let signal = self.line.read_line(&self.board)?;
        let text = self.line.current_buffer_contents().to_owned();
        let (edits, input) = match signal {
            Signal::HostCommand(key) => match key.as_str() {
                ENTER if text.ends_with('\\') => {
                    let end = EditCommand::MoveToEnd { select: false };
                    (vec![end, EditCommand::Backspace, EditCommand::InsertNewline], None)
                }
                ENTER => (vec![EditCommand::Clear], Some(self.entered(text))),
                INTERRUPT if text.is_empty() || self.board.lock().situation.busy => {
                    (vec![], Some(Input::Interrupt))
                }
                INTERRUPT => (vec![EditCommand::Clear], None),
                END if text.is_empty() => (vec![], Some(Input::End)),
                END => (vec![EditCommand::Delete], None),
                _ => (vec![], Some(Input::Escape)),
            },
            Signal::ExternalBreak(_) => match take(&mut self.board.lock().returned) {
                returned if returned.is_empty() => (vec![], None),
                returned => {
                    let both = if text.is_empty() { returned } else { format!("{returned}\n{text}") };
                    (vec![EditCommand::Clear, EditCommand::InsertString(both)], None)
                }
            },
            _ => (vec![], None),
        };
        self.line.run_edit_commands(&edits);
        Ok(input)
    }

    fn entered(&mut self, text: String) -> Input {
        // One letter is an answer, and not worth recalling. A history that fails must not stop the message.
        if (2..=MAX_KEPT_BYTES).contains(&text.trim().len()) {
            self.line.history_mut().save(HistoryItem::from_command_line(&text)).ok();
            self.line.sync_history().ok();
        }
        Input::Line { text, begun_under: self.board.lock().begun_under.take() }
    }
}

/// The keys that end a read only suspend it, which leaves no copy of the prompt behind.
/// A message then appears through the run's events, the same in every terminal.
fn keys() -> Keybindings {
    use ReedlineEvent::{Esc, HistoryHintComplete, Menu, MenuAccept, MenuNext, MenuPrevious, UntilFound};
    let suspend = |key: &str| ReedlineEvent::ExecuteHostCommand(key.into());
    // There are no hints, so that event applies only in a search of the history, where it takes the match.
    let enter = UntilFound(vec![MenuAccept, HistoryHintComplete, suspend(ENTER)]);
    let mut keys = default_emacs_keybindings();
    for (modifiers, key, event) in [
        (KeyModifiers::NONE, KeyCode::Enter, enter.clone()),
        (KeyModifiers::CONTROL, KeyCode::Char('j'), enter),
        (KeyModifiers::NONE, KeyCode::Esc, UntilFound(vec![Esc, suspend(ESCAPE)])),
        (KeyModifiers::CONTROL, KeyCode::Char('c'), UntilFound(vec![Esc, suspend(INTERRUPT)])),
        (KeyModifiers::CONTROL, KeyCode::Char('d'), suspend(END)),
        (KeyModifiers::NONE, KeyCode::Tab, UntilFound(vec![Menu(MENU.into()), MenuNext])),
        (KeyModifiers::SHIFT, KeyCode::BackTab, MenuPrevious),
    ] {
        keys.add_binding(modifiers, key, event);
    }
    keys
}
