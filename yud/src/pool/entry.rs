//! Lines of one file in a pool, and how they stand to the file as it is now.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde_json::json;

use super::forecast::length;
use crate::context::shown::{Excerpt, Likeness, POOL_CALL};
use crate::deepseek::{Call, Message};
use crate::secrets;
use crate::tools::text_as_read;
use crate::workspace::{Files, Workspace};

/// A larger file is data, and hashing it would slow every start.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// How far lines may have moved, and still be found.
const SLACK_LINES: u64 = 200;
const REASONING: &str = "As asked.";

/// Exactly what `read` gave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub span: RangeInclusive<u64>,
    pub text: String,
}

impl Entry {
    pub fn of(text: String) -> Option<Self> {
        let (name, span) = Excerpt::parse(&text).map(|excerpt| (excerpt.name.into(), excerpt.span()))?;
        Some(Self { name, span, text })
    }

    /// `None` for a file that every task must not be shown unasked.
    pub fn admit(workspace: &Workspace, name: &str, span: &RangeInclusive<u64>) -> Option<Self> {
        let contents = std::fs::read(workspace.root().join(ordinary(workspace, name)?)).ok()?;
        secrets::scan(name, contents, &[]).is_empty().then(|| Self::read(workspace, name, span))?
    }

    /// The same lines in the file as it is now. `None` if they are gone, or have changed and may no longer be pooled.
    pub fn present(&self, workspace: &Workspace) -> Option<Self> {
        if let Some(same) = Self::read(workspace, &self.name, &self.span).filter(|same| same == self) {
            return Some(same);
        }
        let around = self.span.start().saturating_sub(SLACK_LINES).max(1)..=self.span.end() + SLACK_LINES;
        let around = Self::read(workspace, &self.name, &around)?;
        Self::admit(
            workspace,
            &self.name,
            &Excerpt::parse(&around.text)?.whereabouts(&Excerpt::parse(&self.text)?)?,
        )
    }

    /// The bytes that it takes to tell a model how this differs from `earlier`.
    pub fn bytes_after(&self, earlier: &Self) -> usize {
        let abridged = || Excerpt::parse(&self.text)?.abridged(&Likeness::of([&*earlier.text]));
        if self == earlier { 0 } else { abridged().map_or(self.text.len(), |text| text.len()) }
    }

    /// A call that has `text` as its result. As a result a file is data to the model, where a user message would be orders.
    pub fn step(&self, number: usize, text: String) -> [Message; 2] {
        let id = format!("{POOL_CALL}{number}");
        let arguments =
            json!({ "file_path": self.name, "offset": self.span.start(), "limit": length(&self.span) });
        let tool_calls = vec![Call { id: id.clone(), name: "read".into(), arguments: arguments.to_string() }];
        [
            Message::Assistant { content: String::new(), reasoning_content: REASONING.into(), tool_calls },
            Message::Tool { tool_call_id: id, content: text },
        ]
    }

    fn read(workspace: &Workspace, name: &str, span: &RangeInclusive<u64>) -> Option<Self> {
        // Through a door of its own, so that no agent counts as having seen the file.
        let text = text_as_read(
            &Files::new(workspace.clone()),
            name.into(),
            Some(*span.start()),
            Some(length(span)),
        )?;
        Self::of(text).filter(|entry| entry.name == name)
    }
}

/// The path of a small file of the project's that is neither ignored nor hidden, as `.env` and `.npmrc` are.
pub fn ordinary(workspace: &Workspace, name: &str) -> Option<PathBuf> {
    let path = workspace.resolve(name).ok()?;
    let is_small = workspace
        .root()
        .join(&path)
        .symlink_metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
    let is_hidden = path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    (is_small && !is_hidden && !workspace.ignores()(&path)).then_some(path)
}
