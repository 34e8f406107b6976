//! A run's whole log at once: as a record, as a listing and as a page.

mod html;
mod plot;
mod rows;
#[cfg(test)]
mod tests;
mod timeline;

use super::text::{self, Line};
use super::{theme, units};

pub use html::page;
pub use timeline::Timeline;

/// The most that a row takes, however wide the output is.
const MAX_WIDTH: usize = 160;
const TIME_WIDTH: usize = 7;
const INDENT: usize = 2;

/// One line for each thing that happened, and how the run stands.
pub fn listing(timeline: &Timeline, width: usize) -> Vec<Line> {
    let width = width.min(MAX_WIDTH);
    let mut lines = vec![Line::styled(&rows::facts(timeline), theme::DIM).clip(width)];
    for row in rows::rows(timeline) {
        let time = format!("{:>TIME_WIDTH$} ", units::duration(row.entry.run_elapsed_ms));
        let margin = Line::styled(&time, theme::DIM).then(&Line::spaces(row.depth * INDENT));
        let room = width.saturating_sub(margin.width());
        // A long subject is cut before its figures are.
        let head = row.head.clip(room.saturating_sub(row.figures.width()).max(room / 3));
        lines.extend(text::hang(&margin, vec![head.then(&row.figures)], width));
        let below = row.brief.iter().flat_map(|line| line.wrap(room.saturating_sub(INDENT))).collect();
        lines.extend(text::indent(below, margin.width() + INDENT));
    }
    lines.push(Line::default());
    lines.extend(rows::verdict(timeline, width));
    lines
}
