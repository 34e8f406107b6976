//! Putting a run's questions to a shim's client, while its events go on.

use std::collections::HashMap;

use tokio_util::task::AbortOnDropHandle;
use yu_proto::v1::Decision;
use yu_proto::v1::event::Kind;

use crate::client::connect;
use crate::terminal::{Console, Format};

/// The open ones, by id.
#[derive(Default)]
pub struct Questions(HashMap<String, AbortOnDropHandle<()>>);

impl Questions {
    /// Gives the daemon the decision once it is made. `decision` is dropped if the question closes first.
    pub fn ask(&mut self, id: &str, decision: impl Future<Output = Decision> + Send + 'static) {
        let question = id.to_owned();
        let asking = tokio::spawn(async move {
            let decision = decision.await;
            if let Err(problem) = async { connect().await?.answer(question, decision).await }.await {
                Console::new(Format::Text).problem(&problem);
            }
        });
        self.0.insert(id.into(), AbortOnDropHandle::new(asking));
    }

    /// Withdraws those that an event closes. A restarted daemon has forgotten its questions.
    pub fn follow(&mut self, event: &Kind) {
        match event {
            Kind::Answer(answer) => drop(self.0.remove(&answer.id)),
            Kind::Resumed(_) | Kind::Result(_) => self.0.clear(),
            _ => {}
        }
    }
}
