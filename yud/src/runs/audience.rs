//! The terminals that follow a session, and the sandbox that a chat keeps between its runs.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use yu_proto::Problem;
use yu_proto::v1::watch_response::Item;
use yu_proto::v1::{WatchRequest, WatchSessionRequest};

use super::thoughts::Thoughts;
use super::{Runs, scratch};
use crate::events::Follower;
use crate::shell::Stage;

#[derive(Default)]
pub struct Audiences(Mutex<HashMap<String, Audience>>);

#[derive(Default)]
struct Audience {
    viewers: Vec<Viewer>,
    /// Between runs, while a viewer keeps it.
    stage: Option<Arc<Stage>>,
}

struct Viewer {
    runs: mpsc::UnboundedSender<WatchRequest>,
    keeps_sandbox: bool,
}

impl Audience {
    fn keeps_sandbox(&self) -> bool {
        self.viewers.iter().any(|viewer| viewer.keeps_sandbox)
    }
}

impl Audiences {
    /// Tells the session's viewers of a run that has started or resumed.
    pub fn announce(&self, session: &str, run: &str, after_seq: u64) {
        for viewer in self.0.lock().get(session).iter().flat_map(|audience| &audience.viewers) {
            let _ = viewer.runs.send(WatchRequest { run: run.into(), after_seq, deltas: true });
        }
    }

    pub fn take_stage(&self, session: &str) -> Option<Arc<Stage>> {
        self.0.lock().get_mut(session)?.stage.take()
    }

    /// Keeps the stage for the session's next run if a viewer wants that, and tells whether it did.
    pub fn keep_stage(&self, session: &str, stage: &Arc<Stage>) -> bool {
        let mut audiences = self.0.lock();
        let audience = audiences.get_mut(session).filter(|audience| audience.keeps_sandbox());
        audience.map(|audience| audience.stage = Some(Arc::clone(stage))).is_some()
    }

    fn forget_who_left(&self, session: &str) {
        let mut audiences = self.0.lock();
        let Some(audience) = audiences.get_mut(session) else { return };
        audience.viewers.retain(|viewer| !viewer.runs.is_closed());
        if !audience.keeps_sandbox()
            && let Some(stage) = audience.stage.take()
        {
            tokio::spawn(async move { scratch::strike(&stage).await });
        }
        if audience.viewers.is_empty() {
            audiences.remove(session);
        }
    }
}

/// One viewer's place in a session: it follows each run to its end, then the next.
pub struct SessionFollower {
    runs: Arc<Runs>,
    session: String,
    announced: mpsc::UnboundedReceiver<WatchRequest>,
    follower: Option<Follower>,
    /// The last event given out of each run. One that is resumed while it is followed is announced twice.
    reached: HashMap<String, u64>,
    thoughts: Option<Thoughts>,
    /// A reply that waits behind the rest of its reasoning.
    held: Option<Item>,
}

impl Runs {
    pub fn follow_session(
        self: &Arc<Self>,
        request: &WatchSessionRequest,
    ) -> Result<SessionFollower, Problem> {
        let session = self.find_session(&request.session)?.session;
        let (sender, announced) = mpsc::unbounded_channel();
        // No run can start between the list of those there are and the subscription to those to come.
        let active = self.active.lock();
        let present = match request.after_run.as_str() {
            "" => active.iter().filter(|run| run.session == session).map(|run| run.run.clone()).collect(),
            run => self.services.store.read(|tables| tables.runs_from(&session, run))?,
        };
        present.into_iter().for_each(|run| _ = sender.send(WatchRequest { run, after_seq: 0, deltas: true }));
        let viewer = Viewer { runs: sender, keeps_sandbox: request.keep_sandbox };
        self.services.audiences.0.lock().entry(session.clone()).or_default().viewers.push(viewer);
        let reached = HashMap::from([(request.after_run.clone(), request.after_seq)]);
        Ok(SessionFollower {
            runs: Arc::clone(self),
            session,
            announced,
            follower: None,
            reached,
            thoughts: request.reasoning.then(Thoughts::default),
            held: None,
        })
    }
}

impl SessionFollower {
    /// The next item, or `None` once the daemon is stopping.
    pub async fn next(&mut self) -> Result<Option<Item>, Problem> {
        if let Some(reply) = self.held.take() {
            return Ok(Some(reply));
        }
        loop {
            if let Some(follower) = &mut self.follower
                && let Some(item) = follower.next().await?
            {
                if let Item::Event(event) = &item {
                    self.reached.insert(event.run.clone(), event.seq);
                }
                if let Some(thoughts) = &mut self.thoughts
                    && let Some(rest) = thoughts.before(&item, &self.runs.services.store, &self.session)?
                {
                    self.held = Some(item);
                    return Ok(Some(Item::Delta(rest)));
                }
                return Ok(Some(item));
            }
            let mut request = tokio::select! {
                biased;
                Some(request) = self.announced.recv() => request,
                () = self.runs.stopped() => return Ok(None),
            };
            request.after_seq = request.after_seq.max(self.reached.get(&request.run).copied().unwrap_or(0));
            self.follower = Some(self.runs.follow(request)?);
        }
    }
}

impl Drop for SessionFollower {
    fn drop(&mut self) {
        self.announced.close();
        self.runs.services.audiences.forget_who_left(&self.session);
    }
}
