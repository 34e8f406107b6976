//! The texts that a server has been shown, and what it has published about them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::dialects;
use super::wire::Wire;
use crate::code::Diagnostic;

/// A text that the server takes in place of the file's.
pub struct Document<'a> {
    /// Relative to the workspace.
    pub path: &'a Path,
    pub text: &'a str,
}

#[derive(Default)]
pub struct Documents {
    /// That of every open document.
    version: i64,
    open: BTreeSet<PathBuf>,
    /// The open documents that nothing has been published about since they were shown.
    unanswered: BTreeSet<PathBuf>,
    published: BTreeMap<PathBuf, Vec<Diagnostic>>,
}

impl Documents {
    /// Makes these the only open documents. One that stays open is changed, never closed and reopened:
    /// servers clear a closed document's errors, which would look like an answer.
    pub fn show(&mut self, wire: &Wire, root: &Path, documents: &[Document]) {
        self.version += 1;
        self.unanswered = documents.iter().map(|document| document.path.into()).collect();
        let was_open = std::mem::replace(&mut self.open, self.unanswered.clone());
        for path in was_open.difference(&self.open) {
            wire.notify(
                "textDocument/didClose",
                json!({ "textDocument": { "uri": dialects::uri(root, path) } }),
            );
        }
        for &Document { path, text } in documents {
            let mut document = json!({ "uri": dialects::uri(root, path), "version": self.version });
            if was_open.contains(path) {
                let change = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
                wire.notify("textDocument/didChange", change);
            } else {
                document["languageId"] = dialects::language_id(path).into();
                document["text"] = text.into();
                wire.notify("textDocument/didOpen", json!({ "textDocument": document }));
            }
        }
    }

    /// Takes in a `publishDiagnostics`, unless it is about an earlier text.
    pub fn publish(&mut self, root: &Path, params: &Value) {
        let Some(path) = dialects::path(root, &params["uri"]) else { return };
        if self.open.contains(&path) && params["version"].as_i64().is_some_and(|given| given != self.version)
        {
            return;
        }
        self.unanswered.remove(&path);
        let errors = dialects::errors(&path, &params["diagnostics"]);
        self.published.insert(path, errors);
    }

    pub fn are_answered(&self) -> bool {
        self.unanswered.is_empty()
    }

    pub fn published(&self) -> BTreeMap<PathBuf, Vec<Diagnostic>> {
        self.published.clone()
    }
}
