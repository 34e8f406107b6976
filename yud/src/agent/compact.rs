//! Replacing a long conversation by a summary of it.

use std::sync::Arc;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Compaction, Usage};

use super::Agent;
use super::model::{AskError, Purpose};
use crate::context::handover::{self, Handover};
use crate::context::{Conversation, Prefix};
use crate::deepseek::Message;
use crate::events::Stop;
use crate::store::{self, BYTES_PER_TOKEN, Speaker, Tables};
use crate::workspace::History;

const SUMMARY_TRIES: u32 = 3;
/// How much of the conversation the next try keeps after an overflow.
const SHRINK: f64 = 0.6;

/// Whether the API would still take the whole conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Fits,
    Overflows,
}

impl Agent {
    /// Compacting pays once the conversation is past the limit, and far larger than a compaction would leave it.
    pub(super) fn should_compact(&self) -> bool {
        let limit = self.desk.settings.compact_at_tokens.get().max(2 * self.compacted_tokens);
        self.can_compact() && self.conversation.tokens() > limit
    }

    pub fn can_compact(&self) -> bool {
        self.conversation.can_shrink()
    }

    pub async fn compact(&mut self, fit: Fit) -> Result<(), Stop> {
        let (log, before_tokens) = (Arc::clone(&self.desk.log), self.conversation.tokens());
        let messages = log.store().read(|tables| self.conversation.messages(tables))?;
        let (summary, usage) = self.summarise(&messages, fit).await?;

        let room = before_tokens.min(self.desk.settings.compact_at_tokens.get()) / 4 * BYTES_PER_TOKEN;
        let last_step = handover::last_step(&messages, room as usize);
        let prefix = Prefix::of(&self.desk.workspace, self.conversation.tools(), &self.part.family.profile);
        let session = self.conversation.session().to_owned();
        let mut handover = log.store().read(|tables| gather(tables, &session, log.run(), summary.clone()))?;
        let newest_first: Vec<_> = handover.words.iter().rev().map(String::as_str).collect();
        handover.memories = self.memories(&newest_first.join("\n"))?;
        let opening = self.opening.with_task(&handover.text()).with_pictures(self.task_pictures()?);
        let event = Kind::Compaction(Compaction {
            before_tokens,
            summary: summary.unwrap_or_default(),
            usage: Some(usage),
        });
        log.append_with(event, |tables| {
            self.conversation = Conversation::restart(tables, &session, &prefix)?;
            [opening].iter().chain(last_step).try_for_each(|message| self.conversation.push(tables, message))
        })?;
        self.desk.files.forget_all();
        self.novelty = Default::default();
        self.compacted_tokens = self.conversation.tokens();
        Ok(())
    }

    /// The request extends the cached conversation, with the same tools and effort, so it costs little.
    /// If no try gives a summary, the daemon's own record has to do.
    async fn summarise(&mut self, messages: &[Message], fit: Fit) -> Result<(Option<String>, Usage), Stop> {
        let (mut share, mut usage) = (if fit == Fit::Fits { 1.0 } else { SHRINK }, Usage::default());
        for _ in 0..SUMMARY_TRIES {
            let dropped = if share < 1.0 { handover::to_drop(messages, share) } else { 0 };
            let transcript = self.conversation.aside(dropped, &handover::question())?;
            match self
                .model
                .ask(self.conversation.tools(), &transcript, Purpose::Summary, &self.desk.log)
                .await
            {
                Ok(reply) => {
                    usage += reply.usage;
                    if reply.flaw.is_none() && reply.calls.is_empty() {
                        let gap = if dropped > 0 {
                            "\n\n(The latest steps were too large to summarise.)"
                        } else {
                            ""
                        };
                        return Ok((Some(reply.content + gap), usage));
                    }
                }
                Err(AskError::Overflow(_) | AskError::Picture(_)) => share *= SHRINK,
                Err(AskError::Stop(stop)) => return Err(stop),
            }
        }
        Ok((None, usage))
    }
}

fn gather(
    tables: &Tables,
    session: &str,
    present_run: &str,
    summary: Option<String>,
) -> store::Result<Handover> {
    let mut handover = Handover {
        summary,
        files: Default::default(),
        failures: tables.failures(session)?,
        memories: String::new(),
        words: Vec::new(),
    };
    let mut runs = Vec::new();
    for remark in tables.remarks(session)? {
        // Teammates' mail has no bound, so only that of the work in hand is kept word for word.
        let is_mail_in_hand = remark.role == Speaker::Teammate.name() && remark.run == present_run;
        if remark.role == Speaker::User.name() || is_mail_in_hand {
            handover.words.push(remark.text);
        }
        runs.push(remark.run);
    }
    runs.dedup();
    for run in runs {
        handover.files.extend(History(tables.changes(&run)?).files());
    }
    Ok(handover)
}
