//! `yuctl backends`

use std::process::ExitCode;

use yu_proto::v1::{BackendState, ListBackendsRequest};

use crate::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::table;
use crate::render::text::Line;
use crate::terminal::Console;

pub async fn execute(console: &Console) -> Result<ExitCode> {
    let request = ListBackendsRequest { caller: Some(caller::without_directory()) };
    let backends = call!(connect().await?, ships.list_backends(request)).await?.backends;
    let row = |it: &BackendState| {
        let name = if it.is_default { format!("{} (default)", it.name) } else { it.name.clone() };
        let program = if it.program.is_empty() { "built in" } else { &it.program };
        let (state, details) = match it.available {
            true => ("ready", format!("{program}; credentials: {}", it.credential)),
            false => ("unavailable", it.reason.clone()),
        };
        [&name, state, &details].map(Line::plain).into()
    };
    let heads = ["BACKEND", "STATE", "DETAILS"];
    console.show_all(&backends, || {
        table::listing(&heads, backends.iter().map(row).collect(), console.width())
    })?;
    Ok(ExitCode::SUCCESS)
}
