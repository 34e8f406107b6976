//! A run's log: appended to by the run, and followed by any number of viewers.

mod follow;
mod stop;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use secrecy::SecretString;
use tokio::sync::watch;
use yu_proto::v1::event::Kind;
use yu_proto::v1::{Event, Notice, NoticeKind, Started};

pub use follow::Follower;
pub use stop::Stop;

use crate::secrets;
use crate::store::{self, Store, StoreError, Tables};

/// What viewers cannot read from the store: how far the log goes, and the reply being written.
#[derive(Debug, Default)]
pub struct Live {
    seq: u64,
    text: String,
    reasoning: String,
}

pub struct Log {
    run: String,
    /// The run whose events these are. It differs from `run` only for a team's member.
    whole_run: String,
    /// Empty for the run's own agent.
    agent: String,
    store: Store,
    live: watch::Sender<Live>,
    /// The run's own, once its log is to hold no secret.
    secrets: Arc<OnceLock<Vec<SecretString>>>,
}

impl Log {
    /// The log of `run`, to be continued after its last stored event.
    pub fn open(store: Store, run: String) -> store::Result<Self> {
        let seq = store.read(|tables| tables.last_seq(&run))?;
        Ok(Self {
            whole_run: run.clone(),
            run,
            agent: String::new(),
            store,
            live: watch::Sender::new(Live { seq, ..Live::default() }),
            secrets: Arc::default(),
        })
    }

    /// The same log, for a sub-agent of this one's agent.
    pub fn for_child(&self, number: u32) -> Self {
        let agent =
            if self.agent.is_empty() { number.to_string() } else { format!("{}.{number}", self.agent) };
        self.for_member(self.run.clone(), &agent)
    }

    /// The same log, for an agent whose steps and changes are stored as those of `part`.
    pub fn for_member(&self, part: String, agent: &str) -> Self {
        let (whole_run, store, live) = (self.whole_run.clone(), self.store.clone(), self.live.clone());
        Self { run: part, whole_run, agent: agent.into(), store, live, secrets: Arc::clone(&self.secrets) }
    }

    /// From now on, masks `own` and all that looks like a secret in what agents say, run and change.
    pub fn conceal(&self, own: Vec<SecretString>) {
        self.secrets.get_or_init(|| own);
    }

    /// `text` as this log would store it. Mask before cutting: part of a key does not look like one.
    pub fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.get().map_or(text.into(), |own| secrets::redact(text, own).into())
    }

    pub fn is_a_childs(&self) -> bool {
        !self.agent.is_empty()
    }

    /// What the agent's steps and changes are stored under.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// The run that people know, and that pays.
    pub fn whole_run(&self) -> &str {
        &self.whole_run
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The task as it was submitted.
    pub fn task(&self) -> store::Result<String> {
        Ok(self.started()?.task)
    }

    pub fn started(&self) -> store::Result<Started> {
        match self
            .store
            .read(|tables| tables.events(&self.whole_run, 0, 1))?
            .pop()
            .and_then(|event| event.kind)
        {
            Some(Kind::Started(started)) => Ok(started),
            _ => Err(StoreError::Damaged(format!("run {} has no task", self.run))),
        }
    }

    pub fn append(&self, kind: Kind) -> store::Result<Event> {
        self.append_with(kind, |_| Ok(()))
    }

    /// Stores the event in one transaction with the change of state that it reports.
    pub fn append_with(
        &self,
        mut kind: Kind,
        state: impl FnOnce(&Tables) -> store::Result<()>,
    ) -> store::Result<Event> {
        if let Some((own, text)) = self.secrets.get().zip(quotation(&mut kind)) {
            *text = secrets::redact(text, own);
        }
        let mut event = Event {
            run: self.whole_run.clone(),
            agent: self.agent.clone(),
            seq: 0,
            time_ms: store::now_ms(),
            kind: Some(kind),
        };
        let mut stored = Ok(());
        self.live.send_if_modified(|live| {
            event.seq = live.seq + 1;
            stored = self.store.write(|tables| state(tables).and_then(|()| tables.add_event(&event)));
            if stored.is_ok() {
                *live = Live { seq: event.seq, ..Live::default() };
            }
            stored.is_ok()
        });
        stored.map(|()| event)
    }

    pub fn notice(&self, level: NoticeKind, text: impl Into<String>) -> store::Result<()> {
        self.append(Kind::Notice(Notice { level: level.into(), text: text.into() })).map(drop)
    }

    pub fn stream_text(&self, text: &str) {
        self.stream(|live| live.text.push_str(text));
    }

    pub fn stream_reasoning(&self, text: &str) {
        self.stream(|live| live.reasoning.push_str(text));
    }

    /// Replies are shown only whole if sub-agents write them at the same time, or if a secret may be half written.
    fn stream(&self, update: impl FnOnce(&mut Live)) {
        if self.agent.is_empty() && self.secrets.get().is_none() {
            self.live.send_modify(update);
        }
    }

    /// Closes once the log is dropped, which is how viewers learn that the run is over.
    pub fn subscribe(&self) -> watch::Receiver<Live> {
        self.live.subscribe()
    }
}

/// The part of an event that quotes an agent, a command or a file. A question must show exactly what it asks about.
fn quotation(kind: &mut Kind) -> Option<&mut String> {
    match kind {
        Kind::Reply(reply) => Some(&mut reply.text),
        Kind::ToolCall(call) => Some(&mut call.subject),
        Kind::ToolResult(result) => Some(&mut result.excerpt),
        Kind::FileChange(change) => Some(&mut change.diff),
        Kind::Check(check) => Some(&mut check.excerpt),
        Kind::Notice(notice) => Some(&mut notice.text),
        _ => None,
    }
}

/// The time since `start`, as events give it.
pub fn elapsed_ms(start: Instant) -> u64 {
    u64::try_from(start.elapsed().as_millis()).unwrap_or(u64::MAX)
}
