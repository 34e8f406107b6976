//! One process of a backend, from its prompt to its answer.

use std::collections::VecDeque;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Steered, StopReason, Usage};

use super::scribe::Scribe;
use super::{Backend, Sign};
use crate::context::excerpt;
use crate::events::Stop;
use crate::exec::Process;
use crate::shell::Ending;
use crate::ship::git::failure;
use crate::store::{self, Stay};
use crate::tools::Desk;

/// A longer event is skipped.
const MAX_LINE_BYTES: usize = 16 << 20;
const KEPT_COMPLAINT_BYTES: usize = 64 << 10;

pub struct Visit<'a> {
    backend: &'static Backend,
    desk: &'a Desk,
    scribe: Scribe<'a>,
    stay: Stay,
    /// Dropping it ends the program's input.
    input: Option<UnboundedSender<String>>,
    /// Steering that was passed on, with its numbers. It stays stored until the model has it.
    unheard: VecDeque<(i64, String)>,
    /// How much of that went with the prompt.
    in_prompt: usize,
    has_worked: bool,
    has_exited: bool,
    failure: Option<String>,
}

impl<'a> Visit<'a> {
    pub fn new(backend: &'static Backend, desk: &'a Desk, stay: Stay) -> Self {
        Self {
            backend,
            scribe: Scribe::new(&desk.log),
            input: None,
            unheard: VecDeque::new(),
            in_prompt: 0,
            has_worked: false,
            has_exited: false,
            failure: None,
            desk,
            stay,
        }
    }

    /// Whether the program gave up before its model had said anything.
    pub fn was_refused(&self) -> bool {
        self.has_exited && !self.has_worked
    }

    /// `preamble` is for the shell that starts the program.
    pub async fn attend(&mut self, process: Process, preamble: String, prompt: &str) -> Result<String, Stop> {
        let Process { output, input, errors, handle } = process;
        let prompt =
            [prompt.to_owned()].into_iter().chain(self.new_steering()?).collect::<Vec<_>>().join("\n\n");
        self.in_prompt = self.unheard.len();
        let (sender, texts) = unbounded_channel();
        let dialogue = self.backend.dialogue.as_ref();
        let _ = sender.send(preamble + &dialogue.map(|dialogue| (dialogue.open)(&prompt)).unwrap_or(prompt));
        self.input = dialogue.and(Some(sender));
        let exit = async {
            let exit = handle.wait().await;
            // What it left running would hold the pipes open.
            handle.kill();
            Ok(Ending::Exited(exit))
        };
        let (ending, complaints, ..) =
            tokio::try_join!(exit, last_words(errors), feed(input, texts), self.listen(output))?;
        self.has_exited = true;

        if !ending.is_success() || self.failure.is_some() {
            let why = self.failure.take().filter(|why| !why.is_empty()).unwrap_or(complaints);
            let why = excerpt(self.desk.log.masked(&why).trim());
            return Err(failure(format!("`{}` failed ({ending}): {why}", self.backend.name)));
        }
        self.note_work()?;
        let answer = self.scribe.reply(0)?;
        self.stay.answer = Some(answer.clone());
        self.save()?;
        Ok(answer)
    }

    async fn listen(&mut self, output: pipe::Receiver) -> Result<(), Stop> {
        let (mut output, mut line, mut commits) =
            (BufReader::new(output), Vec::new(), self.desk.log.store().commits());
        loop {
            self.steer()?;
            let mut bounded = (&mut output).take(MAX_LINE_BYTES.saturating_sub(line.len()).max(1) as u64);
            tokio::select! {
                read = bounded.read_until(b'\n', &mut line) => {
                    if read.map_err(failure)? == 0 && line.is_empty() {
                        self.input = None;
                        return Ok(());
                    }
                    let event = serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default();
                    (self.backend.read)(&event).into_iter().try_for_each(|sign| self.note(sign))?;
                }
                _ = commits.changed(), if self.input.is_some() => {}
            }
        }
    }

