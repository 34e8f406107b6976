//! One run's events, as `tail` shows them, in a window that scrolls.

use yu_proto::v1::Event;

use super::keys::moved;
use super::{Key, Size};
use crate::render::run::RunView;
use crate::render::text::Line;
use crate::render::{Layout, Piece, Surface};

pub struct Opened {
    pub run: String,
    /// Kept so that they can be set again at another width.
    events: Vec<Event>,
    setting: Setting,
    /// The first line in view. `None` follows the end.
    top: Option<usize>,
}

/// The events that have been turned into lines of one width.
struct Setting {
    width: usize,
    view: RunView,
    events: usize,
    lines: Vec<Line>,
}

impl Setting {
    fn new(width: usize) -> Self {
        let view = RunView::new(Layout { answer: Surface::Rich, progress: Surface::Rich, width });
        Self { width, view, events: 0, lines: Vec::new() }
    }
}

impl Opened {
    pub fn new(run: String) -> Self {
        Self { run, events: Vec::new(), setting: Setting::new(0), top: None }
    }

    pub fn seq(&self) -> u64 {
        self.events.len() as u64
    }

    pub fn awaits(&self, event: &Event) -> bool {
        event.run == self.run && event.seq == self.seq() + 1
    }

    pub fn add(&mut self, event: Event) {
        self.events.push(event);
    }

    pub fn scroll(&mut self, key: Key, size: Size) {
        let last = self.setting.lines.len().saturating_sub(size.rows);
        self.top = Some(moved(key, self.top.unwrap_or(last), last, size)).filter(|top| *top < last);
    }

    /// `now_ms` is given for a run that is at work, which gets a live line.
    pub fn body(&mut self, now_ms: Option<i64>, size: Size) -> Vec<Line> {
        if self.setting.width != size.columns {
            self.setting = Setting::new(size.columns);
        }
        let Setting { view, events, lines, .. } = &mut self.setting;
        self.events[*events..].iter().for_each(|event| view.event(event));
        *events = self.events.len();
        let frame = view.frame(now_ms.unwrap_or_default());
        lines.extend(frame.lasting.into_iter().map(|piece| match piece {
            Piece::Progress(line) | Piece::Answer(line) => line,
            Piece::Verbatim(text) => Line::plain(&text),
        }));
        let live = if now_ms.is_some() { frame.live } else { Vec::new() };
        let last = (lines.len() + live.len()).saturating_sub(size.rows);
        lines.iter().chain(&live).skip(self.top.unwrap_or(last).min(last)).take(size.rows).cloned().collect()
    }
}
