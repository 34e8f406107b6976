//! A reply on its way to a terminal.

use crate::render::text::{Line, visible};
use crate::render::{Layout, Piece, Surface, markdown};

/// A terminal that cannot be redrawn gets the Markdown source, which needs no second look.
#[derive(Default)]
pub struct Draft {
    received: String,
    /// How many bytes of it have been passed on.
    shown: usize,
    markdown: markdown::Stream,
}

impl Draft {
    pub fn receive(&mut self, text: &str) {
        self.received += text;
    }

    pub fn received(&self) -> &str {
        &self.received
    }

    /// What can now be shown for good.
    pub fn advance(&mut self, layout: Layout) -> Vec<Piece> {
        // Trailing whitespace waits: it may be half of a CRLF, or the end of the reply.
        let fresh = self.received[self.shown..].trim_end();
        if fresh.is_empty() {
            return Vec::new();
        }
        self.shown += fresh.len();
        match layout.answer {
            Surface::Rich => self.markdown.push(fresh, layout.width).into_iter().map(Piece::Answer).collect(),
            Surface::Plain | Surface::Pipe => vec![Piece::Verbatim(visible(fresh))],
        }
    }

    pub fn preview(&self) -> &[Line] {
        self.markdown.preview()
    }

    pub fn finish(mut self, layout: Layout) -> Vec<Piece> {
        let mut pieces = self.advance(layout);
        match layout.answer {
            _ if self.shown == 0 => {}
            Surface::Rich => pieces.extend(self.markdown.finish(layout.width).into_iter().map(Piece::Answer)),
            Surface::Plain | Surface::Pipe => pieces.push(Piece::Verbatim("\n".into())),
        }
        pieces
    }
}
