//! Styled lines. All text enters one through `Line::push`, so none can hold a control sequence.

mod harmless;
mod wrap;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::theme;

pub use harmless::{harmless_json, visible};

/// The width of a file or a pipe, where nothing is wrapped.
pub const UNBOUNDED: usize = usize::MAX;

const TAB: &str = "    ";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Line(Vec<(String, Style)>);

impl Line {
    pub fn plain(text: &str) -> Self {
        Self::styled(text, theme::PLAIN)
    }

    pub fn styled(text: &str, style: Style) -> Self {
        Self::default().with(text, style)
    }

    /// One line for each of the text's.
    pub fn each(text: &str, style: Style) -> Vec<Self> {
        text.lines().map(|line| Self::styled(line, style)).collect()
    }

    /// The first line of a text, with a mark if there are more.
    pub fn headline(text: &str, style: Style) -> Self {
        let mut lines = text.trim().lines();
        let first = Self::styled(lines.next().unwrap_or_default(), style);
        if lines.next().is_some() { first.with(" …", theme::DIM) } else { first }
    }

    #[must_use]
    pub fn with(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn push(&mut self, text: &str, style: Style) {
        self.push_harmless(&visible(text).replace('\t', TAB).replace('\n', "␊"), style);
    }

    #[must_use]
    pub fn then(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|(text, style)| self.push_harmless(text, *style));
        self
    }

    pub fn spans(&self) -> impl Iterator<Item = (&str, Style)> {
        self.0.iter().map(|(text, style)| (text.as_str(), *style))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In terminal columns.
    pub fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| text.width()).sum()
    }

    pub fn spaces(count: usize) -> Self {
        Self::plain(&" ".repeat(count))
    }

    fn push_harmless(&mut self, text: &str, style: Style) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, last_style)) if *last_style == style => last.push_str(text),
            _ => self.0.push((text.to_owned(), style)),
        }
    }
}

/// Wraps the lines beside a label that only the first one carries.
pub fn hang(label: &Line, lines: Vec<Line>, width: usize) -> Vec<Line> {
    let indent = Line::spaces(label.width());
    let rows = lines.iter().flat_map(|line| line.wrap(width.saturating_sub(label.width())));
    rows.enumerate().map(|(index, row)| if index == 0 { label } else { &indent }.clone().then(&row)).collect()
}

pub fn indent(lines: Vec<Line>, columns: usize) -> Vec<Line> {
    lines.iter().map(|line| Line::spaces(columns).then(line)).collect()
}

/// The lines with their escape sequences, each ended by a newline.
pub fn styled(lines: &[Line]) -> String {
    let paint = |line: &Line| {
        line.0.iter().map(|(text, style)| format!("{style}{text}{style:#}")).collect::<String>()
    };
    lines.iter().map(|line| paint(line) + "\n").collect()
}

/// The text alone, each line ended by a newline.
pub fn unstyled(lines: &[Line]) -> String {
    lines.iter().flat_map(|line| line.0.iter().map(|(text, _)| text.as_str()).chain(["\n"])).collect()
}
