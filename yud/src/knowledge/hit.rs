//! Showing a passage from its best line on.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use yu_proto::v1::KnowledgeHit;

use super::{camel_case, cjk};
use crate::store::Passage;

/// Stands before and after each word that matched.
pub const MARK: char = '\u{1}';
const SNIPPET_CHARS: usize = 240;
/// How much of a long line is shown before its first match.
const LEAD_CHARS: usize = 100;

pub fn describe(path: &Path, marked: &Passage) -> KnowledgeHit {
    let text = cjk::restore(&marked.text);
    let (index, first_match) = best_line(&text);
    let rest = text.lines().skip(index).flat_map(|line| line.chars().chain([' '])).filter(|c| *c != MARK);
    let skipped = first_match.saturating_sub(LEAD_CHARS);
    let mut rest = rest.skip(skipped);
    let shown: String = rest.by_ref().take(SNIPPET_CHARS).collect();
    let [start, end] = [skipped > 0, rest.any(|c| c != ' ')].map(|is_cut| if is_cut { "…" } else { "" });
    KnowledgeHit {
        path: path.to_string_lossy().into(),
        line: marked.line + index as u32,
        heading: cjk::restore(camel_case::restore(&marked.heading)),
        snippet: format!("{start}{}{end}", shown.split_whitespace().collect::<Vec<_>>().join(" ")),
        partial: false,
    }
}

/// The index of the first line with the most different matches, and how many characters precede the first of them.
fn best_line(text: &str) -> (usize, usize) {
    // A match may go on over the end of a line.
    let mut marks = 0;
    let lines = text.lines().enumerate().map(|(index, line)| {
        let matches: HashSet<_> = line.split(MARK).skip(1 + marks % 2).step_by(2).collect();
        marks += line.matches(MARK).count();
        (Reverse(matches.len()), index, line.chars().position(|c| c == MARK).unwrap_or(0))
    });
    lines.min().map(|(_, index, first_match)| (index, first_match)).unwrap_or_default()
}
