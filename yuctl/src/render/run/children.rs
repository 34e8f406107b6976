//! Sub-agents' events, nested under the run. They interleave, so each line names its agent.

use std::collections::HashMap;

use yu_proto::v1::event::Kind;

use super::{phases, steps};
use crate::render::text::Line;
use crate::render::{approval, theme};

#[derive(Default)]
pub struct Children {
    /// The subjects of the calls that have no result yet, by agent and call id.
    subjects: HashMap<(String, String), String>,
}

impl Children {
    pub fn event(&mut self, agent: &str, kind: &Kind, width: usize) -> Vec<Line> {
        let margin = Line::spaces(2 * agent.split('.').count()).with(&format!("{agent} │ "), theme::DIM);
        let width = width.saturating_sub(margin.width());
        let lines = match kind {
            Kind::AgentStarted(started) => {
                let label =
                    Line::styled("› ", theme::ACCENT).with(&format!("{} ", started.agent_type), theme::BOLD);
                vec![label.then(&Line::headline(&started.task, theme::PLAIN)).clip(width)]
            }
            Kind::AgentEnded(ended) => {
                let (mark, style) = if ended.ok { ("✓ ", theme::GOOD) } else { ("✗ ", theme::BAD) };
                vec![Line::styled(mark, style).then(&Line::headline(&ended.summary, theme::DIM)).clip(width)]
            }
            Kind::ToolCall(call) => {
                self.subjects.insert((agent.into(), call.id.clone()), call.subject.clone());
                Vec::new()
            }
            Kind::ToolResult(result) => {
                let subject = self.subjects.remove(&(agent.into(), result.id.clone())).unwrap_or_default();
                steps::tool_result(&subject, result, width)
            }
            Kind::FileChange(change) => steps::file_change(change, width),
            Kind::ModuleMoved(moved) => phases::module_moved(moved, width),
            Kind::Check(check) => steps::check(check, width),
            Kind::Retry(retry) => steps::retry(retry, width),
            Kind::Notice(notice) => steps::notice(notice, width),
            Kind::Question(question) => approval::question(question, width),
            Kind::Answer(answer) => vec![approval::decision(answer.decision())],
            // Its words are for its parent.
            _ => Vec::new(),
        };
        lines.iter().map(|line| margin.clone().then(line)).collect()
    }
}
