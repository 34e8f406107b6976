//! One open session. It shows all the session's runs, also those that a terminal starts.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, PromptResponse, SessionId, SessionNotification, SessionUpdate, StopReason as TurnEnd,
};
use agent_client_protocol::{Responder, V1};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use yu_proto::Problem;
use yu_proto::v1::event::Kind;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{
    Asking, Caller, Event, RunOptions, RunResult, StopReason, SubmitRequest, WatchSessionRequest,
};

use super::updates::{self, Translator};
use super::{Editor, error, input, permission};
use crate::client::{SessionFeed, connect};
use crate::editors::in_words;
use crate::editors::questions::Questions;

type Reply = Box<Responder<PromptResponse, V1>>;

/// Carried out in order, so that a cancel finds the run of the prompt before it.
pub enum Order {
    Prompt(Vec<ContentBlock>, Reply),
    Cancel,
    Ask(Asking),
}

pub struct Session {
    id: SessionId,
    caller: Caller,
    options: RunOptions,
    editor: Editor,
    /// While it is open, the daemon keeps what the session's commands leave running. `None` once it has broken.
    feed: Option<SessionFeed>,
    translator: Translator,
    questions: Questions,
    /// The prompts that await their run's result, by run.
    turns: HashMap<String, Turn>,
}

struct Turn {
    reply: Reply,
    is_cancelled: bool,
}

impl Session {
    pub async fn open(
        id: SessionId,
        caller: Caller,
        options: RunOptions,
        editor: Editor,
    ) -> Result<Self, Problem> {
        let translator = Translator::new(caller.directory.clone().into());
        let (questions, turns) = Default::default();
        let mut session = Self { id, caller, options, editor, feed: None, translator, questions, turns };
        session.watch().await?;
        Ok(session)
    }

    /// Shows what was said before. The feed tells of the runs that are still active.
    pub async fn replay(&mut self) -> Result<(), Problem> {
        let (_, remarks) = connect().await?.settled_session(&self.id.to_string()).await?;
        self.show(updates::of_remarks(remarks));
        Ok(())
    }

    /// It closes once the sender is dropped and its prompts are answered.
    pub fn start(self) -> UnboundedSender<Order> {
        let (sender, orders) = unbounded_channel();
        tokio::spawn(self.attend(orders));
        sender
    }

    async fn attend(mut self, mut orders: UnboundedReceiver<Order>) {
        let mut is_open = true;
        while is_open || !self.turns.is_empty() {
            let next = async {
                match &mut self.feed {
                    Some(feed) => feed.next().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                order = orders.recv(), if is_open => match order {
                    Some(Order::Prompt(blocks, reply)) => self.prompt(blocks, reply).await,
                    Some(Order::Cancel) => self.cancel().await,
                    Some(Order::Ask(asking)) => self.options.set_asking(asking),
                    None => is_open = false,
                },
                item = next => match item {
                    Ok(Item::Delta(delta)) => {
                        let updates = self.translator.delta(delta);
                        self.show(updates);
                    }
                    Ok(Item::Event(event)) => self.event(&event),
                    Err(problem) => self.lose_feed(&problem),
                },
            }
        }
    }

    async fn watch(&mut self) -> Result<&SessionFeed, Problem> {
        let feed = match self.feed.take() {
            Some(feed) => feed,
            None => {
                let session = self.id.to_string();
                let request = WatchSessionRequest {
                    session,
                    keep_sandbox: true,
                    reasoning: true,
                    ..Default::default()
                };
                connect().await?.watch_session_as(self.caller.clone(), request).await?
            }
        };
        Ok(self.feed.insert(feed))
    }

    async fn prompt(&mut self, blocks: Vec<ContentBlock>, reply: Reply) {
        match self.submit(blocks).await {
            Ok(run) => drop(self.turns.insert(run, Turn { reply, is_cancelled: false })),
            Err(problem) => drop(reply.respond_with_error(error(problem))),
        }
    }

    async fn submit(&mut self, blocks: Vec<ContentBlock>) -> Result<String, Problem> {
        let request = SubmitRequest {
            caller: Some(self.caller.clone()),
            options: Some(self.options.clone()),
            session: Some(self.id.to_string()),
            ..input::task(blocks, self.caller.directory.as_ref())?
        };
        let feed = self.watch().await?;
        let run = connect().await?.submit(request).await?.run;
        feed.expect(&run);
        Ok(run)
    }

    async fn cancel(&mut self) {
        self.turns.values_mut().for_each(|turn| turn.is_cancelled = true);
        for run in Vec::from_iter(self.turns.keys().cloned()) {
            if let Err(problem) = async { connect().await?.cancel(run).await }.await {
                self.show([updates::aside(&format!("Cannot cancel: {}", in_words(&problem)))]);
            }
        }
    }

    fn event(&mut self, event: &Event) {
        let Some(kind) = &event.kind else { return };
        self.questions.follow(kind);
        let updates = self.translator.event(event);
        self.show(updates);
        match kind {
            // The editor shows its own prompts.
            Kind::Started(started) if !self.turns.contains_key(&event.run) => {
                self.show([updates::from_user(&started.task)]);
            }
            Kind::Question(question) => {
                let call = self.translator.call_in_question(event, question);
                self.questions.ask(&question.id, permission::ask(&self.editor, &self.id, call, question));
            }
            Kind::Result(result) => {
                if let Some(Turn { reply, is_cancelled }) = self.turns.remove(&event.run) {
                    let end = if is_cancelled { Ok(TurnEnd::Cancelled) } else { end_of_turn(result) };
                    reply.respond_with_result(end.map(PromptResponse::new).map_err(error)).ok();
                }
            }
            _ => {}
        }
    }

    /// The next prompt opens another.
    fn lose_feed(&mut self, problem: &Problem) {
        (self.feed, self.questions) = Default::default();
        for (_, turn) in self.turns.drain() {
            turn.reply.respond_with_error(error(problem.clone())).ok();
        }
    }

    /// An editor that has left misses nothing that is not stored.
    fn show(&self, updates: impl IntoIterator<Item = SessionUpdate>) {
        for update in updates {
            self.editor.send_notification(SessionNotification::new(self.id.clone(), update)).ok();
        }
    }
}

/// A run that failed at its task has still had its turn. One that could not work is an error.
fn end_of_turn(result: &RunResult) -> Result<TurnEnd, Problem> {
    match result.reason() {
        StopReason::Cancelled => Ok(TurnEnd::Cancelled),
        StopReason::StepLimit => Ok(TurnEnd::MaxTurnRequests),
        StopReason::NoKey
        | StopReason::Api
        | StopReason::Outage
        | StopReason::Interrupted
        | StopReason::Internal => Err(Problem::internal(&result.cause).hint(&result.hint)),
        _ => Ok(TurnEnd::EndTurn),
    }
}
