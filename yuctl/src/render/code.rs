//! Symbols, their uses, and a refactoring's changes.

use yu_proto::v1::{CodeReference, CodeSymbol, FileChange};

use super::text::Line;
use super::{diff, theme};

pub fn outline(CodeSymbol { line, depth, signature, .. }: &CodeSymbol) -> Line {
    Line::styled(&format!("{line:>5}  "), theme::DIM)
        .then(&Line::spaces(2 * *depth as usize))
        .with(signature, theme::PLAIN)
}

pub fn definition(CodeSymbol { path, line, name, signature, .. }: &CodeSymbol) -> Line {
    found(path, *line, name, signature)
}

pub fn reference(CodeReference { path, line, within, text, .. }: &CodeReference) -> Line {
    found(path, *line, within, text)
}

pub fn changes(changes: &[FileChange]) -> Vec<Line> {
    let patch = |FileChange { path, diff, .. }: &FileChange| {
        diff::patch(&format!("--- a/{path}\n+++ b/{path}\n{diff}"))
    };
    changes.iter().flat_map(patch).collect()
}

fn found(path: &str, line: u32, name: &str, text: &str) -> Line {
    let gap = if name.is_empty() { "" } else { "  " };
    Line::styled(&format!("{path}:{line}  "), theme::ACCENT)
        .with(name, theme::BOLD)
        .with(&[gap, text].concat(), theme::PLAIN)
}
