//! How a run ended.

use yu_proto::v1::{Check, RunResult};

use super::steps;
use crate::render::text::{self, Line};
use crate::render::{shipment, table, theme, units};

const LISTED: usize = 12;
const INDENT: usize = 2;

pub fn summary(result: &RunResult, width: usize) -> Vec<Line> {
    let look = theme::outcome(result.outcome());
    let mut figures =
        vec![String::new(), units::count(result.steps as usize, "step"), units::duration(result.elapsed_ms)];
    figures.retain(|figure| figure != "0 steps");
    figures.extend(units::spending(result.usage.unwrap_or_default()));
    let headline = Line::styled(look.word, look.style.bold()).with(&figures.join(" · "), theme::DIM);
    let tests = result.tests.clone().unwrap_or_default();
    let fields = vec![
        ("files", listed(&result.files)),
        ("check", result.check.iter().map(check).collect()),
        ("shipped", result.shipment.as_deref().map(shipment::delivered).unwrap_or_default()),
        ("removed", listed(&tests.removed)),
        ("skipped", listed(&tests.skipped)),
        ("edited tests", listed(&tests.edited_files)),
        ("failed before", listed(&tests.failed_before)),
        ("cause", Line::each(&result.cause, look.style)),
        ("note", result.notes.iter().flat_map(|note| Line::each(note, theme::PLAIN)).collect()),
        ("hint", Line::each(&result.hint, theme::PLAIN)),
    ];
    let mut lines =
        text::hang(&Line::styled(look.mark, look.style).with(" ", theme::PLAIN), vec![headline], width);
    lines.extend(text::indent(table::fields(fields, width.saturating_sub(INDENT)), INDENT));
    lines
}

fn listed(names: &[String]) -> Vec<Line> {
    let mut lines: Vec<Line> = names.iter().take(LISTED).map(|name| Line::plain(name)).collect();
    if names.len() > LISTED {
        lines.push(Line::styled(&format!("… and {} more", names.len() - LISTED), theme::DIM));
    }
    lines
}

fn check(check: &Check) -> Line {
    Line::headline(&check.command, theme::PLAIN).with(&format!(" · {}", steps::verdict(check)), theme::DIM)
}
