//! Where shipments stand.

use yu_proto::v1::{Shipment, ShipmentState};

use super::text::Line;
use super::{table, theme, units};

pub fn listing(shipments: &[Shipment], now_ms: i64, width: usize) -> Vec<Line> {
    let row = |shipment: &Shipment| {
        let pull_request =
            if shipment.pull_request == 0 { String::new() } else { format!("#{}", shipment.pull_request) };
        vec![
            Line::plain(&shipment.run),
            state(shipment),
            Line::plain(&units::age(shipment.started_ms, now_ms)),
            table::project(shipment.repo.trim_end_matches(".git")),
            Line::plain(&pull_request),
            Line::headline(&shipment.title, theme::PLAIN),
        ]
    };
    table::listing(
        &["RUN", "STATE", "AGE", "REPO", "PR", "TITLE"],
        shipments.iter().map(row).collect(),
        width,
    )
}

pub fn status(shipment: &Shipment, width: usize) -> Vec<Line> {
    let plain = |text: &str| Line::each(text, theme::PLAIN);
    let reactions =
        Some(shipment.reactions).filter(|count| *count > 0).map(|count| Line::plain(&count.to_string()));
    let fields = vec![
        ("title", plain(&shipment.title)),
        ("state", vec![state(shipment)]),
        ("run", plain(&shipment.run)),
        ("repository", plain(&shipment.repo)),
        ("branch", plain(&format!("{}, for {}", shipment.branch, shipment.base))),
        ("backend", plain(&shipment.backend)),
        ("pushed", plain(&shipment.pushed)),
        ("pull request", plain(&shipment.url)),
        ("reactions", reactions.into_iter().collect()),
        ("checkout", plain(&shipment.checkout)),
        (
            "blocked by",
            shipment.obstacles.iter().map(|it| Line::styled(&it.to_string(), theme::BAD)).collect(),
        ),
        ("needs you", Line::each(&shipment.attention, theme::WARN)),
    ];
    table::fields(fields, width)
}

/// What a run's summary says of its shipment.
pub fn delivered(shipment: &Shipment) -> Vec<Line> {
    if shipment.pushed.is_empty() {
        return vec![Line::plain("nothing")];
    }
    let branch =
        Line::plain(&shipment.branch).with(&format!(" · {}", units::short_id(&shipment.pushed)), theme::DIM);
    [branch].into_iter().chain(Line::each(&shipment.url, theme::ACCENT)).collect()
}

fn state(shipment: &Shipment) -> Line {
    let (word, style) = match shipment.state() {
        state if !state.is_final() && !shipment.attention.is_empty() => ("stuck", theme::BAD),
        ShipmentState::Provisioning => ("provisioning", theme::ACCENT),
        ShipmentState::Working => ("working", theme::ACCENT),
        ShipmentState::Scanning => ("scanning", theme::ACCENT),
        ShipmentState::Blocked => ("blocked", theme::BAD),
        ShipmentState::Pushing => ("pushing", theme::ACCENT),
        ShipmentState::Opening => ("opening", theme::ACCENT),
        ShipmentState::Open if shipment.ready => ("ready", theme::GOOD),
        ShipmentState::Open => ("open", theme::PLAIN),
        ShipmentState::Pushed => ("pushed", theme::GOOD),
        ShipmentState::Merged => ("merged", theme::GOOD),
        ShipmentState::Empty => ("empty", theme::DIM),
        ShipmentState::Closed => ("closed", theme::DIM),
        ShipmentState::Abandoned => ("abandoned", theme::DIM),
        ShipmentState::Unspecified => ("unknown", theme::DIM),
    };
    Line::styled(word, style)
}
