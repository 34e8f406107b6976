//! Getting and storing one reply.

use std::sync::Arc;
use std::time::Instant;

use sha2::{Digest, Sha256};
use yu_proto::v1::event::Kind;
use yu_proto::v1::{self, Steered};

use super::Agent;
use super::compact::Fit;
use super::model::{AskError, Purpose};
use crate::deepseek::{Message, Reply};
use crate::events::{Stop, elapsed_ms};
use crate::store::{self, Speaker};

/// If a compacted conversation overflows again, one more try drops its last step too.
const MAX_OVERFLOWS: u32 = 2;

impl Agent {
    pub(super) async fn ask(&mut self) -> Result<Reply, Stop> {
        if self.should_compact() {
            self.compact(Fit::Fits).await?;
        }
        let (mut overflows, purpose) = (0, if self.reports() { Purpose::Aside } else { Purpose::Step });
        loop {
            if let Some((pool, tokens)) = self.conversation.unsent_pool() {
                self.model.wait_until_warm(pool, tokens).await;
            }
            self.hear_steering()?;
            self.hear_mail()?;
            let (conversation, started) = (&self.conversation, Instant::now());
            match self
                .model
                .ask(conversation.tools(), conversation.transcript(), purpose, &self.desk.log)
                .await
            {
                Ok(reply) => return Ok(self.keep(&reply, started).map(|()| reply)?),
                Err(AskError::Overflow(_)) if overflows < MAX_OVERFLOWS && conversation.can_shrink() => {
                    overflows += 1
                }
                Err(AskError::Picture(refusal)) => {
                    self.withdraw_pictures(refusal)?;
                    continue;
                }
                Err(AskError::Overflow(stop) | AskError::Stop(stop)) => return Err(stop),
            }
            self.compact(Fit::Overflows).await?;
        }
    }

    pub(super) fn is_steered(&self) -> store::Result<bool> {
        Ok(self.steering()?.is_some())
    }

    /// The user speaks to the run's own agent only.
    fn steering(&self) -> store::Result<Option<(i64, String)>> {
        let log = &self.desk.log;
        if self.part.depth > 0 { Ok(None) } else { log.store().read(|tables| tables.steering(log.run())) }
    }

    fn reports(&self) -> bool {
        self.part.agent_type.answer.schema().is_some()
    }

    fn hear_steering(&mut self) -> store::Result<()> {
        let log = Arc::clone(&self.desk.log);
        while let Some((number, text)) = self.steering()? {
            self.record(Kind::Steered(Steered { text: text.clone() }), |conversation, tables| {
                tables.remove_steering(number)?;
                tables.add_remark(conversation.session(), log.run(), Speaker::User, &text)?;
                conversation.push(tables, &Message::User { content: text })
            })?;
        }
        Ok(())
    }

    /// A flawed reply stays out of the history, where the model would imitate it.
    fn keep(&mut self, reply: &Reply, started: Instant) -> store::Result<()> {
        let desk = Arc::clone(&self.desk);
        let (run, model, effort) =
            (desk.log.run(), &desk.settings.model, desk.settings.reasoning_effort.to_string());
        let event = Kind::Reply(v1::Reply {
            step: self.course.steps(),
            text: reply.content.clone(),
            calls: reply.calls.len() as u32,
            usage: Some(reply.usage),
            elapsed_ms: elapsed_ms(started),
            is_report: reply.calls.is_empty() && self.reports(),
            reasoning_chars: reply.reasoning.chars().count() as u64,
            reasoning_sha256: format!("{:x}", Sha256::digest(&reply.reasoning)),
        });
        if self.conversation.unsent_pool().is_some() {
            // The API's count of what no compaction can shorten, which can be twice the estimate.
            self.compacted_tokens = reply.usage.hit + reply.usage.miss;
        }
        let (mut missed, is_own) = (None, self.part.depth == 0);
        self.record(event, |conversation, tables| {
            if is_own {
                tables.count_step(run)?;
            }
            missed = conversation.count(tables, model, &effort, reply.usage)?;
            if reply.flaw.is_some() {
                return Ok(());
            }
            tables.add_remark(conversation.session(), run, Speaker::Assistant, &reply.content)?;
            let Reply { content, reasoning, calls, .. } = reply.clone();
            conversation.push(
                tables,
                &Message::Assistant { content, reasoning_content: reasoning, tool_calls: calls },
            )
        })?;
        // Other servers may have no cache, or not report it.
        match missed.filter(|_| desk.settings.prices.has_cache(model)) {
            Some(missed) => desk.log.append(Kind::CacheMiss(missed)).map(drop),
            None => Ok(()),
        }
    }
}
