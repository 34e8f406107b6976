//! A conversation with one running server, and knowing when it has said all that it will.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout, timeout_at};

use super::dialects;
use super::disk::Disk;
use super::documents::{Document, Documents};
use super::wire::{Message, Wire};
use crate::code::{Diagnostic, Failure};
use crate::exec::Process;

/// Nothing marks a server's last publication, so it is taken to be the one that this much quiet follows.
const QUIET: Duration = Duration::from_millis(200);
/// The error codes that mean "ask again": request cancelled, content modified, server cancelled.
const ASK_AGAIN: [i64; 3] = [-32800, -32801, -32802];

const PULL: &str = "textDocument/diagnostic";
const PUSH: &str = "textDocument/publishDiagnostics";

/// How a document's errors are got.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    Pushed,
    Pulled,
    /// typescript-language-server pushes its errors in unmarked parts, but TypeScript itself can be asked.
    TypeScript,
}

pub struct Session {
    wire: Wire,
    root: PathBuf,
    /// How long the server may say nothing while it owes an answer.
    silence: Duration,
    last_id: u64,
    delivery: Delivery,
    documents: Documents,
    disk: Disk,
    /// What the server says that it is working on.
    work: HashSet<String>,
    /// When the server last published, or began or ended some work.
    stirred: Instant,
    /// rust-analyzer answers at once, but incompletely, while it loads the project.
    is_loading: bool,
    /// How often that has begun or ended.
    loads: u64,
}

impl Session {
    pub async fn start(process: Process, root: &Path, silence: Duration) -> Result<Self, Failure> {
        let mut session = Self {
            wire: Wire::new(process),
            root: root.into(),
            silence,
            last_id: 0,
            delivery: Delivery::Pushed,
            documents: Documents::default(),
            disk: block_in_place(|| Disk::new(root)),
            work: HashSet::new(),
            stirred: Instant::now(),
            is_loading: false,
            loads: 0,
        };
        let offered = &session.request("initialize", dialects::initialize(root)).await?["capabilities"];
        let commands = offered["executeCommandProvider"]["commands"].as_array();
        if offered["diagnosticProvider"].is_object() {
            session.delivery = Delivery::Pulled;
        } else if commands.is_some_and(|commands| commands.contains(&dialects::TSSERVER.into())) {
            session.delivery = Delivery::TypeScript;
        }
        session.wire.notify("initialized", json!({}));
        // pyright starts no analysis before this.
        session.wire.notify("workspace/didChangeConfiguration", json!({ "settings": null }));
        Ok(session)
    }

