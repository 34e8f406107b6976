//! `yuctl pools`

use std::process::ExitCode;

use yu_proto::Paths;
use yu_proto::v1::Pool;

use crate::client::Client;
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{table, units};
use crate::terminal::{Console, now_ms};

const ID_CHARS: usize = 10;

pub async fn execute(console: &Console) -> Result<ExitCode> {
    let pools = Client::connect_or_start(&Paths::from_env()?).await?.pools().await?;
    if pools.is_empty() {
        console.remark("No pools yet. A project's first run makes one.");
    } else {
        console.show_all(&pools, || listing(&pools, now_ms(), console.width()))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn listing(pools: &[Pool], now_ms: i64, width: usize) -> Vec<Line> {
    let age =
        |time_ms| if time_ms == 0 { "never".into() } else { units::age(units::between(time_ms, now_ms)) };
    let row = |pool: &Pool| {
        let cells = [
            pool.pool.chars().take(ID_CHARS).collect(),
            units::tokens(pool.tokens),
            age(pool.created_ms),
            age(pool.used_ms),
            pool.sessions.to_string(),
            units::hit_rate(pool.hit, pool.miss),
            pool.workspace.clone(),
        ];
        cells.map(|cell| Line::plain(&cell)).into()
    };
    let header = ["POOL", "TOKENS", "AGE", "USED", "SESSIONS", "HIT RATE", "PROJECT"];
    table::listing(&header, pools.iter().map(row).collect(), width)
}
