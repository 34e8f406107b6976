//! `yuctl config`

use std::process::ExitCode;

use yu_proto::v1::{Configuration, Setting};

use crate::client::launch;
use crate::error::Result;
use crate::render::text::Line;
use crate::render::theme;
use crate::terminal::Console;

/// Where origins are aligned, after the settings that are short enough.
const ORIGIN_COLUMN: usize = 52;

pub async fn execute(console: &Console) -> Result<ExitCode> {
    let configuration: Configuration = launch::report("config").await?;
    console.show(&configuration, || {
        let ignored = configuration.ignored.iter().map(|why| Line::styled(&format!("# {why}"), theme::WARN));
        configuration.settings.iter().map(describe).chain(ignored).collect()
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe(Setting { name, value, origin }: &Setting) -> Line {
    let line = match value {
        Some(value) => Line::plain(&format!("{name} = {value}")),
        None => Line::plain(name).with(" is unset", theme::DIM),
    };
    let gap = Line::spaces(ORIGIN_COLUMN.saturating_sub(line.width()));
    line.then(&gap)
        .with(&format!("  # {origin}"), if origin == "default" { theme::DIM } else { theme::ACCENT })
}
