//! `yuctl knowledge`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use yu_proto::Problem;
use yu_proto::v1::{
    GetKnowledgeStatusRequest, IndexKnowledgeRequest, IndexKnowledgeResponse, Project, SearchKnowledgeRequest,
};

use crate::caller;
use crate::client::{Client, call, connect};
use crate::error::Result;
use crate::render::{Frame, knowledge};
use crate::terminal::{Console, Format, Screen};

/// The bar is drawn this often, so an update that takes less shows none.
const TICK: Duration = Duration::from_millis(80);

#[derive(Debug, PartialEq, clap::Args)]
pub struct Knowledge {
    /// The project's folder
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    workspace: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, PartialEq, clap::Subcommand)]
enum Action {
    /// Build the index now, or check it against every file
    Index,
    /// Find the passages that hold these words, the best first
    Search {
        /// The words to look for
        #[arg(required = true)]
        query: Vec<String>,
        /// The most passages to show
        #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=100))]
        limit: u32,
    },
    /// Show what the index holds, and which files were left out
    Status,
}

impl Knowledge {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let project = Some(caller::project(&self.workspace)?);
        let mut client = connect().await?;
        match self.action {
            Action::Index => {
                let request = IndexKnowledgeRequest { project: project.clone(), trust_watcher: false };
                index(&mut client, request, console).await?;
                status(client, project, console).await
            }
            Action::Search { query, limit } => {
                search(client, SearchKnowledgeRequest { project, query: query.join(" "), limit }, console)
                    .await
            }
            Action::Status => status(client, project, console).await,
        }
    }
}

async fn index(client: &mut Client, request: IndexKnowledgeRequest, console: &Console) -> Result<()> {
    let mut steps = call!(client, knowledge.index_knowledge(request)).await?;
    let (mut screen, mut latest) = (Screen::new(console), IndexKnowledgeResponse::default());
    let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + TICK, TICK);
    loop {
        tokio::select! {
            step = steps.message() => match step.map_err(Problem::from)? {
                Some(step) => latest = step,
                None => return Ok(()),
            },
            _ = ticks.tick(), if console.format() == Format::Text => {
                screen.draw(Frame { live: vec![knowledge::progress(latest)], ..Frame::default() })?;
            }
        }
    }
}

/// Exits with 1 if nothing is found, as `grep` does.
async fn search(mut client: Client, request: SearchKnowledgeRequest, console: &Console) -> Result<ExitCode> {
    // The search would do this itself, but without a word on how far it has come.
    if console.format() == Format::Text {
        let update = IndexKnowledgeRequest { project: request.project.clone(), trust_watcher: true };
        index(&mut client, update, console).await?;
    }
    let hits = call!(client, knowledge.search_knowledge(request)).await?.hits;
    match hits.first() {
        None => console.remark("No document or doc comment matches."),
        Some(hit) if hit.partial => console.remark("No passage has all the words. These have some."),
        Some(_) => {}
    }
    console.show_all(&hits, || knowledge::hits(&hits, console.width()))?;
    Ok(if hits.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn status(mut client: Client, project: Option<Project>, console: &Console) -> Result<ExitCode> {
    let status = call!(client, knowledge.get_knowledge_status(GetKnowledgeStatusRequest { project })).await?;
    console.show(&status, || knowledge::status(&status, console.width()))?;
    Ok(ExitCode::SUCCESS)
}
