//! Draws frames: lasting text scrolls up as usual, and a few live lines below it are redrawn.
//!
//! No terminal mode is changed and the cursor stays visible, so a killed client leaves nothing to repair.

use super::{Console, Stream, is_in_background};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{Frame, Layout, Piece, Surface};

pub struct Screen<'a> {
    console: &'a Console,
    /// Where the live lines go, if anywhere.
    live: Option<Stream>,
    /// The widths of the live lines now shown. The cursor is at the end of the last.
    shown: Vec<usize>,
}

impl<'a> Screen<'a> {
    pub fn new(console: &'a Console) -> Self {
        let live = [console.err, console.out].into_iter().find(|stream| stream.surface == Surface::Rich);
        Self { console, live, shown: Vec::new() }
    }

    pub fn has_live_lines(&self) -> bool {
        self.live.is_some()
    }

    pub fn layout(&self) -> Layout {
        let Console { out, err, .. } = self.console;
        Layout {
            answer: out.surface,
            progress: err.surface,
            width: out.size().columns.min(err.size().columns),
        }
    }

    pub fn draw(&mut self, frame: Frame) -> Result<()> {
        let Console { out, err, .. } = *self.console;
        let mut writes = Vec::from_iter(self.erase());
        writes.extend(frame.lasting.into_iter().map(|piece| match piece {
            Piece::Progress(line) => (err, err.paint(&[line])),
            Piece::Answer(line) => (out, out.paint(&[line])),
            Piece::Verbatim(text) => (out, text),
        }));
        writes.extend(self.show(frame.live));
        // Few writes, so that the terminal does not show the gap between erasing and drawing.
        writes.chunk_by(|a, b| a.0 == b.0).try_for_each(|run| {
            run[0].0.write(&run.iter().map(|(_, text)| text.as_str()).collect::<String>())
        })
    }

    fn erase(&mut self) -> Option<(Stream, String)> {
        let stream = self.live.filter(|_| !self.shown.is_empty())?;
        // A window that was narrowed has wrapped the lines.
        let columns = stream.size().columns;
        let rows: usize = self.shown.drain(..).map(|width| width.div_ceil(columns).max(1)).sum();
        let up = if rows > 1 { format!("\x1b[{}A", rows - 1) } else { String::new() };
        // Erasing below from the top left corner would make tmux copy the screen to its history.
        Some((stream, format!("\r{up}\x1b[K\x1b[C\x1b[J\r")))
    }

    fn show(&mut self, lines: Vec<Line>) -> Option<(Stream, String)> {
        let stream = self.live.filter(|stream| !lines.is_empty() && !is_in_background(stream.target.fd()))?;
        let size = stream.size();
        // The cursor cannot go back to a line that has scrolled off.
        let room = size.rows.saturating_sub(1).max(1);
        let rows: Vec<Line> = last(&lines, room).iter().flat_map(|line| line.fold(size.columns)).collect();
        let rows = last(&rows, room);
        self.shown = rows.iter().map(Line::width).collect();
        let mut text = stream.paint(rows);
        text.pop();
        Some((stream, text))
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.draw(Frame::default()).ok();
    }
}

fn last(lines: &[Line], count: usize) -> &[Line] {
    &lines[lines.len().saturating_sub(count)..]
}
