//! The one loop: ask the model, run its calls, and go on until it asks to finish.

mod calls;
mod course;
mod model;
mod progress;

use std::sync::Arc;
use std::time::Instant;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{self, Notice, NoticeKind};

pub use model::Model;

use crate::context::Conversation;
use crate::deepseek::{Message, Reply};
use crate::events::{Stop, elapsed_ms};
use crate::tools::{Desk, Toolbox};
use course::{Course, Next};
use progress::Novelty;

pub struct Agent {
    model: Model,
    conversation: Conversation,
    toolbox: Toolbox,
    desk: Arc<Desk>,
    course: Course,
    novelty: Novelty,
}

impl Agent {
    pub fn new(model: Model, conversation: Conversation, toolbox: Toolbox, desk: Arc<Desk>) -> Self {
        let course = Course::new(desk.settings.max_turns.get());
        Self { model, conversation, toolbox, desk, course, novelty: Novelty::default() }
    }

    /// Works until the model asks to finish, and returns its answer.
    pub async fn work(&mut self) -> Result<String, Stop> {
        loop {
            self.course.begin_step()?;
            let reply = self.ask().await?;
            match self.course.after_reply(reply.flaw, reply.calls.len())? {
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

    /// Adds a user message for the next request.
    pub fn tell(&mut self, content: String) -> Result<(), Stop> {
        Ok(self
            .desk
            .log
            .store()
            .write(|tables| self.conversation.push(tables, &Message::User { content }))?)
    }

    pub fn has_steps_left(&self) -> bool {
        self.steps() < self.desk.settings.max_turns.get()
    }

    pub fn steps(&self) -> u32 {
        self.course.steps()
    }

    /// Gets and stores the next reply. A flawed one stays out of the history, where the model would imitate it.
    async fn ask(&mut self) -> Result<Reply, Stop> {
        let started = Instant::now();
        let reply = self.model.ask(&self.conversation, &self.desk.log).await?;
        let message = reply.flaw.is_none().then(|| Message::Assistant {
            content: reply.content.clone(),
            reasoning_content: reply.reasoning.clone(),
            tool_calls: reply.calls.clone(),
        });
        let event = Kind::Reply(v1::Reply {
            step: self.course.steps(),
            text: reply.content.clone(),
            calls: reply.calls.len() as u32,
            usage: Some(reply.usage),
            elapsed_ms: elapsed_ms(started),
        });
        self.record(event, message)?;
        Ok(reply)
    }

    /// Adds a user message that people see too.
    pub fn nudge(&mut self, advice: String) -> Result<(), Stop> {
        let event = Kind::Notice(Notice { level: NoticeKind::Nudge.into(), text: advice.clone() });
        self.record(event, Some(Message::User { content: advice }))
    }

    /// Stores what people see and what the model sees in one transaction.
    fn record(&mut self, event: Kind, message: Option<Message>) -> Result<(), Stop> {
        let conversation = &mut self.conversation;
        self.desk.log.append_with(event, |tables| {
            message.map_or(Ok(()), |message| conversation.push(tables, &message))
        })?;
        Ok(())
    }
}
