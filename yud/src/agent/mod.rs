//! The one loop: ask the model, run its calls, and go on until it asks to finish.

mod ask;
mod calls;
mod compact;
mod course;
mod model;
mod progress;
mod steering;

use std::sync::Arc;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Notice, NoticeKind};

pub use compact::Fit;
pub use model::Model;
pub use steering::Steering;

use crate::context::prompt::Opening;
use crate::context::{Conversation, Prefix, parse};
use crate::deepseek::Message;
use crate::events::Stop;
use crate::store::{self, Speaker, Tables};
use crate::tools::{Desk, TOOL_LIST, Toolbox};
use course::{Course, Next};
use progress::Novelty;

pub struct Agent {
    model: Model,
    conversation: Conversation,
    opening: Opening,
    toolbox: Toolbox,
    desk: Arc<Desk>,
    course: Course,
    novelty: Novelty,
    /// How large the last compaction left the conversation.
    compacted_tokens: u64,
}

impl Agent {
    /// Takes up a session where it was left. The stored conversation is the only checkpoint there is.
    pub fn open(
        session: &str,
        opening: Opening,
        model: Model,
        toolbox: Toolbox,
        desk: Arc<Desk>,
    ) -> store::Result<Self> {
        let prefix = Prefix::of(&desk.workspace, &TOOL_LIST);
        let (conversation, steps) = desk.log.store().write(|tables| {
            let conversation = Conversation::open(tables, session, &prefix)?;
            desk.files.restore(parse(&tables.thread(session)?.seen)?);
            Ok((conversation, tables.runs_named(desk.log.run())?.first().map_or(0, |run| run.steps)))
        })?;
        let course = Course::new(desk.settings.max_turns.get(), steps);
        Ok(Self {
            model,
            conversation,
            opening,
            toolbox,
            desk,
            course,
            novelty: Novelty::default(),
            compacted_tokens: 0,
        })
    }

    /// Works until the model asks to finish, and returns its answer.
    pub async fn work(&mut self) -> Result<String, Stop> {
        if !self.is_steered()?
            && let Some(answer) = self.conversation.take_answer()
        {
            return Ok(answer);
        }
        loop {
            self.course.begin_step()?;
            let reply = self.ask().await?;
            match self.course.after_reply(reply.flaw, reply.calls.len())? {
                Next::Finish if self.is_steered()? => {}
                Next::Finish => return Ok(reply.content),
                Next::Correct(advice) => self.nudge(advice.into())?,
                Next::Act => {
                    let progress = self.run_calls(&reply.calls).await?;
                    if let Some(advice) = self.course.after_calls(progress)? {
                        self.nudge(advice)?;
                    }
                }
            }
        }
    }

    /// Puts the run's task in the conversation.
    pub fn begin(&mut self, task: &str) -> store::Result<()> {
        let (log, conversation) = (&self.desk.log, &mut self.conversation);
        log.store().write(|tables| {
            tables.begin_run(log.run())?;
            tables.add_remark(conversation.session(), log.run(), Speaker::User, task)?;
            conversation.push(tables, &self.opening.with_task(task))
        })
    }

    pub fn has_begun(&self) -> store::Result<bool> {
        self.desk.log.store().read(|tables| tables.has_begun(self.desk.log.run()))
    }

    /// Gives the model what the gate found.
    pub fn send_back(&mut self, feedback: String) -> store::Result<()> {
        self.note_check(Some(&feedback))?;
        self.desk
            .log
            .store()
            .write(|tables| self.conversation.push(tables, &Message::User { content: feedback }))
    }

    /// Remembers whether the check is failing, and how, for a compaction to keep.
    pub fn note_check(&self, failure: Option<&str>) -> store::Result<()> {
        self.desk
            .log
            .store()
            .write(|tables| tables.set_failure(self.conversation.session(), "the check", failure))
    }

    /// Adds a user message that people see too.
    pub fn nudge(&mut self, advice: String) -> store::Result<()> {
        let event = Kind::Notice(Notice { level: NoticeKind::Nudge.into(), text: advice.clone() });
        self.record(event, |conversation, tables| {
            conversation.push(tables, &Message::User { content: advice })
        })
    }

    pub fn has_steps_left(&self) -> bool {
        self.course.has_steps_left()
    }

    /// Stores what people see and what the model sees in one transaction.
    fn record(
        &mut self,
        event: Kind,
        update: impl FnOnce(&mut Conversation, &Tables) -> store::Result<()>,
    ) -> store::Result<()> {
        self.desk.log.append_with(event, |tables| update(&mut self.conversation, tables)).map(drop)
    }
}
