//! Turns what the daemon says into lines of text. Nothing here does I/O or reads a clock.

pub mod approval;
pub mod code;
pub mod diff;
pub mod knowledge;
pub mod markdown;
pub mod memory;
pub mod run;
pub mod session;
pub mod shipment;
pub mod standing;
pub mod table;
pub mod text;
pub mod theme;
pub mod top;
pub mod trace;
pub mod units;

use yu_proto::Problem;

use text::Line;

/// What a stream leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Surface {
    /// A terminal that takes colour and cursor movement.
    Rich,
    /// A terminal that must get no escape sequence.
    Plain,
    /// A program or a file.
    Pipe,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    /// Standard output.
    pub answer: Surface,
    /// Standard error.
    pub progress: Surface,
    pub width: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

/// One update of the screen.
#[derive(Debug, Default)]
pub struct Frame {
    /// Written once, below all that lasted before.
    pub lasting: Vec<Piece>,
    /// Shown at the bottom until the next frame, where the terminal allows it.
    pub live: Vec<Line>,
}

#[derive(Debug)]
pub enum Piece {
    /// For standard error.
    Progress(Line),
    /// For standard output.
    Answer(Line),
    /// For standard output as it is. It has been through `text::visible`, and may end in mid-line.
    Verbatim(String),
}

pub fn problem(problem: &Problem, width: usize) -> Vec<Line> {
    let labelled =
        |label, style, text| text::hang(&Line::styled(label, style), Line::each(text, theme::PLAIN), width);
    let mut lines = labelled("error: ", theme::BAD.bold(), &problem.cause);
    lines.extend(problem.hint.iter().flat_map(|hint| labelled("hint: ", theme::ACCENT.bold(), hint)));
    lines
}
