//! What a chat shows: a session's events in, frames out. It does no I/O.

use std::mem::take;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Delta, Event, Question};

use crate::render::run::RunView;
use crate::render::text::Line;
use crate::render::{Frame, Layout, Piece, approval, session, theme};

#[derive(Default)]
pub struct Transcript {
    lasting: Vec<Piece>,
    /// Of the run whose events are arriving.
    view: Option<RunView>,
    /// The runs that are known to have started and not to have ended, oldest first.
    active: Vec<String>,
    /// A run's agents ask one at a time.
    question: Option<Question>,
    /// Words for the first active run that the model has yet to be given.
    unheard: Vec<String>,
    cancelling: bool,
}

impl Transcript {
    /// The run that typed words steer and Esc interrupts.
    pub fn run(&self) -> Option<&str> {
        self.active.first().map(String::as_str)
    }

    /// The question that a typed answer is for.
    pub fn question(&self) -> Option<&Question> {
        self.question.as_ref()
    }

    pub fn started(&mut self, run: &str) {
        if !self.active.iter().any(|active| active == run) {
            self.active.push(run.into());
        }
    }

    pub fn steered(&mut self, words: String) {
        self.unheard.push(words);
    }

    pub fn cancel(&mut self) {
        self.cancelling = true;
        self.view.iter_mut().for_each(RunView::cancelling);
    }

    pub fn is_cancelling(&self) -> bool {
        self.cancelling
    }

    /// Adds a paragraph.
    pub fn say(&mut self, lines: Vec<Line>) {
        self.lasting.extend([Line::default()].into_iter().chain(lines).map(Piece::Progress));
    }

    pub fn delta(&mut self, delta: &Delta) {
        self.view.iter_mut().for_each(|view| view.delta(delta));
    }

    /// Returns the words that a run has ended without hearing.
    pub fn event(&mut self, event: &Event, layout: Layout) -> Vec<String> {
        let is_first = self.view.is_none();
        let view = self.view.get_or_insert_with(|| RunView::new(layout));
        view.event(event);
        let mut shown = view.frame(event.time_ms).lasting;
        let mut unheard = Vec::new();
        match &event.kind {
            Some(Kind::Started(started)) => {
                // The whole message, in place of a header that would be the same each time.
                shown =
                    session::message(&started.task, layout.width).into_iter().map(Piece::Progress).collect();
                self.started(&event.run);
            }
            Some(Kind::Resumed(_)) => {
                self.question = None;
                self.started(&event.run);
            }
            Some(Kind::Steered(steered)) => {
                if let Some(place) = self.unheard.iter().position(|words| *words == steered.text) {
                    self.unheard.remove(place);
                }
            }
            Some(Kind::Question(question)) => self.question = Some(question.clone()),
            Some(Kind::Answer(_)) => self.question = None,
            Some(Kind::Result(_)) => {
                if self.run() == Some(&event.run) {
                    unheard = take(&mut self.unheard);
                }
                self.active.retain(|run| *run != event.run);
                (self.view, self.question, self.cancelling) = (None, None, false);
            }
            _ => {}
        }
        self.lasting.extend(is_first.then(|| Piece::Progress(Line::default())).into_iter().chain(shown));
        unheard
    }

    pub fn frame(&mut self, layout: Layout, now_ms: i64) -> Frame {
        let mut live = Vec::new();
        if let Some(view) = &mut self.view {
            view.resize(layout);
            let frame = view.frame(now_ms);
            self.lasting.extend(frame.lasting);
            live = frame.live;
        }
        let waiting = |words: &String| {
            Line::styled("  next: ", theme::DIM).then(&Line::headline(words, theme::PLAIN)).clip(layout.width)
        };
        live.extend(self.unheard.iter().map(waiting));
        match self.question() {
            Some(question) => {
                live.extend(approval::choices(question).with("then Enter", theme::DIM).wrap(layout.width))
            }
            None => live.push(Line::default()),
        }
        Frame { lasting: take(&mut self.lasting), live }
    }
}