    /// Tells the server what has changed on disk, which is likely to include the `suspects`.
    pub fn catch_up<'a>(&mut self, suspects: impl IntoIterator<Item = &'a PathBuf>) {
        let events = block_in_place(|| self.disk.events(&self.root, suspects));
        let change = |(path, event): (PathBuf, _)| json!({ "uri": self.uri(&path), "type": event as u8 });
        let changes: Vec<_> = events.into_iter().map(change).collect();
        if !changes.is_empty() {
            self.wire.notify("workspace/didChangeWatchedFiles", json!({ "changes": changes }));
        }
    }

    /// The errors, in any file, that the server finds with these documents in place of their files.
    pub async fn errors(&mut self, documents: &[Document<'_>]) -> Result<Vec<Diagnostic>, Failure> {
        self.documents.show(&self.wire, &self.root, documents);
        self.stirred = Instant::now();
        loop {
            self.settle().await?;
            let (loads, mut errors) = (self.loads, self.documents.published());
            for &Document { path, .. } in documents {
                errors.extend(self.pull(path).await?.map(|pulled| (path.into(), pulled)));
            }
            if self.loads == loads {
                let mut errors: Vec<_> = errors.into_values().flatten().collect();
                errors.sort();
                return Ok(errors);
            }
        }
    }

    /// The answer to a request about the file `about`, with these documents in place of their files.
    pub async fn ask(
        &mut self,
        documents: &[Document<'_>],
        about: &Path,
        method: &str,
        mut params: Value,
    ) -> Result<Value, Failure> {
        self.documents.show(&self.wire, &self.root, documents);
        params["textDocument"] = json!({ "uri": self.uri(about) });
        loop {
            while self.is_loading {
                self.next().await?;
            }
            let loads = self.loads;
            match self.request(method, params.clone()).await {
                Ok(_) | Err(Failure::Refused(_)) if self.loads != loads => {}
                answer => return answer,
            }
        }
    }

    /// Attends to the server between jobs, and returns if it dies. Safe to cancel.
    pub async fn listen(&mut self) {
        while let Some(message) = self.wire.receive().await {
            self.attend(message);
        }
    }

    /// Waits until the server has published what it owes, has no work, and is quiet.
    async fn settle(&mut self) -> Result<(), Failure> {
        loop {
            // Progress means nothing from a server that is asked: pyright leaves its own open until then.
            let owes =
                self.delivery == Delivery::Pushed && !(self.documents.are_answered() && self.work.is_empty());
            if owes || self.is_loading {
                self.next().await?;
            } else {
                match timeout_at(self.stirred + QUIET, self.next()).await {
                    Ok(heard) => drop(heard?),
                    Err(_quiet) => return Ok(()),
                }
            }
        }
    }

    /// `None` from a server that only pushes.
    async fn pull(&mut self, path: &Path) -> Result<Option<Vec<Diagnostic>>, Failure> {
        let uri = self.uri(path);
        match self.delivery {
            Delivery::Pushed => Ok(None),
            Delivery::Pulled => {
                let report = self.request(PULL, json!({ "textDocument": { "uri": uri } })).await?;
                Ok(Some(dialects::errors(path, &report["items"])))
            }
            Delivery::TypeScript => {
                let mut errors = Vec::new();
                for kind in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
                    let command =
                        json!({ "command": dialects::TSSERVER, "arguments": [kind, { "file": uri }] });
                    let response = self.request("workspace/executeCommand", command).await?;
                    errors.extend(dialects::typescript_errors(path, &response["body"]));
                }
                Ok(Some(errors))
            }
        }
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        loop {
            self.last_id += 1;
            let id = json!(self.last_id);
            self.wire.send(json!({ "id": id, "method": method, "params": params }));
            let response = loop {
                if let Some(response) = self.next().await?.filter(|it| it.id.as_ref() == Some(&id)) {
                    break response;
                }
            };
            match response.error {
                None => return Ok(response.result),
                Some(refusal) if ASK_AGAIN.contains(&refusal.code) => tokio::time::sleep(QUIET).await,
                Some(refusal) => return Err(Failure::Refused(dialects::one_line(&refusal.message))),
            }
        }
    }

    /// Takes in one message, and returns it if it is a response. Safe to cancel.
    async fn next(&mut self) -> Result<Option<Message>, Failure> {
        let message = timeout(self.silence, self.wire.receive()).await.map_err(|_| Failure::Hung)?;
        Ok(self.attend(message.ok_or(Failure::Died)?))
    }

    fn attend(&mut self, message: Message) -> Option<Message> {
        tracing::trace!(?message, "from a language server");
        match (&message.method, &message.id) {
            (None, _) => return Some(message),
            (Some(method), None) => self.note(method, &message.params),
            (Some(method), Some(id)) => {
                let result = self.respond(method, &message.params);
                self.wire.send(json!({ "id": id, "result": result }));
            }
        }
        None
    }

    fn note(&mut self, method: &str, params: &Value) {
        match (method, params["value"]["kind"].as_str()) {
            (PUSH, _) => self.documents.publish(&self.root, params),
            ("$/progress", Some("begin")) => drop(self.work.insert(params["token"].to_string())),
            ("$/progress", Some("end")) => drop(self.work.remove(&params["token"].to_string())),
            ("experimental/serverStatus", _) => {
                self.is_loading = params["quiescent"] == false;
                self.loads += 1;
            }
            _ => return,
        }
        self.stirred = Instant::now();
    }

    fn respond(&mut self, method: &str, params: &Value) -> Value {
        let list = |name: &str| params[name].as_array().into_iter().flatten();
        match method {
            "workspace/configuration" => list("items")
                .map(|item| dialects::configuration(&self.root, item["section"].as_str().unwrap_or_default()))
                .collect(),
            "workspace/workspaceFolders" => dialects::folders(&self.root),
            "client/registerCapability" if list("registrations").any(|added| added["method"] == PULL) => {
                self.delivery = Delivery::Pulled;
                Value::Null
            }
            _ => Value::Null,
        }
    }

    fn uri(&self, path: &Path) -> String {
        dialects::uri(&self.root, path)
    }
}
