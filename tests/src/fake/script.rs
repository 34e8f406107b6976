//! The model's side of one task.

use std::sync::{Arc, OnceLock, mpsc};

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Request, Turn};
use crate::HANG;

/// A request waits for its reply, so a test can look at it and act before the run goes on.
pub struct Script {
    part: Arc<Part>,
    turns: Option<UnboundedSender<Turn>>,
    arrivals: mpsc::Receiver<Request>,
}

type Model = Box<dyn Fn(&Request) -> Turn + Send + Sync>;

/// The server's end of a script.
pub(super) struct Part {
    pub task: String,
    turns: tokio::sync::Mutex<UnboundedReceiver<Turn>>,
    arrivals: mpsc::Sender<Request>,
    requests: Mutex<Vec<Request>>,
    model: OnceLock<Model>,
}

impl Script {
    pub(super) fn new(task: &str) -> (Self, Arc<Part>) {
        let (turns, queued) = unbounded_channel();
        let (arrived, arrivals) = mpsc::channel();
        let part = Arc::new(Part {
            task: task.into(),
            turns: queued.into(),
            arrivals: arrived,
            requests: Mutex::default(),
            model: OnceLock::new(),
        });
        (Self { part: Arc::clone(&part), turns: Some(turns), arrivals }, part)
    }

    pub fn task(&self) -> &str {
        &self.part.task
    }

    /// Waits for the next request that this method has not yet returned.
    #[track_caller]
    pub fn request(&self) -> Request {
        self.arrivals.recv_timeout(HANG).expect("the run made no further request")
    }

    /// Answers the oldest request without an answer, or the next to come.
    pub fn reply(&self, turn: Turn) {
        self.turns.as_ref().expect("the script has ended").send(turn).unwrap();
    }

    /// Gives the last replies. Any request after them gets [`Turn::done`].
    pub fn end_with(&mut self, turns: impl IntoIterator<Item = Turn>) {
        turns.into_iter().for_each(|turn| self.reply(turn));
        self.turns = None;
    }

    /// Has `model` give all replies, so that a request which is repeated can get the same one.
    pub fn answer_by(&self, model: impl Fn(&Request) -> Turn + Send + Sync + 'static) {
        assert!(self.part.model.set(Box::new(model)).is_ok(), "the script has a model already");
    }

    pub fn forget_requests(&self) {
        self.part.requests.lock().clear();
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Request> {
        self.part.requests.lock().clone()
    }
}

impl Part {
    pub async fn answer(&self, request: Request) -> Turn {
        self.requests.lock().push(request.clone());
        if let Some(model) = self.model.get() {
            return model(&request);
        }
        // A test that has dropped its script no longer listens.
        let _ = self.arrivals.send(request);
        self.turns.lock().await.recv().await.unwrap_or_else(Turn::done)
    }
}
