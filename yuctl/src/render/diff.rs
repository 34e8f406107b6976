//! Unified diffs in colour.

use super::text::Line;
use super::{theme, units};

/// A changed line may take several rows, because the change is often at its end.
const ROWS_PER_CHANGE: usize = 4;

/// At most `limit` lines of the hunks, fitted to the width, and then a count of the rest.
pub fn hunks(diff: &str, limit: usize, width: usize) -> Vec<Line> {
    let mut source = diff.lines();
    let mut lines: Vec<Line> = source.by_ref().take(limit).flat_map(|line| rows(line, width)).collect();
    if let rest @ 1.. = source.count() {
        lines.push(Line::styled(&format!("… {}", units::count(rest, "more line")), theme::DIM));
    }
    lines
}

/// A patch in git's format, whole.
pub fn patch(patch: &str) -> Vec<Line> {
    let mut in_hunks = false;
    let line = |line: &str| {
        in_hunks = line.starts_with("@@") || (in_hunks && !line.starts_with("diff "));
        let style = match line.as_bytes().first() {
            _ if !in_hunks => theme::BOLD,
            Some(b'+') => theme::GOOD,
            Some(b'-') => theme::BAD,
            Some(b'@') => theme::ACCENT,
            _ => theme::PLAIN,
        };
        Line::styled(line, style)
    };
    patch.lines().map(line).collect()
}

fn rows(line: &str, width: usize) -> Vec<Line> {
    let (sign, style) = match line.as_bytes().first() {
        Some(b'+') => ("+", theme::GOOD),
        Some(b'-') => ("-", theme::BAD),
        Some(b'@') => return vec![Line::styled(line, theme::ACCENT.dimmed()).clip(width)],
        _ => return vec![Line::styled(line, theme::DIM).clip(width)],
    };
    let room = width.saturating_sub(sign.len());
    let rows = Line::styled(&line[sign.len()..], style).clip(room.saturating_mul(ROWS_PER_CHANGE)).fold(room);
    let margins = std::iter::once(sign).chain(std::iter::repeat("↪"));
    margins.zip(rows).map(|(margin, row)| Line::styled(margin, style).then(&row)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_tells_headers_from_removed_lines_and_cannot_steer_the_terminal() {
        let wanted = [
            Line::styled("--- a/x", theme::BOLD),
            Line::styled("@@ -1 +1 @@", theme::ACCENT),
            Line::styled("--- comment", theme::BAD),
            Line::styled("+␛[2J", theme::GOOD),
        ];
        assert_eq!(patch("--- a/x\n@@ -1 +1 @@\n--- comment\n+\x1b[2J\n"), wanted);
    }

    #[test]
    fn a_diff_is_coloured_and_bounded_both_ways() {
        let wanted = [
            Line::styled(" a same", theme::DIM).with("…", theme::DIM),
            Line::styled("-old", theme::BAD),
            Line::styled("+1234567", theme::GOOD),
            Line::styled("↪1234567", theme::GOOD),
            Line::styled("↪1234567", theme::GOOD),
            Line::styled("↪123456", theme::GOOD).with("…", theme::DIM),
            Line::styled("… 2 more lines", theme::DIM),
        ];
        let diff = format!(" a same line\n-old\n+{}\n same\n same\n", "1234567".repeat(9));
        assert_eq!(hunks(&diff, 3, 8), wanted);
    }
}
