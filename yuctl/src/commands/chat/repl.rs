//! A chat on a terminal: keys and the session's events, as they come.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Duration;

use tokio::task::JoinSet;
use tonic::Code;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{Question, Run};
use yu_proto::{Paths, Problem};

use super::complete::Completions;
use super::conversation::Conversation;
use super::slash::{self, Effect};
use super::transcript::Transcript;
use crate::client::connect;
use crate::error::Result;
use crate::interrupts::fatal_signal;
use crate::render::run::FRAME_MS;
use crate::render::text::Line;
use crate::render::{approval, problem, session, theme};
use crate::terminal::{Console, Editor, Input, Situation, now_ms};

const HISTORY: &str = "chat-history";
/// How much of an earlier conversation is shown again.
const RECALLED_REMARKS: usize = 6;

struct Repl<'a> {
    conversation: Conversation,
    editor: Editor<'a>,
    transcript: Transcript,
    cancellations: JoinSet<Result<Run, Problem>>,
    /// The last key was Ctrl-C, with nothing to interrupt.
    leaving: bool,
}

pub async fn chat(conversation: Conversation, console: &Console) -> Result<ExitCode> {
    let killed = fatal_signal()?;
    let completions = Completions { folder: conversation.folder.clone() };
    let editor = Editor::open(console, Paths::from_env()?.state.join(HISTORY), completions)?;
    let (transcript, cancellations) = Default::default();
    let mut repl = Repl { conversation, editor, transcript, cancellations, leaving: false };
    let code = tokio::select! {
        ended = repl.run() => ended.map(|()| ExitCode::SUCCESS)?,
        code = killed => code,
    };
    let session = &repl.conversation.session;
    let farewell = match repl.transcript.run() {
        Some(run) => format!("Run {run} goes on. `yuctl session resume {session}` comes back to it."),
        None => format!("`yuctl session resume {session}` comes back to this conversation."),
    };
    repl.remark(&farewell);
    repl.draw();
    Ok(code)
}

impl Repl<'_> {
    async fn run(&mut self) -> Result<(), Problem> {
        self.greet().await?;
        loop {
            // A burst of items is drawn once.
            if self.conversation.feed.is_empty() {
                self.draw();
            }
            let is_moving = self.transcript.run().is_some() && self.transcript.question().is_none();
            tokio::select! {
                biased;
                input = self.editor.input() => match self.input(input?).await {
                    Ok(ControlFlow::Break(())) => return Ok(()),
                    Ok(ControlFlow::Continue(())) => {}
                    Err(problem) => self.complain(&problem),
                },
                item = self.conversation.feed.next() => self.item(item?),
                Some(Ok(Err(problem))) = self.cancellations.join_next() => self.complain(&problem),
                () = tokio::time::sleep(Duration::from_millis(FRAME_MS)), if is_moving => {}
            }
        }
    }

    /// Names the session, and shows how it last stood.
    async fn greet(&mut self) -> Result<(), Problem> {
        let width = self.editor.layout().width;
        let (found, remarks) = connect().await?.settled_session(&self.conversation.session).await?;
        let mut lines = session::heading(&found, width);
        lines.extend(Line::styled("/help lists the commands and keys.", theme::DIM).wrap(width));
        lines
            .extend(session::conversation(&remarks[remarks.len().saturating_sub(RECALLED_REMARKS)..], width));
        self.transcript.say(lines);
        Ok(())
    }

    fn item(&mut self, item: Item) {
        match item {
            Item::Delta(delta) => self.transcript.delta(&delta),
            Item::Event(event) => {
                let unheard = self.transcript.event(&event, self.editor.layout());
                if !unheard.is_empty() {
                    self.editor.give_back(&unheard.join("\n"));
                }
            }
        }
    }

    async fn input(&mut self, input: Input) -> Result<ControlFlow<()>, Problem> {
        let was_leaving = std::mem::take(&mut self.leaving);
        match (input, self.transcript.run().map(str::to_owned)) {
            (Input::Line { text, begun_under }, _) => return self.line(text, begun_under).await,
            (Input::End, _) => return Ok(ControlFlow::Break(())),
            (Input::Interrupt, _) if was_leaving || self.transcript.is_cancelling() => {
                return Ok(ControlFlow::Break(()));
            }
            (Input::Interrupt | Input::Escape, Some(run)) => {
                self.transcript.cancel();
                self.cancellations.spawn(async { connect().await?.cancel(run).await });
            }
            (Input::Interrupt, None) => self.leaving = true,
            (Input::Escape, None) => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn line(&mut self, text: String, begun_under: Option<String>) -> Result<ControlFlow<()>, Problem> {
        let width = self.editor.layout().width;
        let choice = approval::choice(self.transcript.question().unwrap_or(&Question::default()), &text);
        if let (Some(id), Some(decision)) = (begun_under, choice) {
            connect().await?.answer(id, decision).await?;
        } else if let Some((name, argument)) = slash::parse(&text) {
            self.transcript.say(session::message(&text, width));
            match slash::execute(&mut self.conversation, name, argument, width).await? {
                Effect::Said(lines) => self.transcript.say(lines),
                Effect::Started(started) => self.transcript.started(&started.run),
                Effect::Moved => self.begin_anew().await?,
                Effect::Left => return Ok(ControlFlow::Break(())),
            }
        } else if !text.trim().is_empty() {
            self.send(&text).await.inspect_err(|_| self.editor.give_back(&text))?;
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Steers the active run. If that has just ended, or is no task, the words are the next message.
    async fn send(&mut self, words: &str) -> Result<(), Problem> {
        if let Some(run) = self.transcript.run().filter(|_| !self.transcript.is_cancelling()) {
            match connect().await?.steer(run.into(), words.into()).await {
                Err(problem) if problem.code == Code::FailedPrecondition => {}
                steered => return steered.map(|_| self.transcript.steered(words.into())),
            }
        }
        let started = self.conversation.send(words.into()).await?;
        self.transcript.started(&started.run);
        Ok(())
    }

    async fn begin_anew(&mut self) -> Result<(), Problem> {
        if let Some(run) = self.transcript.run() {
            self.remark(&format!("Run {run} goes on in the session that you left."));
        }
        self.draw();
        self.transcript = Transcript::default();
        self.greet().await
    }

    fn remark(&mut self, text: &str) {
        self.transcript.say(Line::styled(text, theme::DIM).wrap(self.editor.layout().width));
    }

    fn complain(&mut self, about: &Problem) {
        self.transcript.say(problem(about, self.editor.layout().width));
    }

    fn draw(&mut self) {
        let mut frame = self.transcript.frame(self.editor.layout(), now_ms());
        frame.live.extend(self.leaving.then(|| Line::styled("Ctrl-C again to leave", theme::DIM)));
        let question = self.transcript.question().map(|question| question.id.clone());
        self.editor.draw(frame, Situation { busy: self.transcript.run().is_some(), question });
    }
}
