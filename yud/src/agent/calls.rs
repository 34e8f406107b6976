//! Running the calls of one reply: reading calls or sub-agents together, writing calls in order, results in call order.

use std::sync::Arc;
use std::time::Instant;

use futures::future::join_all;
use futures::{StreamExt, stream};
use yu_proto::v1::event::Kind;
use yu_proto::v1::{ToolCall, ToolResult};

use super::Agent;
use super::progress::Progress;
use super::subagent::Fork;
use crate::context::shown::Excerpt;
use crate::context::{excerpt, json};
use crate::deepseek::{Call, Message};
use crate::events::{Stop, elapsed_ms};
use crate::pool;
use crate::store::LinesRead;
use crate::tools::{Access, Observation, Prepared};

const MAX_READS_AT_ONCE: usize = 8;

impl Agent {
    pub(super) async fn run_calls(&mut self, calls: &[Call]) -> Result<Progress, Stop> {
        let prepared: Vec<_> =
            calls.iter().map(|call| (call, self.toolbox.prepare(&call.name, &call.arguments))).collect();
        let (mut progress, mut changes, mut pictures) = (Progress::None, Vec::new(), Vec::new());
        let together = |a: Access, b: Access| a == b && matches!(a, Access::Reads | Access::Delegates);
        for group in prepared.chunk_by(|(_, a), (_, b)| together(a.access, b.access)) {
            // A cancel takes effect only where the run waits, and file tools need not.
            tokio::task::yield_now().await;
            for (call, prepared) in group {
                let (id, tool, subject) = (call.id.clone(), prepared.name.clone(), prepared.subject.clone());
                self.desk.log.append(Kind::ToolCall(ToolCall { id, tool, subject }))?;
            }
            let results = self.run_together(group.iter().map(|(_, prepared)| prepared).collect()).await;
            for ((call, prepared), (observation, elapsed_ms)) in group.iter().zip(results) {
                let mut observation = observation?;
                pictures.append(&mut observation.pictures);
                progress = progress.max(self.observe(call, prepared, observation, elapsed_ms)?);
            }
            if group[0].1.access == Access::Delegates {
                self.desk
                    .log
                    .store()
                    .write(|tables| tables.clear_child_answers(self.conversation.session()))?;
            }
            for change in self.desk.changes.report()? {
                progress = progress.max(self.novelty.of_change(&change));
                self.changed.insert(change.path.clone());
                changes.push(change);
            }
        }
        pool::credit_changes(
            self.desk.log.store(),
            &self.desk.workspace,
            self.conversation.session(),
            &changes,
            self.course.steps(),
        )?;
        self.show_pictures(pictures)?;
        let named = prepared.iter().flat_map(|(_, call)| call.folders(&self.desk));
        let places: Vec<_> =
            named.chain(changes.iter().filter_map(|change| Some(change.path.parent()?.into()))).collect();
        self.enter(&places)?;
        if self.desk.rights.may_write()
            && let Some(errors) = self.desk.diagnostics.news(&changes)?
        {
            self.nudge(format!("The language server finds new errors after your changes:\n{errors}"))?;
        }
        Ok(progress)
    }

    /// Each call's result with its time in milliseconds, in call order.
    async fn run_together(&mut self, calls: Vec<&Prepared>) -> Vec<(Result<Observation, Stop>, u64)> {
        let (desk, started) = (&self.desk, Instant::now());
        let running: Vec<_> =
            calls.iter().map(|call| async move { (call.run(desk).await, elapsed_ms(started)) }).collect();
        if calls.iter().all(|call| call.access != Access::Delegates) {
            return stream::iter(running).buffered(MAX_READS_AT_ONCE).collect().await;
        }
        let (conversation, model) =
            (self.conversation.as_last_asked(), self.model.for_agent(&self.part.agent_type.name));
        *self.subagent.fork.lock() = Some(Arc::new(Fork { conversation, model }));
        // A parent that waits holds no seat that its children need.
        let had_seat = self.seat.take().is_some();
        let results = join_all(running).await;
        *self.subagent.fork.lock() = None;
        if had_seat {
            self.take_seat().await;
        }
        results
    }

    fn observe(
        &mut self,
        call: &Call,
        prepared: &Prepared,
        seen: Observation,
        elapsed_ms: u64,
    ) -> Result<Progress, Stop> {
        let Observation { text, summary, failed, .. } = seen;
        let is_file_text = prepared.access != Access::Runs && !failed;
        let progress = match prepared.access {
            _ if failed && prepared.access != Access::Runs => self.novelty.of_output(&text),
            Access::Reads if prepared.name == "read" => self.novelty.of_exact((&prepared.subject, &text)),
            Access::Reads => self.novelty.of_exact(&text),
            // A write makes progress by its change, not by its acknowledgement.
            Access::Writes => Progress::None,
            Access::Delegates => self.novelty.of_output(&text),
            Access::Runs => {
                let is_file = |word: &str| self.desk.workspace.directory().join(word).is_file();
                self.novelty.of_command(&prepared.subject, &text, is_file)
            }
        };
        let event = Kind::ToolResult(ToolResult {
            id: call.id.clone(),
            tool: prepared.name.clone(),
            ok: !failed,
            summary,
            excerpt: if is_file_text { String::new() } else { excerpt(&self.desk.log.masked(&text)) },
            elapsed_ms,
        });
        let lines = Excerpt::parse(&text)
            .filter(|lines| ["read", "bash"].contains(&&*prepared.name) && !lines.has_pointers());
        let reading = lines.as_ref().map(|lines| LinesRead {
            name: lines.name.into(),
            span: lines.span(),
            step: self.course.steps(),
        });
        let text = lines.and_then(|lines| lines.after(self.conversation.transcript())).unwrap_or(text);
        let (desk, seen) = (Arc::clone(&self.desk), json(&self.desk.files.seen())?);
        self.record(event, |conversation, tables| {
            reading.iter().try_for_each(|reading| {
                pool::learn(tables, conversation.session(), reading, &desk.workspace)
            })?;
            tables.set_seen(conversation.session(), &seen)?;
            if prepared.name == "bash" {
                tables.set_failure(conversation.session(), &prepared.subject, failed.then_some(&text))?;
            }
            conversation.push(tables, &Message::Tool { tool_call_id: call.id.clone(), content: text })
        })?;
        Ok(progress)
    }
}
