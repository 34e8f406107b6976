//! Shows a run until it ends, as `run` and `tail` both do, or a session's runs one after another.

use std::process::ExitCode;
use std::time::Duration;

use tokio::task::JoinSet;
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{Delta, Event, Outcome, RunResult, WatchRequest};

use crate::client::{Client, SessionFeed};
use crate::error::{Error, Result};
use crate::interrupts::Interrupts;
use crate::prompt::Prompt;
use crate::render::approval;
use crate::render::run::{FRAME_MS, RunView};
use crate::render::text::Line;
use crate::terminal::{Console, Format, Keyboard, Screen, now_ms};

pub enum Start {
    /// This client submitted the run, and has its first event. Ctrl-C cancels it.
    Submitted(Box<Event>),
    /// A run by its id or a prefix. Ctrl-C leaves it going.
    Existing(String),
}

pub async fn follow(
    mut client: Client,
    start: Start,
    mut interrupts: Interrupts,
    console: &Console,
) -> Result<ExitCode> {
    let mut viewer = Viewer::new(console);
    let owns_run = matches!(start, Start::Submitted(_));
    let (run, after_seq) = match start {
        Start::Existing(run) => (run, 0),
        Start::Submitted(started) => {
            viewer.event(&started)?;
            (started.run, started.seq)
        }
    };
    let deltas = matches!(viewer, Viewer::Text { .. });
    let mut feed = client.clone().watch(WatchRequest { run: run.clone(), after_seq, deltas });
    let mut cancellation = JoinSet::new();
    let (mut presses, mut ending) = (0, None);
    let mut prompt = Prompt::default();
    let farewell = loop {
        // A burst of items is drawn once.
        if feed.is_empty() {
            viewer.draw()?;
            prompt.show(console);
        }
        tokio::select! {
            biased;
            () = interrupts.reach(presses + 1) => {
                presses += 1;
                if !owns_run {
                    break format!("Detached. The run goes on: `yuctl cancel {run}` ends it.");
                } else if presses > 1 {
                    break format!("Left before the run had ended. `yuctl tail {run}` shows how it did.");
                }
                viewer.cancelling();
                cancellation.spawn(client.clone().cancel(run.clone()));
            }
            item = feed.recv() => match item.transpose()? {
                Some(Item::Delta(delta)) => viewer.delta(&delta),
                Some(Item::Event(event)) => {
                    let shown = viewer.event(&event);
                    prompt.event(event.kind.as_ref());
                    ending = if let Some(Kind::Result(result)) = event.kind { Some(result) } else { None };
                    // How the run ended matters more than a reader that left early.
                    if !(ending.is_some() && matches!(shown, Err(Error::OutputClosed))) {
                        shown?;
                    }
                }
                None => {
                    let result = ending.ok_or_else(|| Problem::internal("the run's events ended without a result"))?;
                    if console.format() == Format::Json {
                        report_trouble(&result, console);
                    }
                    return Ok(result.exit_code().into());
                }
            },
            (id, decision) = prompt.answer(console) => client.answer(id, decision).await?,
            Some(Ok(Err(problem))) = cancellation.join_next() => return Err(problem.into()),
            () = tokio::time::sleep(viewer.frame_time()), if deltas && !prompt.is_open() => {}
        }
    };
    drop(viewer);
    console.remark(&farewell);
    Err(Error::Interrupted)
}

/// Only looks on, until Ctrl-C.
pub async fn follow_session(
    mut feed: SessionFeed,
    mut interrupts: Interrupts,
    console: &Console,
) -> Result<()> {
    let (mut viewer, mut mid_run) = (Viewer::new(console), false);
    loop {
        if feed.is_empty() {
            viewer.draw()?;
        }
        tokio::select! {
            biased;
            () = interrupts.reach(1) => return Err(Error::Interrupted),
            item = feed.next() => match item? {
                Item::Delta(delta) => viewer.delta(&delta),
                Item::Event(event) => {
                    if !mid_run && console.format() == Format::Text {
                        viewer = Viewer::new(console);
                        console.tell(&[Line::default()]);
                    }
                    mid_run = !matches!(event.kind, Some(Kind::Result(_)));
                    viewer.event(&event)?;
                }
            },
            () = tokio::time::sleep(viewer.frame_time()), if mid_run => {}
        }
    }
}

enum Viewer<'a> {
    Json(&'a Console),
    Text { view: Box<RunView>, screen: Screen<'a> },
}

impl<'a> Viewer<'a> {
    fn new(console: &'a Console) -> Self {
        match console.format() {
            Format::Json => Self::Json(console),
            Format::Text => {
                let screen = Screen::new(console);
                Self::Text { view: Box::new(RunView::new(screen.layout())), screen }
            }
        }
    }

    fn event(&mut self, event: &Event) -> Result<()> {
        match (&mut *self, &event.kind) {
            (Self::Json(console), kind) => {
                if let Some(Kind::Question(question)) = kind
                    && Keyboard::is_present()
                {
                    console.tell(&approval::question(question, console.width()));
                }
                console.json(event)
            }
            (Self::Text { view, .. }, kind) => {
                view.event(event);
                if matches!(kind, Some(Kind::Result(_))) { self.draw() } else { Ok(()) }
            }
        }
    }

    fn delta(&mut self, delta: &Delta) {
        if let Self::Text { view, .. } = self {
            view.delta(delta);
        }
    }

    /// Without live lines, time only shows in the remark that something is slow.
    fn frame_time(&self) -> Duration {
        match self {
            Self::Text { screen, .. } if screen.has_live_lines() => Duration::from_millis(FRAME_MS),
            _ => Duration::from_secs(1),
        }
    }

    fn cancelling(&mut self) {
        if let Self::Text { view, .. } = self {
            view.cancelling();
        }
    }

    fn draw(&mut self) -> Result<()> {
        let Self::Text { view, screen } = self else { return Ok(()) };
        view.resize(screen.layout());
        screen.draw(view.frame(now_ms()))
    }
}

/// JSON has no closing summary, and errors belong on standard error all the same.
fn report_trouble(result: &RunResult, console: &Console) {
    if result.outcome() == Outcome::Failed {
        let hint = Some(result.hint.clone()).filter(|hint| !hint.is_empty());
        console.problem(&Problem { hint, ..Problem::internal(&result.cause) });
    }
}
