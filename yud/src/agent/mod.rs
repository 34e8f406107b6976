//! The one loop: ask the model, run its calls, and go on until it asks to finish.

mod ask;
mod calls;
mod compact;
mod course;
pub mod dispatch;
mod mailbox;
mod model;
mod pictures;
mod progress;
mod reminders;
mod report;
mod rules;
mod seats;
mod steering;
mod subagent;
mod types;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Notice, NoticeKind, StopReason};

pub use compact::Fit;
pub use mailbox::Mailbox;
pub use model::Model;
pub use report::{Plan, PlannedModule, Schema};
pub use rules::{Choice, asks_only_for_message};
pub use seats::{Quota, Seats};
pub use steering::Steering;
pub use subagent::Family;
pub use types::{AgentType, AgentTypes, Briefing, CLASSIFIER, CODING, Form};

use crate::context::prompt::Opening;
use crate::context::{Conversation, Prefix, parse};
use crate::deepseek::{Message, Picture};
use crate::events::Stop;
use crate::pool;
use crate::store::{self, Speaker, Tables};
use crate::tools::{Desk, TOOL_LIST, Tool, Toolbox};
use course::{Course, Next};
use progress::Novelty;
use seats::Seat;
use subagent::Subagent;

/// Told to every sub-agent, which sees its parent's whole conversation and could take that task for its own.
const SUBAGENT: &str = "You are a sub-agent. The conversation so far is your parent's, and only background: do the task \
    below and nothing else. Others may be changing other files meanwhile. Your last reply is all that your parent will see.";

/// The part that an agent plays in its run.
pub struct Part {
    pub agent_type: Arc<AgentType>,
    pub family: Arc<Family>,
    /// 0 for the run's own agent.
    pub depth: u32,
    pub steps: u32,
}

pub struct Answer {
    pub text: String,
    /// If the agent's type has a schema.
    pub report: Option<Value>,
}

pub struct Agent {
    part: Part,
    model: Model,
    conversation: Conversation,
    opening: Opening,
    toolbox: Toolbox,
    subagent: Arc<Subagent>,
    desk: Arc<Desk>,
    course: Course,
    novelty: Novelty,
    /// The least that a compaction is known to leave.
    compacted_tokens: u64,
    /// A sub-agent's.
    seat: Option<Seat>,
    /// The files that its own calls changed.
    changed: BTreeSet<PathBuf>,
    /// What choosing its pool found out about the files, until it is told how they differ.
    disk: pool::Disk,
}

impl Agent {
    /// Takes up a session where it was left. The stored conversation is the only checkpoint there is.
    pub fn open(part: Part, model: Model, session: &str, desk: Arc<Desk>) -> store::Result<Self> {
        let mut prefix = Prefix::of(
            &desk.workspace,
            if desk.rights.is_empty() { "" } else { &TOOL_LIST },
            &part.family.profile,
        );
        let mut disk = pool::Disk::new(&desk.workspace);
        if desk.rights.allows("read")
            && desk.log.store().read(|tables| tables.thread(session))?.pool.is_none()
        {
            prefix.files =
                pool::warm_files(desk.log.store(), session, &desk.workspace, &desk.settings, &mut disk)?;
        }
        let (conversation, steps) = desk.log.store().write(|tables| {
            let conversation = Conversation::open(tables, session, &prefix)?;
            desk.files.restore(parse(&tables.thread(session)?.seen)?);
            Ok((conversation, tables.runs_named(desk.log.run())?.first().map_or(0, |run| run.steps)))
        })?;
        Ok(Self { disk, ..Self::new(part, model, conversation, desk, steps) })
    }

    fn new(part: Part, model: Model, conversation: Conversation, desk: Arc<Desk>, steps_taken: u32) -> Self {
        let subagent = Arc::new(Subagent {
            family: Arc::clone(&part.family),
            depth: part.depth,
            fork: Default::default(),
        });
        let handed_down = part.family.capabilities.iter().cloned().chain([Arc::clone(&subagent) as _]);
        let toolbox = Toolbox::new(&desk.rights, handed_down);
        let instructions =
            [if part.depth > 0 { SUBAGENT } else { "" }, &part.agent_type.prompt()].join("\n\n");
        let check = part.family.check.as_deref().filter(|_| desk.rights.allows("bash"));
        Self {
            opening: Opening::new(
                &part.agent_type.name,
                instructions.trim(),
                &desk.workspace,
                &toolbox.capabilities(),
                check,
            ),
            course: Course::new(part.steps, steps_taken),
            novelty: Novelty::default(),
            compacted_tokens: 0,
            seat: None,
            changed: BTreeSet::new(),
            disk: pool::Disk::new(&desk.workspace),
            part,
            model,
            conversation,
            toolbox,
            subagent,
            desk,
        }
    }

