//! `yuctl route`

use std::path::Path;
use std::process::ExitCode;

use serde_json::json;
use yu_proto::v1::{RouteRequest, Routed};

use super::run::Routing;
use super::run::task::Task;
use crate::caller::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{table, theme};
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Route {
    #[command(flatten)]
    task: Task,
    #[command(flatten)]
    routing: Routing,
}

impl Route {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let (task, options) = (self.task.read()?, Some(self.routing.into()));
        let request = RouteRequest { task, caller: Some(caller(Path::new("."))?), options };
        let response = call!(connect().await?, runs.route(request)).await?;
        let Routed { agent_type, model, effort, reason, model_reason } = response.routed.unwrap_or_default();
        let because = |choice: &str, why: &str| match why {
            "" => vec![Line::plain(choice)],
            _ => vec![Line::plain(choice).with(&format!(" · {why}"), theme::DIM)],
        };
        let fields = vec![
            ("agent", because(&agent_type, &reason)),
            ("model", because(&model, &model_reason)),
            ("effort", because(&effort, "")),
        ];
        let choice = json!({
            "agent": agent_type, "model": model, "effort": effort,
            "reason": reason, "model_reason": model_reason, "unclear": response.unclear,
        });
        console.show(&choice, || table::fields(fields, console.width()))?;
        Ok(ExitCode::SUCCESS)
    }
}
