//! `yuctl memory`

use std::path::Path;
use std::process::ExitCode;

use clap::value_parser;
use yu_proto::Problem;
use yu_proto::v1::{
    DeleteFactRequest, GetWorkingStateRequest, ListFactsRequest, ListRecentRunsRequest, ListSessionsRequest,
    Project, SearchMemoryRequest, SetFactRequest, WorkingState,
};

use crate::caller;
use crate::client::{Client, call, connect};
use crate::error::Result;
use crate::render::memory;
use crate::render::text::Line;
use crate::terminal::{Console, now_ms};

const UNITS: [(&str, u64); 6] = [("", 1), ("s", 1), ("m", 60), ("h", 3_600), ("d", 86_400), ("w", 604_800)];

#[derive(Debug, PartialEq, clap::Subcommand)]
pub enum Memory {
    /// Store a fact, which the runs that it bears on are told
    FactSet {
        /// Its subject, in a few words
        key: String,
        /// What is to be known of it
        #[arg(allow_hyphen_values = true)]
        value: String,
        /// Forget it after this long, such as 90s, 30m, 12h, 7d or 2w
        #[arg(long, visible_alias = "ttl", value_name = "TIME", value_parser = seconds)]
        expires: Option<u64>,
        #[command(flatten)]
        scope: Scope,
    },
    /// Delete a fact
    FactDel {
        /// Its subject, as `yuctl memory facts` shows it
        key: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// List this project's facts, and the global ones
    Facts(Scope),
    /// List this project's last runs, with their outcomes and files
    Recent {
        /// At most this many
        #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=100))]
        limit: u32,
    },
    /// Find facts and recent runs
    Search {
        /// The words to look for
        #[arg(required = true)]
        query: Vec<String>,
        #[command(flatten)]
        scope: Scope,
    },
    /// Show the plan, to-do list and open questions of a conversation
    State {
        /// By default this project's most recent one
        session: Option<String>,
    },
}

#[derive(Debug, PartialEq, clap::Args)]
pub struct Scope {
    /// The facts that hold in every project, instead of this project's
    #[arg(long, short)]
    global: bool,
}

impl Scope {
    fn project(&self) -> Result<Option<Project>, Problem> {
        if self.global { Ok(None) } else { here() }
    }
}

fn here() -> Result<Option<Project>, Problem> {
    caller::project(Path::new(".")).map(Some)
}

fn seconds(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = UNITS.iter().find(|(name, _)| *name == unit);
    let seconds =
        number.parse::<u64>().ok().zip(unit).and_then(|(number, (_, length))| number.checked_mul(*length));
    seconds.filter(|seconds| *seconds > 0).ok_or("expected a time above 0, such as 90s, 30m, 12h, 7d or 2w")
}

impl Memory {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let (mut client, width) = (connect().await?, console.width());
        match self {
            Self::FactSet { key, value, expires, scope } => {
                let request = SetFactRequest { project: scope.project()?, key, value, ttl_seconds: expires };
                let fact = call!(client, memory.set_fact(request)).await?.fact.unwrap_or_default();
                console.show(&fact, || vec![Line::plain(&format!("Stored `{}`.", fact.key))])?;
            }
            Self::FactDel { key, scope } => {
                let request = DeleteFactRequest { project: scope.project()?, key };
                let fact = call!(client, memory.delete_fact(request)).await?.fact.unwrap_or_default();
                console.show(&fact, || vec![Line::plain(&format!("Deleted `{}`.", fact.key))])?;
            }
            Self::Facts(scope) => facts(&mut client, scope.project()?, console).await?,
            Self::Recent { limit } => {
                let request = ListRecentRunsRequest { project: here()?, limit };
                let runs = call!(client, memory.list_recent_runs(request)).await?.runs;
                if runs.is_empty() {
                    console.remark("No run has ended in this project yet.");
                }
                console.show_all(&runs, || memory::runs(&runs, now_ms(), width))?;
            }
            Self::Search { query, scope } => {
                let request = SearchMemoryRequest { project: scope.project()?, query: query.join(" ") };
                let found = call!(client, memory.search_memory(request)).await?;
                if found.facts.is_empty() && found.runs.is_empty() {
                    console.remark("Nothing is remembered of that.");
                }
                console.show_all(&found.facts, || memory::facts(&found.facts, now_ms(), width))?;
                console.show_all(&found.runs, || memory::runs(&found.runs, now_ms(), width))?;
            }
            Self::State { session } => {
                let state = state(&mut client, session).await?;
                if state == WorkingState::default() {
                    console.remark("That conversation has no working state.");
                }
                console.show(&state, || memory::state(&state, width))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn facts(client: &mut Client, project: Option<Project>, console: &Console) -> Result<()> {
    let mut request = ListFactsRequest { project, ..Default::default() };
    loop {
        let page = call!(client, memory.list_facts(request.clone())).await?;
        if page.facts.is_empty() && request.page_token.is_empty() {
            console.remark("No facts yet. `yuctl memory fact-set KEY VALUE` stores one.");
        }
        console.show_all(&page.facts, || memory::facts(&page.facts, now_ms(), console.width()))?;
        if page.next_page_token.is_empty() {
            return Ok(());
        }
        request.page_token = page.next_page_token;
    }
}

async fn state(client: &mut Client, session: Option<String>) -> Result<WorkingState, Problem> {
    let session = match session {
        Some(session) => session,
        None => {
            let latest = client.list_sessions(ListSessionsRequest {
                project: here()?,
                page_size: 1,
                ..Default::default()
            });
            let none = || Problem::not_found("this project has no conversation yet").hint("Name a session.");
            latest.await?.pop().ok_or_else(none)?.session
        }
    };
    let request = GetWorkingStateRequest { session };
    Ok(call!(client, memory.get_working_state(request)).await?.state.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_a_whole_number_and_a_unit() {
        assert_eq!(["90", "30m", "2w"].map(seconds), [Ok(90), Ok(1_800), Ok(1_209_600)]);
        assert_eq!(
            ["", "d", "0s", "1.5h", "3 天", "99999999999999999w"].map(|text| seconds(text).ok()),
            [None; 6]
        );
    }
}
