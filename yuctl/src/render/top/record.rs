//! The overview under `--json`.

use serde::Serialize;

use super::{Board, Snapshot};

#[derive(Serialize)]
pub struct Record<'a> {
    #[serde(flatten)]
    snapshot: &'a Snapshot,
    agents: Vec<AgentRow<'a>>,
}

/// A sub-agent or a team's member that is at work. The names are those of its `agent_started` event.
#[derive(Serialize)]
struct AgentRow<'a> {
    run: &'a str,
    agent: &'a str,
    agent_type: &'a str,
    phase: &'a str,
    task: &'a str,
    started_ms: i64,
    steps: u32,
    usd: f64,
}

impl Board {
    pub fn record(&self) -> Record<'_> {
        let agents = self.snapshot.runs.iter().flat_map(|run| {
            self.agents_of(run).map(|agent| AgentRow {
                run: &run.run,
                agent: &agent.path,
                agent_type: &agent.started.agent_type,
                phase: &agent.started.phase,
                task: &agent.started.task,
                started_ms: agent.started_ms,
                steps: agent.steps,
                usd: agent.usd,
            })
        });
        Record { snapshot: &self.snapshot, agents: agents.collect() }
    }
}
