//! Fits lines to a width, by the columns that each visible character takes.

use anstyle::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Line;
use crate::render::theme;

/// In Chinese and Japanese a line may break between any two characters, but never starts with one of these.
const CLOSING: &str = "，。、；：？！）】》」』”’,.;:?!)";
const OPENING: &str = "（【《「『“‘(";

#[derive(Clone, Copy)]
struct Cell<'a> {
    text: &'a str,
    style: Style,
    width: usize,
}

impl Line {
    /// Breaks between words where it can.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        self.split(width, |cells, fits| {
            let end = (1..=fits).rev().find(|&at| may_break(cells[at - 1], cells[at])).unwrap_or(fits);
            (end, end + cells[end..].iter().take_while(|cell| cell.text == " ").count())
        })
    }

    /// Breaks at the edge, as a terminal does.
    pub fn fold(&self, width: usize) -> Vec<Self> {
        self.split(width, |_, fits| (fits, fits))
    }

    /// Cuts off what does not fit, and marks the cut.
    #[must_use]
    pub fn clip(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut room = width.saturating_sub(1);
        let kept =
            self.cells().take_while(|cell| room.checked_sub(cell.width).map(|left| room = left).is_some());
        join(kept).with("…", theme::DIM)
    }

    /// `choose` is given the remaining cells and how many fit. It says where the row ends and the next begins.
    fn split(&self, width: usize, choose: impl Fn(&[Cell], usize) -> (usize, usize)) -> Vec<Self> {
        if self.width() <= width {
            return vec![self.clone()];
        }
        let cells: Vec<Cell> = self.cells().collect();
        let mut rest = &cells[..];
        let mut rows = Vec::new();
        while !rest.is_empty() {
            let mut used = 0;
            let overflow = rest.iter().position(|cell| {
                used += cell.width;
                used > width
            });
            let (end, next) = match overflow.map(|fits| fits.max(1)) {
                Some(fits) if fits < rest.len() => choose(rest, fits),
                _ => (rest.len(), rest.len()),
            };
            rows.push(join(rest[..end].iter().copied()));
            rest = &rest[next..];
        }
        rows
    }

    fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.0.iter().flat_map(|(text, style)| {
            text.graphemes(true).map(|text| Cell { text, style: *style, width: text.width() })
        })
    }
}

fn may_break(before: Cell, after: Cell) -> bool {
    let beside_wide = before.width > 1 || after.width > 1;
    before.text != " "
        && (after.text == " "
            || beside_wide && !CLOSING.contains(after.text) && !OPENING.contains(before.text))
}

fn join<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Line {
    let mut line = Line::default();
    cells.for_each(|cell| line.push_harmless(cell.text, cell.style));
    line
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::text::unstyled;

    #[test]
    fn lines_break_between_words_and_wide_characters() {
        for (text, width, wanted) in [
            ("one two  three", 7, "one two\nthree\n"),
            ("see src/very/long", 8, "see\nsrc/very\n/long\n"),
            ("修复了错误，测试通过", 10, "修复了错\n误，测试通\n过\n"),
            ("ab👨‍👩‍👧e\u{301}", 3, "ab\n👨‍👩‍👧e\u{301}\n"),
            ("汉字", 0, "汉\n字\n"),
        ] {
            assert_eq!(unstyled(&Line::plain(text).wrap(width)), wanted);
        }
    }

    #[test]
    fn clipping_never_splits_a_wide_character() {
        assert_eq!(
            unstyled(&[4, 5, 6].map(|width| Line::plain("汉字符").clip(width))),
            "汉…\n汉字…\n汉字符\n"
        );
    }
}
