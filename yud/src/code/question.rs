//! Asking a shared server about the symbol at one place.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::launch::Launch;
use super::lsp::{Document, Session};
use super::server::{Job, Work};
use super::syntax::Source;
use super::{Failure, Pool};

/// A server that is still loading after this goes on with it, and is ready for the next question.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Question {
    method: &'static str,
    params: Value,
    about: Arc<Source>,
    shown: Vec<Arc<Source>>,
    pub answer: oneshot::Sender<Result<Value, Failure>>,
}

impl Work for Question {
    /// A server that refuses a question is in good health, so that is an answer.
    type Found = Result<Value, Failure>;

    async fn make(&self, session: &mut Session) -> Result<Self::Found, Failure> {
        let others = self.shown.iter().filter(|source| source.path != self.about.path);
        let sources = [&self.about].into_iter().chain(others);
        session.catch_up(sources.clone().map(|source| &source.path));
        let documents: Vec<_> =
            sources.map(|source| Document { path: &source.path, text: &source.text }).collect();
        match session.ask(&documents, &self.about.path, self.method, self.params.clone()).await {
            Err(refusal @ Failure::Refused(_)) => Ok(Err(refusal)),
            answer => answer.map(Ok),
        }
    }
}

/// A server with the texts that it is to take in place of their files.
#[derive(Clone)]
pub struct Inquiry<'a> {
    pub pool: &'a Pool,
    pub server: &'a str,
    pub launch: &'a Launch,
    pub shown: Vec<Arc<Source>>,
}

impl Inquiry<'_> {
    pub async fn references(&self, about: &Arc<Source>, offset: usize) -> Result<Value, Failure> {
        let params = json!({ "position": about.position(offset), "context": { "includeDeclaration": true } });
        self.ask("textDocument/references", about, params).await
    }

    pub async fn rename(&self, about: &Arc<Source>, offset: usize, name: &str) -> Result<Value, Failure> {
        self.ask("textDocument/rename", about, json!({ "position": about.position(offset), "newName": name }))
            .await
    }

    async fn ask(&self, method: &'static str, about: &Arc<Source>, params: Value) -> Result<Value, Failure> {
        let (answer, answered) = oneshot::channel();
        let question =
            Question { method, params, about: Arc::clone(about), shown: self.shown.clone(), answer };
        self.pool.submit(self.launch, Job::Ask(question));
        timeout(PATIENCE, answered).await.map_err(|_| Failure::Late)?.unwrap_or(Err(Failure::Died))
    }
}