    fn note(&mut self, sign: Sign) -> Result<(), Stop> {
        match sign {
            // It becomes an argument.
            Sign::Session(id) if id.starts_with(char::is_alphanumeric) => self.stay.id = id,
            Sign::Session(_) => {}
            Sign::Text(text) => {
                self.note_work()?;
                self.scribe.text(&text);
            }
            Sign::Called(call) => {
                self.note_work()?;
                self.keep_to_budget()?;
                self.scribe.called(call)?;
            }
            Sign::Returned { id, ok, output } => self.scribe.returned(id, ok, &output)?,
            Sign::Spent(usage) => self.scribe.spent(usage)?,
            Sign::SpentInAll(total) => {
                let before = std::mem::replace(&mut self.stay.spent, total);
                self.scribe.spent(Usage {
                    hit: total.hit.saturating_sub(before.hit),
                    miss: total.miss.saturating_sub(before.miss),
                    output: total.output.saturating_sub(before.output),
                    usd: (total.usd - before.usd).max(0.0),
                })?;
                if self.has_worked {
                    self.save()?;
                }
            }
            Sign::Failed(why) => self.failure = Some(why),
            Sign::Heard(text) => {
                if self.unheard.get(self.in_prompt).is_some_and(|(_, words)| text == addition(words)) {
                    self.hear(self.in_prompt)?;
                }
            }
            Sign::Idle => self.input = None,
        }
        Ok(())
    }

    /// Its model has answered, so it has the prompt, and the session is worth going on with.
    fn note_work(&mut self) -> store::Result<()> {
        self.failure = None;
        if std::mem::replace(&mut self.has_worked, true) {
            return Ok(());
        }
        (0..std::mem::take(&mut self.in_prompt)).try_for_each(|_| self.hear(0))?;
        self.save()
    }

    fn keep_to_budget(&self) -> Result<(), Stop> {
        let (log, budget) = (&self.desk.log, self.desk.settings.budget_usd.get());
        if log.store().read(|tables| tables.used_by(log.run()))? < budget {
            return Ok(());
        }
        let cause =
            format!("`{}` reports that it has spent the run's budget of ${budget}", self.backend.name);
        Err(Stop::new(StopReason::Budget, cause, "`yuctl resume RUN --budget AMOUNT` carries on."))
    }

    fn steer(&mut self) -> store::Result<()> {
        if let (Some(dialogue), Some(input)) = (&self.backend.dialogue, self.input.clone()) {
            // If it has ended meanwhile, the words wait for its next turn.
            self.new_steering()?.iter().for_each(|words| drop(input.send((dialogue.steer)(words))));
        }
        Ok(())
    }

    fn new_steering(&mut self) -> store::Result<Vec<String>> {
        let log = &self.desk.log;
        let mut new = log.store().read(|tables| tables.all_steering(log.run()))?;
        new.retain(|words| !self.unheard.contains(words));
        let additions = new.iter().map(|(_, words)| addition(words)).collect();
        self.unheard.extend(new);
        Ok(additions)
    }

    fn hear(&mut self, place: usize) -> store::Result<()> {
        let Some((number, text)) = self.unheard.remove(place) else { return Ok(()) };
        self.desk
            .log
            .append_with(Kind::Steered(Steered { text }), |tables| tables.remove_steering(number))
            .map(drop)
    }

    fn save(&self) -> store::Result<()> {
        self.desk.log.store().write(|tables| tables.save_stay(&self.stay))
    }
}

/// Bare words that start with a slash would be taken for one of the program's commands.
fn addition(words: &str) -> String {
    format!("The user adds: {}", words.trim())
}

async fn feed(input: Option<pipe::Sender>, mut texts: UnboundedReceiver<String>) -> Result<(), Stop> {
    if let Some(mut input) = input {
        // A program that stops reading says why itself.
        while let Some(text) = texts.recv().await
            && input.write_all(text.as_bytes()).await.is_ok()
        {}
    }
    Ok(())
}

async fn last_words(errors: Option<pipe::Receiver>) -> Result<String, Stop> {
    let mut said = Vec::new();
    if let Some(mut errors) = errors {
        while errors.read_buf(&mut said).await.map_err(failure)? > 0 {
            said.drain(..said.len().saturating_sub(KEPT_COMPLAINT_BYTES));
        }
    }
    Ok(String::from_utf8_lossy(&said).into())
}
