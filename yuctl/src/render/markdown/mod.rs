//! Markdown for a terminal.
//!
//! Blank lines and list numbers are taken from the source, so a block looks the same whether it is
//! rendered alone or in its document. `Stream` relies on that.

mod stream;
#[cfg(test)]
mod tests;

use std::mem::take;

use anstyle::Style;
use pulldown_cmark::{Alignment, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

use super::text::{Line, visible};
use super::{table, theme};

pub use stream::Stream;

const RULE_WIDTH: usize = 40;

pub fn render(source: &str, width: usize) -> Vec<Line> {
    let source = visible(source);
    let mut writer = Writer { width, ..Writer::default() };
    let mut events = parser(&source).into_offset_iter();
    for (event, range) in events.by_ref() {
        if starts_block(&event) {
            writer.end_line();
            if writer.wrote && ends_with_blank_line(&source[..line_start(&source, range.start)]) {
                writer.gap();
            }
        }
        writer.event(event, &source[range]);
    }
    // In a stream these come after the links that use them have been shown, so they must be shown too.
    let mut definitions: Vec<_> =
        events.reference_definitions().iter().map(|(_, link)| link.span.clone()).collect();
    definitions.sort_by_key(|span| span.start);
    writer.lines.extend(definitions.into_iter().flat_map(|span| Line::each(&source[span], theme::DIM)));
    writer.lines
}

/// A code block that nothing in the text can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(
        source,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS,
    )
}

fn starts_block(event: &Event) -> bool {
    matches!(
        event,
        Event::Rule
            | Event::Start(
                Tag::Paragraph
                    | Tag::Heading { .. }
                    | Tag::BlockQuote(_)
                    | Tag::CodeBlock(_)
                    | Tag::HtmlBlock
                    | Tag::List(_)
                    | Tag::Item
                    | Tag::Table(_)
            )
    )
}

/// The start of the line that holds the first text at or after `offset`.
fn line_start(source: &str, offset: usize) -> usize {
    let text = source.len() - source[offset..].trim_ascii_start().len();
    source[..text].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Inside a quote, a blank line still has its `>`.
fn ends_with_blank_line(source: &str) -> bool {
    source.strip_suffix('\n').is_some_and(|rest| rest.trim_end_matches([' ', '\t', '>']).ends_with('\n'))
}

/// What a quote, a list item or a code block puts before its lines.
struct Margin {
    /// Takes the place of `rest` until a line has been written.
    first: Option<Line>,
    rest: Line,
}

#[derive(Default)]
struct Writer {
    width: usize,
    lines: Vec<Line>,
    /// Whether a line was written since the last gap.
    wrote: bool,
    line: Line,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The addresses to show after the open links' texts.
    links: Vec<Option<String>>,
    in_code: bool,
    alignments: Vec<Alignment>,
    rows: Vec<Vec<Line>>,
}

impl Writer {
    fn event(&mut self, event: Event, source: &str) {
        match event {
            Event::Start(tag) => self.start(tag, source),
            Event::End(tag) => self.end(tag),
            Event::Code(code) => self.line.push(&code, self.style().fg_color(theme::ACCENT.get_fg_color())),
            Event::Text(text) if self.in_code => self.text_lines(&text),
            // What parses as HTML is usually `Vec<T>` or a placeholder, so it is shown.
            Event::Html(text) => self.text_lines(&text),
            Event::Text(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.line.push(&text, self.style()),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => self.write(&Line::styled(&"─".repeat(self.room().min(RULE_WIDTH)), theme::DIM)),
            Event::TaskListMarker(done) => self.line.push(if done { "[x] " } else { "[ ] " }, theme::DIM),
        }
    }

    fn start(&mut self, tag: Tag, source: &str) {
        let style = self.style();
        self.styles.push(match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => style.bold().underline(),
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => style.bold(),
            Tag::Emphasis => style.italic(),
            Tag::Strikethrough => style.strikethrough(),
            Tag::Link { .. } | Tag::Image { .. } => style.underline(),
            Tag::CodeBlock(_) => theme::ACCENT,
            _ => style,
        });
        match tag {
            Tag::BlockQuote(_) => {
                self.margins.push(Margin { first: None, rest: Line::styled("│ ", theme::DIM) });
            }
            Tag::CodeBlock(_) => {
                self.in_code = true;
                self.margins.push(Margin { first: None, rest: Line::spaces(2) });
            }
            Tag::Item => {
                let number: String =
                    source.trim_ascii_start().chars().take_while(char::is_ascii_digit).collect();
                let marker = Line::plain(&if number.is_empty() { "• ".into() } else { number + ". " });
                self.margins.push(Margin { rest: Line::spaces(marker.width()), first: Some(marker) });
            }
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let is_its_own_text = matches!(link_type, LinkType::Autolink | LinkType::Email)
                    || source.starts_with(&format!("[{dest_url}]"));
                self.links.push((!is_its_own_text && !dest_url.is_empty()).then(|| dest_url.into_string()));
            }
            Tag::Table(alignments) => self.alignments = alignments,
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.end_line(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.end_line();
                if self.margins.last().is_some_and(|margin| margin.first.is_some()) {
                    self.write(&Line::default());
                }
                self.margins.pop();
                self.in_code = false;
            }
            TagEnd::Link | TagEnd::Image => {
                if let Some(address) = self.links.pop().flatten() {
                    self.line.push(&format!(" ({address})"), theme::DIM);
                }
            }
            TagEnd::TableCell => {
                if let Some(row) = self.rows.last_mut() {
                    row.push(take(&mut self.line));
                }
            }
            TagEnd::Table => {
                let grid = table::grid(&take(&mut self.rows), &self.alignments, self.room());
                grid.iter().for_each(|line| self.write(line));
            }
            _ => {}
        }
    }

    fn text_lines(&mut self, text: &str) {
        for part in text.split_inclusive('\n') {
            self.line.push(part.trim_end_matches('\n'), self.style());
            if part.ends_with('\n') {
                self.write_line();
            }
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            self.write_line();
        }
    }

    /// Code is left for the terminal to wrap, so that a copied command is still one line.
    fn write_line(&mut self) {
        let line = take(&mut self.line);
        let rows = if self.in_code { vec![line] } else { line.wrap(self.room()) };
        rows.iter().for_each(|row| self.write(row));
    }

    fn write(&mut self, row: &Line) {
        let margin = self.margin();
        self.lines.push(margin.then(row));
        self.margins.iter_mut().for_each(|margin| margin.first = None);
        self.wrote = true;
    }

    fn gap(&mut self) {
        self.lines.push(self.margin());
        self.wrote = false;
    }

    /// However deep the nesting, half of the width is left for text.
    fn margin(&self) -> Line {
        let parts =
            self.margins.iter().take(self.width).map(|margin| margin.first.as_ref().unwrap_or(&margin.rest));
        parts.fold(Line::default(), Line::then).clip(self.width / 2)
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.margin().width())
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }
}
