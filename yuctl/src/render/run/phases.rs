//! The moves of a team run and of its modules.

use anstyle::Style;
use yu_proto::v1::{ModuleMoved, ModuleState, TeamMoved, TeamPhase};

use crate::render::text::{self, Line};
use crate::render::theme;

pub fn phase_name(phase: TeamPhase) -> &'static str {
    match phase {
        TeamPhase::Research | TeamPhase::Unspecified => "Researching",
        TeamPhase::Planning => "Planning",
        TeamPhase::Approval => "Planned",
        TeamPhase::Coding => "Coding",
        TeamPhase::Merging => "Merging",
        TeamPhase::Checking => "Checking the whole",
        TeamPhase::Applying => "Applying",
        TeamPhase::Applied => "Applied",
    }
}

pub fn state_look(state: ModuleState) -> (&'static str, Style) {
    match state {
        ModuleState::Waiting | ModuleState::Unspecified => ("waiting", theme::DIM),
        ModuleState::Coding => ("coding", theme::WARN),
        ModuleState::Reviewing => ("in review", theme::DIM),
        ModuleState::Done => ("done", theme::GOOD),
        ModuleState::Conflicted => ("conflicted", theme::BAD),
        ModuleState::Applied => ("applied", theme::GOOD),
    }
}

pub fn team_moved(moved: &TeamMoved, width: usize) -> Vec<Line> {
    if moved.phase() == TeamPhase::Applied {
        return Vec::new();
    }
    let mut line = Line::styled(phase_name(moved.phase()), theme::BOLD);
    if !moved.detail.is_empty() {
        line = line.with(" · ", theme::DIM).then(&Line::headline(&moved.detail, theme::DIM));
    }
    text::hang(&Line::styled("◆ ", theme::ACCENT), vec![line], width)
}

/// A move without a reason is seen from the agent that starts next.
pub fn module_moved(moved: &ModuleMoved, width: usize) -> Vec<Line> {
    let (word, style) = state_look(moved.state());
    match moved.detail.as_str() {
        "" => Vec::new(),
        detail => {
            text::hang(&Line::styled(&format!("◇ {word} "), style), Line::each(detail, theme::PLAIN), width)
        }
    }
}
