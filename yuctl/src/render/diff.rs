//! Unified diffs in colour.

use super::text::Line;
use super::{theme, units};

/// At most `limit` lines of the hunks, each cut to the width, and then a count of the rest.
pub fn hunks(diff: &str, limit: usize, width: usize) -> Vec<Line> {
    let mut source = diff.lines();
    let mut lines: Vec<Line> = source.by_ref().take(limit).map(|line| colour(line).clip(width)).collect();
    if let rest @ 1.. = source.count() {
        lines.push(Line::styled(&format!("… {}", units::count(rest, "more line")), theme::DIM));
    }
    lines
}

fn colour(line: &str) -> Line {
    let style = match line.as_bytes().first() {
        Some(b'+') => theme::GOOD,
        Some(b'-') => theme::BAD,
        Some(b'@') => theme::ACCENT.dimmed(),
        _ => theme::DIM,
    };
    Line::styled(line, style)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_is_coloured_and_bounded_both_ways() {
        let wanted = [
            Line::styled("-old", theme::BAD),
            Line::styled("+a long n", theme::GOOD).with("…", theme::DIM),
            Line::styled("… 2 more lines", theme::DIM),
        ];
        assert_eq!(hunks("-old\n+a long new line\n same\n same\n", 2, 10), wanted);
    }
}
