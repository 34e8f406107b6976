//! `yuctl pools`

use std::process::ExitCode;

use yu_proto::v1::{ListPoolsRequest, Pool};

use crate::client::{all_pages, connect};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{table, units};
use crate::terminal::{Console, now_ms};

pub async fn execute(console: &Console) -> Result<ExitCode> {
    let pools = all_pages!(connect().await?, sessions.list_pools(ListPoolsRequest::default()).pools).await?;
    if pools.is_empty() {
        console.remark("No pools yet. A project's first run makes one.");
    } else {
        console.show_all(&pools, || listing(&pools, now_ms(), console.width()))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn listing(pools: &[Pool], now_ms: i64, width: usize) -> Vec<Line> {
    let age = |time_ms| if time_ms == 0 { "never".into() } else { units::age(time_ms, now_ms) };
    let row = |pool: &Pool| {
        let cells = [
            units::short_id(&pool.pool),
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
