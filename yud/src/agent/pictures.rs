//! Pictures in an agent's conversation.

use yu_proto::v1::NoticeKind;

use super::Agent;
use crate::deepseek::{Message, Picture};
use crate::events::Stop;
use crate::store;

impl Agent {
    /// Those that came with the run's task. A sub-agent has them from its parent's conversation.
    pub(super) fn task_pictures(&self) -> store::Result<Vec<Picture>> {
        if self.part.depth > 0 || !self.desk.settings.takes_pictures() {
            return Ok(Vec::new());
        }
        let log = &self.desk.log;
        let stored = log.store().read(|tables| tables.pictures(log.run()))?;
        Ok(stored.iter().flat_map(|bytes| Picture::new(bytes)).collect())
    }

    /// Shows what a step's calls have brought, once all their results are in.
    pub(super) fn show_pictures(&mut self, pictures: Vec<Picture>) -> store::Result<()> {
        if pictures.is_empty() {
            return Ok(());
        }
        let caption = Message::User { content: "These are the pictures from your calls, in order.".into() };
        self.desk.log.store().write(|tables| self.conversation.push(tables, &caption.with_pictures(pictures)))
    }

    /// A picture that stayed would fail every later request of the session. The run goes on without it,
    /// unless it has only just begun, when the picture was its task's.
    pub(super) fn withdraw_pictures(&mut self, refusal: Stop) -> Result<(), Stop> {
        let log = &self.desk.log;
        let withdrawn =
            log.store().write(|tables| self.conversation.withdraw_pictures(tables, &refusal.cause))?;
        if !withdrawn || self.course.steps() <= 1 {
            return Err(refusal);
        }
        Ok(log.notice(NoticeKind::Warning, format!("Going on without pictures: {}.", refusal.cause))?)
    }
}
