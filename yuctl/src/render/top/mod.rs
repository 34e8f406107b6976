//! All that the daemon is doing, on one screen: news and keys in, rows and orders out.

mod activity;
mod keys;
mod opened;
mod overview;
mod record;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use yu_proto::v1::{Approval, Event, Pool, Question, Run, RunState, Spending};

use super::run::Agent;
use super::text::{Line, UNBOUNDED};
use super::{Size, approval, theme};
use activity::Activity;
use opened::Opened;

pub use keys::{Key, Order};

#[derive(Default, serde::Serialize)]
pub struct Snapshot {
    pub runs: Vec<Run>,
    pub approvals: Vec<Approval>,
    #[serde(flatten)]
    pub accounts: Accounts,
}

/// What changes only when a request is paid for.
#[derive(Clone, Default, serde::Serialize)]
pub struct Accounts {
    pub pools: Vec<Pool>,
    pub today: Spending,
    pub this_month: Spending,
}

#[derive(Default)]
pub struct Board {
    snapshot: Snapshot,
    /// Of each run that is at work.
    activities: HashMap<String, Activity>,
    /// By id, so that a key never meets another run because the list has moved.
    selected: Option<String>,
    opened: Option<Opened>,
    dialog: Option<Dialog>,
    /// Takes the place of the key hints until the next key.
    message: Option<Line>,
    /// Why the snapshot is out of date.
    trouble: Option<String>,
}

enum Dialog {
    Cancel { run: String },
    Question { run: String, question: Question, top: usize },
}

/// The title above the body, and the hints below it.
const CHROME_ROWS: usize = 2;

impl Board {
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn update(&mut self, mut snapshot: Snapshot) {
        // Active runs keep their places, and the latest to have started leads the ended ones.
        snapshot.runs.sort_by_key(|run| (run.state() == RunState::Ended).then_some(-run.started_ms));
        let mut known = std::mem::take(&mut self.activities);
        let working =
            snapshot.runs.iter().filter(|run| matches!(run.state(), RunState::Running | RunState::Waiting));
        self.activities =
            working.map(|run| (run.run.clone(), known.remove(&run.run).unwrap_or_default())).collect();
        (self.snapshot, self.trouble) = (snapshot, None);
        if self.position().is_none() {
            self.selected = self.snapshot.runs.first().map(|run| run.run.clone());
        }
        if let Some(Dialog::Question { question, .. }) = &self.dialog
            && !self.snapshot.approvals.iter().any(|waiting| waiting.question.as_ref() == Some(question))
        {
            self.dialog = None;
            self.tell(Line::plain("That question is no longer waiting."));
        }
    }

    /// For each run whose events are wanted, the last one that is known.
    pub fn cursors(&self) -> HashMap<String, u64> {
        let mut cursors: HashMap<_, _> =
            self.activities.iter().map(|(run, activity)| (run.clone(), activity.seq)).collect();
        if let Some(opened) = &self.opened {
            let seq = cursors.entry(opened.run.clone()).or_insert(u64::MAX);
            *seq = opened.seq().min(*seq);
        }
        cursors
    }

    /// Each reader takes an event only if it is the next that it needs.
    pub fn event(&mut self, event: Event) {
        if let Some(activity) =
            self.activities.get_mut(&event.run).filter(|activity| activity.seq + 1 == event.seq)
        {
            activity.event(&event);
        }
        if let Some(opened) = self.opened.as_mut().filter(|opened| opened.awaits(&event)) {
            opened.add(event);
        }
    }

    pub fn has_run_open(&self) -> bool {
        self.opened.is_some()
    }

    pub fn tell(&mut self, message: Line) {
        self.message = Some(message);
    }

    pub fn lose_touch(&mut self, cause: String) {
        self.trouble = Some(cause);
    }

    /// The overview, whole and without a selection.
    pub fn listing(&self, now_ms: i64, width: usize) -> Vec<Line> {
        let body = overview::body(self, None, now_ms, Size { columns: width, rows: UNBOUNDED });
        [vec![overview::title(&self.snapshot).clip(width)], body].concat()
    }

    /// Exactly as many lines as the screen has rows.
    pub fn frame(&mut self, now_ms: i64, screen: Size) -> Vec<Line> {
        let size = body_size(screen);
        let is_live = self.opened.as_ref().is_some_and(|opened| self.activities.contains_key(&opened.run));
        let mut body = match (&self.dialog, &mut self.opened) {
            (Some(Dialog::Question { run, question, top }), _) => {
                question_lines(run, question, size).into_iter().skip(*top).collect()
            }
            (_, Some(opened)) => opened.body(is_live.then_some(now_ms), size),
            (_, None) => overview::body(self, self.selected.as_deref(), now_ms, size),
        };
        body.resize(size.rows, Line::default());
        let title = match &self.trouble {
            Some(cause) => Line::styled("yu top", theme::BOLD).with(&format!(" · {cause}"), theme::BAD),
            None => overview::title(&self.snapshot),
        };
        let lines = [title].into_iter().chain(body).chain([self.hints(size)]);
        lines.take(screen.rows).map(|line| line.clip(screen.columns)).collect()
    }

    fn agents_of(&self, run: &Run) -> impl Iterator<Item = &Agent> {
        self.activities.get(&run.run).into_iter().flat_map(|activity| &activity.roster.agents)
    }

    fn position(&self) -> Option<usize> {
        self.snapshot.runs.iter().position(|run| Some(&run.run) == self.selected.as_ref())
    }
}

fn body_size(screen: Size) -> Size {
    Size { rows: screen.rows.saturating_sub(CHROME_ROWS), ..screen }
}

fn question_lines(run: &str, question: &Question, size: Size) -> Vec<Line> {
    let asker = Line::styled(&format!("  for run {run}"), theme::DIM);
    [vec![Line::default()], approval::question(question, size.columns), vec![asker]].concat()
}
