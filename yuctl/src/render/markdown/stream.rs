//! Markdown that is still arriving.
//!
//! What later text cannot change is rendered once and forgotten. Only the open block, list item or
//! line of code is rendered again.

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::{ends_with_blank_line, line_start, parser, render};
use crate::render::text::{Line, visible};

/// An open block longer than this waits until it has grown by a share of its length, which keeps
/// the total work linear.
const EAGER_BYTES: usize = 2048;
const GROWTH_DIVISOR: usize = 32;

#[derive(Default)]
pub struct Stream {
    /// The source that has not settled.
    open: String,
    /// The length at which `open` is next rendered.
    due: usize,
    /// Whether any line has settled.
    begun: bool,
    /// Whether a blank line goes before the next line.
    gap: bool,
    preview: Vec<Line>,
}

impl Stream {
    /// Returns the lines that are now final.
    pub fn push(&mut self, text: &str, width: usize) -> Vec<Line> {
        self.open += &visible(text);
        if self.open.len() < self.due {
            return Vec::new();
        }
        let settled = self.settle(width);
        self.preview = self.render(&self.open, width);
        let length = self.open.len();
        self.due = if length > EAGER_BYTES { length + length / GROWTH_DIVISOR } else { 0 };
        settled
    }

    /// How the rest looks so far.
    pub fn preview(&self) -> &[Line] {
        &self.preview
    }

    pub fn finish(self, width: usize) -> Vec<Line> {
        self.render(&self.open, width)
    }

    fn settle(&mut self, width: usize) -> Vec<Line> {
        // Half a line can look like another kind of block than the whole will.
        let complete = &self.open[..self.open.rfind('\n').map_or(0, |newline| newline + 1)];
        let (end, reopen) = match last_cut(complete) {
            Cut::Before(offset) => (offset, None),
            Cut::InFence { opening } => (complete.len(), complete[opening..].split_inclusive('\n').next()),
        };
        let settled = self.render(&complete[..end], width);
        if !settled.is_empty() {
            (self.begun, self.gap) = (true, false);
        }
        self.gap |= self.begun && reopen.is_none() && ends_with_blank_line(&complete[..end]);
        self.open = [reopen.unwrap_or_default(), &self.open[end..]].concat();
        settled
    }

    fn render(&self, source: &str, width: usize) -> Vec<Line> {
        let mut lines = render(source, width);
        if self.gap && !lines.is_empty() {
            lines.insert(0, Line::default());
        }
        lines
    }
}

enum Cut {
    /// What precedes this offset is final.
    Before(usize),
    /// All is final, but a code fence is open: the one whose first line starts at this offset.
    InFence { opening: usize },
}

fn last_cut(source: &str) -> Cut {
    let (mut depth, mut start, mut text_end) = (0, 0, 0);
    let mut last_block = None;
    for (event, range) in parser(source).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 || depth == 1 && tag == Tag::Item {
                    (start, last_block) = (range.start, Some(tag));
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            Event::Rule if depth == 0 => (start, last_block) = (range.start, None),
            Event::Text(_) => text_end = range.end,
            _ => {}
        }
    }
    let start = line_start(source, start);
    match last_block {
        Some(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if text_end == source.len() => {
            Cut::InFence { opening: start }
        }
        // These can go on after a blank line.
        Some(Tag::Item | Tag::CodeBlock(CodeBlockKind::Indented) | Tag::HtmlBlock) => Cut::Before(start),
        _ if source.ends_with("\n\n") => Cut::Before(source.len()),
        _ => Cut::Before(start),
    }
}
