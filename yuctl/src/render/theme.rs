//! Colours and marks. Only the terminal's own palette is used, so they suit light and dark themes.

use anstyle::{AnsiColor, Style};
use yu_proto::v1::{Outcome, Run, RunState};

use super::text::Line;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// How a verdict is shown. The mark and the word tell it without the colour.
pub struct Look {
    pub mark: &'static str,
    pub word: &'static str,
    pub style: Style,
}

pub fn outcome(outcome: Outcome) -> Look {
    let (mark, word, style) = match outcome {
        Outcome::Verified => ("✓", "verified", GOOD),
        Outcome::Answered => ("✓", "answered", GOOD),
        Outcome::Done => ("✓", "done", GOOD),
        Outcome::Unverified => ("!", "unverified", WARN),
        Outcome::Failed => ("✗", "failed", BAD),
        Outcome::Cancelled => ("■", "cancelled", WARN),
        Outcome::Unspecified => ("?", "ended", DIM),
    };
    Look { mark, word, style }
}

/// Where a run stands, or how it ended, in a word.
pub fn state(run: &Run) -> Line {
    match run.state() {
        RunState::Running => Line::styled("running", ACCENT),
        RunState::Waiting => Line::styled("waiting", WARN),
        RunState::Queued => Line::styled("queued", DIM),
        RunState::Held => Line::styled("held", DIM),
        RunState::Parked => Line::styled("parked", WARN),
        RunState::Ended | RunState::Unspecified => {
            let look = outcome(run.outcome());
            Line::styled(look.word, look.style)
        }
    }
}
