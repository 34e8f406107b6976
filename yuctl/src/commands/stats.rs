//! `yuctl stats`

use std::process::ExitCode;

use clap::value_parser;
use serde::Serialize;
use yu_proto::v1::{GetStatsResponse, Share, Spending};

use crate::client::{call, connect, stats_request};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{table, theme, units};
use crate::terminal::Console;

/// How many rows of each breakdown the overview has.
const OVERVIEW_ROWS: usize = 10;
const BAR_COLUMNS: usize = 16;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Stats {
    /// List one breakdown in full
    #[arg(long)]
    by: Option<Breakdown>,
    /// Count only the last N days; 1 is today
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    days: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Breakdown {
    Day,
    Project,
    Model,
    Agent,
}

/// A share whose name is under its breakdown's word.
#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    name: std::collections::BTreeMap<&'a str, &'a str>,
    #[serde(flatten)]
    spending: Option<Spending>,
}

impl Stats {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let stats = call!(connect().await?, stats.get_stats(stats_request(self.days.unwrap_or(0)))).await?;
        match self.by {
            None => console.show(&stats.total, || overview(&stats, console.width()))?,
            Some(by) => {
                let shares = by.shares(&stats);
                let rows: Vec<_> = shares
                    .iter()
                    .map(|share| Row {
                        name: [(by.word(), share.name.as_str())].into(),
                        spending: share.spending,
                    })
                    .collect();
                console.show_all(&rows, || by.listing(shares, console.width()))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Breakdown {
    fn word(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Project => "project",
            Self::Model => "model",
            Self::Agent => "agent",
        }
    }

    fn shares(self, stats: &GetStatsResponse) -> &[Share] {
        match self {
            Self::Day => &stats.by_day,
            Self::Project => &stats.by_project,
            Self::Model => &stats.by_model,
            Self::Agent => &stats.by_agent,
        }
    }

    /// The newest days, or the costliest of anything else.
    fn excerpt(self, stats: &GetStatsResponse, width: usize) -> Vec<Line> {
        let shares = self.shares(stats);
        let hidden = shares.len().saturating_sub(OVERVIEW_ROWS);
        let shown = if self == Self::Day { &shares[hidden..] } else { &shares[..shares.len() - hidden] };
        let more = format!("… and {hidden} more: `yuctl stats --by {}`", self.word());
        let more = (hidden > 0).then(|| Line::styled(&more, theme::DIM).clip(width));
        [Line::default()].into_iter().chain(self.listing(shown, width)).chain(more).collect()
    }

    fn listing(self, shares: &[Share], width: usize) -> Vec<Line> {
        let most = shares.iter().map(|share| share.spending.unwrap_or_default().usd).fold(0.0, f64::max);
        let row = |share: &Share| {
            let Spending { hit, miss, output, usd, saved_usd, .. } = share.spending.unwrap_or_default();
            let name = match self {
                Self::Project => table::project(&share.name),
                Self::Day | Self::Model | Self::Agent => Line::plain(&share.name).clip(table::NAME_COLUMNS),
            };
            let figures = [hit, miss, output]
                .map(units::tokens)
                .into_iter()
                .chain([saved_usd, usd].map(units::dollars));
            let mut cells = vec![name];
            cells.extend(figures.map(|figure| Line::plain(&figure)));
            cells.extend((self == Self::Day && most > 0.0).then(|| bar(usd / most)));
            cells
        };
        let header = [&self.word().to_uppercase(), "HIT", "MISS", "OUTPUT", "SAVED", "COST", ""];
        table::listing(&header, shares.iter().map(row).collect(), width)
    }
}

fn overview(stats: &GetStatsResponse, width: usize) -> Vec<Line> {
    let [total, today, month] = [stats.total, stats.today, stats.this_month].map(Option::unwrap_or_default);
    if total.requests == 0 {
        return vec![Line::plain("Nothing was spent.")];
    }
    let [hit, miss, output] = [total.hit, total.miss, total.output].map(units::tokens);
    let [usd, saved, today, month] = [total.usd, total.saved_usd, today.usd, month.usd].map(units::dollars);
    let (requests, rate) =
        (units::count(total.requests as usize, "request"), units::hit_rate(total.hit, total.miss));
    let totals = [
        ("Cost", format!("{usd} for {requests} · {today} today · {month} this month")),
        ("Tokens", format!("{hit} hit · {miss} miss · {output} output")),
        ("Cache", format!("{rate} of the input, which saved {saved}")),
    ];
    let mut lines = table::fields(totals.map(|(name, text)| (name, vec![Line::plain(&text)])).into(), width);
    let breakdowns = [Breakdown::Day, Breakdown::Project, Breakdown::Model, Breakdown::Agent];
    lines.extend(breakdowns.into_iter().flat_map(|by| by.excerpt(stats, width)));
    lines
}

/// `share` is from 0 to 1. Anything above 0 shows.
fn bar(share: f64) -> Line {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share * (BAR_COLUMNS * 8) as f64).ceil() as usize;
    Line::styled(&("█".repeat(eighths / 8) + EIGHTHS[eighths % 8]), theme::ACCENT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::text::unstyled;

    #[test]
    fn the_overview_charts_the_newest_days_and_its_text_is_harmless() {
        let spending = |n: u64| {
            let usd = n as f64 * 0.04;
            Some(Spending {
                hit: n * 900_000,
                miss: n * 30_000,
                output: n * 700,
                usd,
                saved_usd: usd * 6.5,
                requests: n,
            })
        };
        let share = |name: &str, n| Share { name: name.into(), spending: spending(n) };
        let stats = GetStatsResponse {
            total: spending(78),
            today: spending(12),
            this_month: spending(78),
            by_day: (1..=12).map(|day| share(&format!("2027-01-{day:02}"), day)).collect(),
            by_project: vec![share("/home/ada/项目", 70), share("/srv/\x1b[2Jwipe", 8)],
            by_model: vec![share("deepseek-flash", 78)],
            by_agent: vec![share("coding", 78)],
        };
        insta::assert_snapshot!(unstyled(&overview(&stats, 80)));
    }
}
