//! Mail for an agent that is a member of a team.

use std::sync::Arc;

use yu_proto::v1::Steered;
use yu_proto::v1::event::Kind;

use super::{Agent, Part};
use crate::deepseek::Message;
use crate::events::Stop;
use crate::store::{self, Speaker, Tables};

/// What a team hands down to the run of one of its members. The run's task is the oldest mail.
pub trait Mailbox: Send + Sync {
    /// Ends the run, between two steps, if its team must not go on.
    fn permit_step(&self) -> Result<(), Stop>;

    /// The oldest unread mail as the model gets it, unless it has to wait.
    fn peek(&self) -> store::Result<Option<String>>;

    /// Marks the oldest mail as read, in the transaction that puts it in the conversation.
    fn take(&self, tables: &Tables) -> store::Result<Speaker>;
}

impl Part {
    /// Mail is for the run's own agent only.
    pub(super) fn mailbox(&self) -> Option<&Arc<dyn Mailbox>> {
        self.family.mailbox.as_ref().filter(|_| self.depth == 0)
    }
}

impl Agent {
    pub(super) fn hear_mail(&mut self) -> store::Result<()> {
        let Some(mailbox) = self.part.mailbox().cloned() else { return Ok(()) };
        let log = Arc::clone(&self.desk.log);
        while let Some(text) = mailbox.peek()? {
            self.record(Kind::Steered(Steered { text: text.clone() }), |conversation, tables| {
                tables.add_remark(conversation.session(), log.run(), mailbox.take(tables)?, &text)?;
                conversation.push(tables, &Message::User { content: text })
            })?;
        }
        Ok(())
    }
}