    /// Works until the model gives an answer of the form that its type wants. One that does not fit gets one correction.
    pub async fn answer(&mut self) -> Result<Answer, Stop> {
        let text = self.work().await?;
        let Some(schema) = self.part.agent_type.answer.schema() else {
            return Ok(Answer { text, report: None });
        };
        let report = match schema.read(&text) {
            Ok(report) => report,
            Err(correction) => {
                self.nudge(correction)?;
                let unreadable = |why| {
                    Stop::new(
                        StopReason::BadReplies,
                        format!("the report is unreadable: {why}"),
                        "Try again.",
                    )
                };
                schema.read(&self.work().await?).map_err(unreadable)?
            }
        };
        Ok(Answer { text: schema.text(&report), report: Some(report) })
    }

    /// Works until the model asks to finish, and returns its answer.
    pub async fn work(&mut self) -> Result<String, Stop> {
        if !self.is_steered()?
            && let Some(answer) = self.conversation.take_answer()
        {
            return Ok(answer);
        }
        loop {
            self.part.family.mailbox.iter().try_for_each(|mailbox| mailbox.permit_step())?;
            if let Some(warning) = self.course.begin_step()? {
                self.nudge(warning.into())?;
            }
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

    /// Puts the task in the conversation, after what the daemon has found out for it.
    pub fn begin(&mut self, briefing: &str, task: &str) -> store::Result<()> {
        self.begin_with(briefing, task, self.task_pictures()?)
    }

    /// Like `begin`, in the fork of a conversation that has the task's pictures already.
    pub fn begin_as_fork(&mut self, briefing: &str, task: &str) -> store::Result<()> {
        self.begin_with(briefing, task, Vec::new())
    }

    fn begin_with(&mut self, briefing: &str, task: &str, pictures: Vec<Picture>) -> store::Result<()> {
        // The task survives a compaction word for word.
        self.compacted_tokens = task.len() as u64 / store::BYTES_PER_TOKEN;
        let facts = self.new_facts(task)?;
        let corrections = pool::corrections(&self.conversation, &mut self.disk)?;
        let (log, conversation) = (&self.desk.log, &mut self.conversation);
        let message = self.opening.with_task(&if briefing.is_empty() {
            format!("{facts}{task}")
        } else {
            format!("{facts}{briefing}\n\n{task}")
        });
        log.store().write(|tables| {
            if self.part.depth == 0 {
                tables.begin_run(log.run())?;
            }
            let speaker = self.part.mailbox().map_or(Ok(Speaker::User), |mailbox| mailbox.take(tables))?;
            tables.add_remark(conversation.session(), log.run(), speaker, task)?;
            corrections.iter().try_for_each(|correction| conversation.push(tables, correction))?;
            conversation.push(tables, &message.with_pictures(pictures))
        })
    }

    /// For a run that goes on after a pause, in which its pooled lines may have changed.
    pub fn catch_up(&mut self) -> store::Result<()> {
        if self.conversation.has_answer() {
            return Ok(());
        }
        let corrections = pool::corrections(&self.conversation, &mut self.disk)?;
        let push = |tables: &Tables| corrections.iter().try_for_each(|it| self.conversation.push(tables, it));
        self.desk.log.store().write(push)
    }

    /// Adds a teammate's words. A compaction keeps them as it does the task, but they lack the user's authority.
    pub fn tell(&mut self, words: &str) -> store::Result<()> {
        let (log, conversation) = (&self.desk.log, &mut self.conversation);
        log.store().write(|tables| {
            tables.add_remark(conversation.session(), log.run(), Speaker::Teammate, words)?;
            conversation.push(tables, &Message::User { content: words.into() })
        })
    }

    /// Adds a capability that is this agent's alone, and that its opening message does not list.
    pub fn offer(&mut self, capability: Arc<dyn Tool>) {
        self.toolbox.add(capability);
    }

    /// Waits for room in the daemon, as every agent must that is not a run's own.
    pub async fn take_seat(&mut self) {
        self.seat = Some(self.part.family.quota.seat(&self.part.agent_type.name).await);
    }

    pub fn steps(&self) -> u32 {
        self.course.steps()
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

    pub fn was_cut_short(&self) -> bool {
        self.course.was_warned()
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
