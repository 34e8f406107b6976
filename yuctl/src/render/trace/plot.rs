//! Hits, misses and cost for each request, as SVG.
//!
//! Each has a panel and a scale of its own, because beside the hits the misses would vanish. Horizontal
//! positions are percentages, so the bars fit any window while the labels keep their size.

use yu_proto::v1::Usage;
use yu_proto::v1::event::Kind;

use super::html::escape;
use super::{Timeline, rows};
use crate::render::units;

const LABEL_HEIGHT: usize = 26;
const BARS_HEIGHT: usize = 64;
const PANEL_HEIGHT: usize = LABEL_HEIGHT + BARS_HEIGHT;
const AXIS_HEIGHT: usize = 20;
/// A short run leaves room free instead of getting very wide bars.
const MIN_COLUMNS: usize = 20;
const MAX_TICKS: usize = 10;

struct Panel {
    name: &'static str,
    class: &'static str,
    value: fn(Usage) -> f64,
    show: fn(f64) -> String,
}

const PANELS: [Panel; 3] = [
    Panel { name: "Cache hits", class: "good", value: |usage| usage.hit as f64, show: tokens },
    Panel { name: "Cache misses", class: "warn", value: |usage| usage.miss as f64, show: tokens },
    Panel { name: "Cost", class: "accent", value: |usage| usage.usd, show: units::dollars },
];

struct Column {
    seq: u64,
    /// Such as "7", or "1.2:7" for a sub-agent's. Absent for a compaction.
    step: Option<String>,
    usage: Usage,
}

/// Nothing, for a run that made no request.
pub fn plot(timeline: &Timeline) -> String {
    let columns = columns(timeline);
    if columns.is_empty() {
        return String::new();
    }
    let peaks =
        PANELS.map(|panel| columns.iter().map(|column| (panel.value)(column.usage)).fold(0.0, f64::max));
    let pitch = 100.0 / columns.len().max(MIN_COLUMNS) as f64;
    let (floor, every) = (PANEL_HEIGHT * PANELS.len(), tick_interval(columns.len()));
    let mut svg = format!(
        "<h2>Each step</h2>\n<svg width=\"100%\" height=\"{}\" aria-label=\"Cache hits, misses and cost for each step\">\n",
        floor + AXIS_HEIGHT
    );
    for (index, (panel, peak)) in PANELS.iter().zip(peaks).enumerate() {
        svg += &frame(panel, peak, index * PANEL_HEIGHT);
    }
    for (index, column) in columns.iter().enumerate() {
        let left = index as f64 * pitch;
        svg += &bars(column, &peaks, left, pitch);
        if let Some(step) = column.step.as_deref().map(escape).filter(|_| (index + 1) % every == 0) {
            let (x, y) = (left + pitch / 2.0, floor + AXIS_HEIGHT - 4);
            svg += &format!(r#"<text x="{x:.3}%" y="{y}" text-anchor="middle" class="dim">{step}</text>"#);
        }
    }
    svg + "</svg>\n"
}

fn columns(timeline: &Timeline) -> Vec<Column> {
    let events = timeline.entries.iter().map(|entry| &entry.event);
    let columns = events.filter_map(|event| match event.kind.as_ref()? {
        Kind::Reply(reply) => {
            let colon = if event.agent.is_empty() { "" } else { ":" };
            Some(Column {
                seq: event.seq,
                step: Some(format!("{}{colon}{}", event.agent, reply.step)),
                usage: reply.usage?,
            })
        }
        Kind::Compaction(compaction) => Some(Column { seq: event.seq, step: None, usage: compaction.usage? }),
        _ => None,
    });
    columns.collect()
}

/// A panel's name, and the lines at its peak and at zero.
fn frame(panel: &Panel, peak: f64, top: usize) -> String {
    let Panel { name, show, .. } = panel;
    let (ceiling, floor, peak) = (top + LABEL_HEIGHT, top + PANEL_HEIGHT, escape(&show(peak)));
    let label = ceiling - 5;
    format!(
        r#"<text y="{label}" class="bold">{name}</text><text x="100%" y="{label}" text-anchor="end" class="dim">at most {peak}</text>
<line x2="100%" y1="{ceiling}" y2="{ceiling}" stroke-dasharray="2 4"/><line x2="100%" y1="{floor}" y2="{floor}"/>
"#
    )
}

/// One request in every panel. Pointing at it gives its figures, and a click its row.
fn bars(column: &Column, peaks: &[f64], left: f64, pitch: f64) -> String {
    let Column { seq, usage, .. } = *column;
    let name = column.step.as_ref().map_or("compaction".into(), |step| format!("step {step}"));
    let title = escape(&format!("{name} · {} · {}", rows::tokens(usage), units::dollars(usage.usd)));
    let full = PANEL_HEIGHT * PANELS.len();
    let mut link = format!(
        r##"<a href="#e{seq}"><title>{title}</title><rect x="{left:.3}%" width="{pitch:.3}%" height="{full}" class="lane"/>"##
    );
    let (x, width) = (left + pitch * 0.1, pitch * 0.8);
    for (index, (Panel { class, value, .. }, peak)) in PANELS.iter().zip(peaks).enumerate() {
        if value(usage) > 0.0 {
            let height = (value(usage) / peak * BARS_HEIGHT as f64).max(1.0);
            let y = ((index + 1) * PANEL_HEIGHT) as f64 - height;
            link += &format!(
                r#"<rect x="{x:.3}%" y="{y:.1}" width="{width:.3}%" height="{height:.1}" class="{class}"/>"#
            );
        }
    }
    link + "</a>\n"
}

/// The first of 1, 2, 5, 10, 20… that gives few enough ticks.
fn tick_interval(columns: usize) -> usize {
    let mut round = (0..9).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_usize.pow(power)));
    round.find(|every| columns / every <= MAX_TICKS).unwrap_or(columns)
}

fn tokens(count: f64) -> String {
    format!("{} tokens", units::tokens(count as u64))
}
