//! What each key does, and the line that says so.

use yu_proto::v1::{DecideRequest, Decision, RunState};

use super::{Board, Dialog, Opened, Size, body_size, question_lines};
use crate::render::text::Line;
use crate::render::theme;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
    Enter,
    Escape,
    Char(char),
}

/// What a key asks of the world outside the board.
#[derive(Debug, PartialEq)]
pub enum Order {
    Quit,
    Refresh,
    Cancel(String),
    Decide(DecideRequest),
}

impl Board {
    pub fn has_dialog(&self) -> bool {
        self.dialog.is_some()
    }

    pub fn press(&mut self, key: Key, screen: Size) -> Option<Order> {
        let size = body_size(screen);
        self.message = None;
        if let Some(dialog) = self.dialog.take() {
            return self.answer(dialog, key, size);
        }
        match (key, &mut self.opened) {
            (Key::Char('q'), None) => return Some(Order::Quit),
            (Key::Char('q') | Key::Escape, Some(_)) => self.opened = None,
            (Key::Char('a' | 'd'), _) => self.show_question(),
            (Key::Char('c'), _) => self.offer_to_cancel(),
            (Key::Enter, None) => {
                self.opened = Some(Opened::new(self.selected.clone()?));
                return Some(Order::Refresh);
            }
            (_, Some(opened)) => opened.scroll(key, size),
            (_, None) => {
                let runs = &self.snapshot.runs;
                let at = moved(key, self.position()?, runs.len() - 1, size);
                self.selected = Some(runs[at].run.clone());
            }
        }
        None
    }

    fn answer(&mut self, dialog: Dialog, key: Key, size: Size) -> Option<Order> {
        let may_allow = is_read(&dialog, size);
        let (run, question, top) = match dialog {
            Dialog::Cancel { run } => return (key == Key::Char('y')).then_some(Order::Cancel(run)),
            Dialog::Question { run, question, top } => (run, question, top),
        };
        let decision = match key {
            Key::Escape | Key::Char('q') => return None,
            Key::Char('y') if may_allow => Decision::Once,
            Key::Char('s') if may_allow => Decision::Session,
            Key::Char('n') => Decision::Denied,
            _ => {
                let last = question_lines(&run, &question, size).len().saturating_sub(size.rows);
                // A jump to the end would skip a part of the command.
                let top = moved(if key == Key::End { Key::PageDown } else { key }, top, last, size);
                self.dialog = Some(Dialog::Question { run, question, top });
                return None;
            }
        };
        Some(Order::Decide(DecideRequest { id: question.id, decision: decision.into(), prefix: None }))
    }

    /// The present run's oldest question, or else the oldest of all.
    fn show_question(&mut self) {
        let mut approvals = self.snapshot.approvals.iter();
        let waiting =
            approvals.clone().find(|waiting| Some(&waiting.run) == self.present()).or(approvals.next());
        match waiting.and_then(|waiting| Some((waiting.run.clone(), waiting.question.clone()?))) {
            Some((run, question)) => self.dialog = Some(Dialog::Question { run, question, top: 0 }),
            None => self.tell(Line::plain("Nothing is waiting for approval.")),
        }
    }

    fn offer_to_cancel(&mut self) {
        let run = self.snapshot.runs.iter().find(|run| Some(&run.run) == self.present());
        match run.filter(|run| run.state() != RunState::Ended) {
            Some(run) => self.dialog = Some(Dialog::Cancel { run: run.run.clone() }),
            None => self.tell(Line::plain("Only an active run can be cancelled.")),
        }
    }

    fn present(&self) -> Option<&String> {
        self.opened.as_ref().map(|opened| &opened.run).or(self.selected.as_ref())
    }

    pub(super) fn hints(&self, size: Size) -> Line {
        match (&self.dialog, &self.message) {
            (Some(Dialog::Cancel { run }), _) => {
                Line::styled(&format!("Cancel run {run}?  "), theme::WARN.bold())
                    .then(&hints(&[("y", "yes"), ("n", "no")]))
            }
            (Some(dialog), _) if is_read(dialog, size) => {
                hints(&[("y", "allow once"), ("s", "for this session"), ("n", "deny"), ("Esc", "back")])
            }
            (Some(_), _) => {
                hints(&[("↓ Space", "read the rest to allow it"), ("n", "deny"), ("Esc", "back")])
            }
            (None, Some(message)) => message.clone(),
            (None, None) if self.opened.is_some() => {
                hints(&[("↑↓", "scroll"), ("a", "approve or deny"), ("c", "cancel"), ("Esc", "back")])
            }
            (None, None) => hints(&[
                ("↑↓", "move"),
                ("Enter", "open"),
                ("a", "approve or deny"),
                ("c", "cancel"),
                ("q", "quit"),
            ]),
        }
    }
}

/// Whether the dialog's last line has come into view.
fn is_read(dialog: &Dialog, size: Size) -> bool {
    match dialog {
        Dialog::Cancel { .. } => true,
        Dialog::Question { run, question, top } => {
            top + size.rows >= question_lines(run, question, size).len()
        }
    }
}

/// Where a key takes a position that runs from zero to `last`.
pub fn moved(key: Key, at: usize, last: usize, page: Size) -> usize {
    let to = match key {
        Key::Up | Key::Char('k') => at.saturating_sub(1),
        Key::Down | Key::Char('j') => at + 1,
        Key::PageUp => at.saturating_sub(page.rows),
        Key::PageDown | Key::Char(' ') => at + page.rows,
        Key::Home => 0,
        Key::End => last,
        Key::Enter | Key::Escape | Key::Char(_) => at,
    };
    to.min(last)
}

fn hints(keys: &[(&str, &str)]) -> Line {
    keys.iter().fold(Line::default(), |line, (key, meaning)| {
        let gap = if line.is_empty() { "" } else { "  " };
        line.with(gap, theme::PLAIN).with(key, theme::ACCENT.bold()).with(&format!(" {meaning}"), theme::DIM)
    })
}
