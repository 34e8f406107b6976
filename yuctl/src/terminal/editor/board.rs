//! What the chat and the editor's thread share, in the shapes in which reedline asks for it.

use std::borrow::Cow;
use std::io;
use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reedline::{
    Color, ExternalOutput, Highlighter, Prompt, PromptEditMode, PromptHistorySearch,
    PromptHistorySearchStatus, StyledText,
};

use super::Situation;

pub const MARKER: &str = "> ";

#[derive(Clone, Default)]
pub struct Board(Arc<Mutex<Notes>>);

#[derive(Default)]
pub struct Notes {
    /// Lines that are yet to be printed.
    pub lasting: Vec<String>,
    /// The lines above the marker, each with its line end.
    pub live: String,
    pub situation: Situation,
    /// The open question, once its text has been printed.
    printed_question: Option<String>,
    /// What that was when the line was last seen empty.
    pub begun_under: Option<String>,
    /// Text to put back on the line.
    pub returned: String,
    pub closing: bool,
}

impl Board {
    pub fn lock(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ExternalOutput for Board {
    fn drain(&mut self) -> io::Result<Vec<String>> {
        let mut notes = self.lock();
        notes.printed_question = notes.situation.question.clone();
        Ok(take(&mut notes.lasting))
    }
}

/// The one hook that sees the line at every repaint.
impl Highlighter for Board {
    fn highlight(&self, line: &str, _cursor: usize) -> StyledText {
        if line.is_empty() {
            let mut notes = self.lock();
            notes.begun_under = notes.printed_question.clone();
        }
        StyledText { buffer: vec![(Default::default(), line.into())] }
    }
}

impl Prompt for Board {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        let notes = self.lock();
        if notes.closing { "".into() } else { notes.live.clone().into() }
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        if self.lock().closing { "" } else { MARKER }.into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        match search.status {
            PromptHistorySearchStatus::Passing => format!("(search: {}) ", search.term),
            PromptHistorySearchStatus::Failing => format!("(not found: {}) ", search.term),
        }
        .into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Default
    }
}
