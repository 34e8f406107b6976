//! `yuctl ps`

use std::process::ExitCode;

use yu_proto::v1::Run;

use crate::client::connect;
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{table, theme, units};
use crate::terminal::{Console, now_ms};

const RECENT_RUNS: u32 = 20;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Ps {
    /// Also list the runs that ended most recently
    #[arg(short, long)]
    all: bool,
}

impl Ps {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let mut client = connect().await?;
        let runs = client.all_runs(if self.all { RECENT_RUNS } else { 0 }).await?;
        if runs.is_empty() {
            console.remark(if self.all {
                "No runs yet."
            } else {
                "No active runs. `yuctl ps --all` lists recent ones."
            });
        } else {
            console.show_all(&runs, || listing(&runs, now_ms(), console.width()))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn listing(runs: &[Run], now_ms: i64, width: usize) -> Vec<Line> {
    let row = |run: &Run| {
        vec![
            Line::plain(&run.run),
            theme::state(run),
            Line::plain(&units::age(run.started_ms, now_ms)),
            Line::plain(&units::dollars(run.usage.unwrap_or_default().usd)),
            table::project(&run.workspace),
            Line::headline(&run.title, theme::PLAIN),
        ]
    };
    table::listing(&["RUN", "STATE", "AGE", "COST", "PROJECT", "TASK"], runs.iter().map(row).collect(), width)
}

#[cfg(test)]
mod tests {
    use yu_proto::v1::{Outcome, RunState, Usage};

    use super::*;
    use crate::render::text::unstyled;

    #[test]
    fn runs_are_aligned_and_their_text_is_harmless() {
        let ended = Run {
            run: "k3f9a2".into(),
            state: RunState::Ended.into(),
            outcome: Outcome::Verified.into(),
            title: "Fix the failing test in the parser and the lexer".into(),
            workspace: "/home/ada/项目".into(),
            usage: Some(Usage { usd: 0.0058, ..Usage::default() }),
            ..Run::default()
        };
        let active = Run {
            run: "p07c1d".into(),
            state: RunState::Running.into(),
            title: "\x1b[2Jwipe\nsecond line".into(),
            workspace: "/srv/a\rb".into(),
            started_ms: 7_190_000,
            ..Run::default()
        };
        insta::assert_snapshot!(unstyled(&listing(&[ended, active], 7_200_000, 70)));
    }
}
