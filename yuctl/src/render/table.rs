//! Lines set in columns.

use pulldown_cmark::Alignment;

use super::text::{self, Line};
use super::theme;

/// The most that a listing gives to a name.
pub const NAME_COLUMNS: usize = 24;
const GAP: usize = 2;

/// Wrapping a cell narrower than this makes it unreadable.
const MIN_COLUMN: usize = 10;

/// One line for each row. What is too wide is cut from the right.
pub fn listing(header: &[&str], mut rows: Vec<Vec<Line>>, width: usize) -> Vec<Line> {
    rows.insert(0, header.iter().map(|name| Line::styled(name, theme::DIM)).collect());
    let widths = natural_widths(&rows, header.len());
    let alignments = vec![Alignment::Left; header.len()];
    rows.iter().map(|row| join(row, &widths, &alignments).clip(width)).collect()
}

/// A cell that names a project by the last part of its path or address.
pub fn project(place: &str) -> Line {
    Line::plain(place.rsplit('/').next().unwrap_or_default()).clip(NAME_COLUMNS)
}

/// Names on the left and values on the right. A name with no value is left out.
pub fn fields(mut fields: Vec<(&str, Vec<Line>)>, width: usize) -> Vec<Line> {
    fields.retain(|(_, value)| !value.is_empty());
    let column = fields.iter().map(|(name, _)| name.len() + GAP).max().unwrap_or(0);
    let label = |name: &str| Line::styled(&format!("{name:column$}"), theme::DIM);
    fields.into_iter().flat_map(|(name, value)| text::hang(&label(name), value, width)).collect()
}

/// A table whose first row is its header. Nothing is cut: cells wrap, and where even that
/// cannot fit, each row becomes a list of its cells.
pub fn grid(rows: &[Vec<Line>], alignments: &[Alignment], width: usize) -> Vec<Line> {
    let Some((header, body)) = rows.split_first() else { return Vec::new() };
    let room = width.saturating_sub(GAP * alignments.len().saturating_sub(1));
    let Some(widths) = shrink(natural_widths(rows, alignments.len()), room) else {
        return records(header, body, width);
    };
    let wrapped = |row: &Vec<Line>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| cell.wrap(*width)).collect();
        let slice =
            |at| cells.iter().map(|cell| cell.get(at).cloned().unwrap_or_default()).collect::<Vec<Line>>();
        let height = cells.iter().map(Vec::len).max().unwrap_or(0);
        (0..height).map(|at| join(&slice(at), &widths, alignments)).collect::<Vec<_>>()
    };
    let rule: Vec<_> = widths.iter().map(|width| Line::styled(&"─".repeat(*width), theme::DIM)).collect();
    [header, &rule].into_iter().chain(body).flat_map(wrapped).collect()
}

fn records(header: &[Line], body: &[Vec<Line>], width: usize) -> Vec<Line> {
    if body.is_empty() {
        return header.iter().flat_map(|name| name.wrap(width)).collect();
    }
    let field = |(name, cell): (&Line, &Line)| name.clone().with(": ", theme::DIM).then(cell).wrap(width);
    let records: Vec<Vec<Line>> =
        body.iter().map(|row| header.iter().zip(row).flat_map(field).collect()).collect();
    records.join(&Line::default())
}

fn natural_widths(rows: &[Vec<Line>], columns: usize) -> Vec<usize> {
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or(0);
    (0..columns).map(widest).collect()
}

/// Narrows the widest columns until all fit the room.
fn shrink(widths: Vec<usize>, room: usize) -> Option<Vec<usize>> {
    let capped = |cap: usize| widths.iter().map(move |width| cap.min(*width));
    let widest = widths.iter().copied().max()?.min(room).max(MIN_COLUMN);
    (MIN_COLUMN..=widest)
        .rev()
        .find(|cap| capped(*cap).sum::<usize>() <= room)
        .map(|cap| capped(cap).collect())
}

fn join(cells: &[Line], widths: &[usize], alignments: &[Alignment]) -> Line {
    let mut line = Line::default();
    // Padding is written only before text, so that no line ends in spaces.
    let mut owed = 0;
    for ((cell, width), alignment) in cells.iter().zip(widths).zip(alignments) {
        let slack = width.saturating_sub(cell.width());
        let before = match alignment {
            Alignment::None | Alignment::Left => 0,
            Alignment::Center => slack / 2,
            Alignment::Right => slack,
        };
        owed += before;
        if !cell.is_empty() {
            line = line.then(&Line::spaces(std::mem::take(&mut owed))).then(cell);
        }
        owed += slack - before + GAP;
    }
    line
}
