//! `yuctl agents`

use std::path::Path;
use std::process::ExitCode;

use yu_proto::v1::{AgentType, ListAgentTypesRequest};

use crate::caller::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::table;
use crate::render::text::Line;
use crate::terminal::Console;

pub async fn execute(console: &Console) -> Result<ExitCode> {
    let request = ListAgentTypesRequest { caller: Some(caller(Path::new("."))?) };
    let types = call!(connect().await?, runs.list_agent_types(request)).await?.types;
    let row = |it: &AgentType| {
        let model = if it.model.is_empty() { "routed" } else { &it.model };
        let does = if it.source.is_empty() {
            it.description.clone()
        } else {
            format!("{} ({})", it.description, it.source)
        };
        [&it.name, model, &it.effort, &it.steps.to_string(), does.trim()].map(Line::plain).into()
    };
    let heads = ["TYPE", "MODEL", "EFFORT", "STEPS", "DOES"];
    console.show_all(&types, || table::listing(&heads, types.iter().map(row).collect(), console.width()))?;
    Ok(ExitCode::SUCCESS)
}
