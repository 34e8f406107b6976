//! `knowledge`: ranked search of the workspace's documents and doc comments.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use yu_proto::v1::KnowledgeHit;

use super::{Access, Arguments, Desk, Observation, Tool, ToolError, lenient, parse, text_of};
use crate::knowledge::{self, Query};

#[derive(Deserialize)]
struct Args {
    query: String,
    #[serde(default, deserialize_with = "lenient::count")]
    limit: Option<u64>,
}

pub struct Knowledge;

#[async_trait]
impl Tool for Knowledge {
    fn name(&self) -> &str {
        "knowledge"
    }

    fn right(&self) -> &str {
        "grep"
    }

    fn access(&self) -> Access {
        Access::Reads
    }

    fn help(&self) -> Option<&str> {
        Some(
            "{query, limit?}: ranked search of the project's documents and doc comments, by a few key words.",
        )
    }

    fn subject(&self, arguments: &Arguments) -> String {
        text_of(arguments, &["query"])
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let Args { query, limit } = parse(arguments)?;
        let limit = limit.unwrap_or(0).try_into().unwrap_or(u32::MAX);
        let hits = knowledge::search(desk.changes.tree(), &Query::parse(&query)?, limit).await?;
        let lead = match hits.first() {
            None => "No document or doc comment matches. Try fewer or other words, or grep.",
            Some(hit) if hit.partial => "No passage has all the words. These have some:\n",
            Some(_) => "",
        };
        let show = |KnowledgeHit { path, line, heading, snippet, .. }: &KnowledgeHit| {
            let place = format!("{}:{line} {heading}", desk.workspace.display(path.as_ref()));
            format!("{}\n  {snippet}", place.trim_end())
        };
        let shown: Vec<_> = hits.iter().map(show).collect();
        Ok(Observation::new(lead.to_owned() + &shown.join("\n"), format!("{} found", hits.len())))
    }
}
