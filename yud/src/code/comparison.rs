//! Finding a change's errors: the server judges the old texts, and then the new ones.
//!
//! Both passes see the rest of the workspace as it is now, so what the user or another run broke cancels out.

use std::sync::Weak;

use rustix::fs::FileType;
use tokio::sync::SetOnce;
use tokio::task::block_in_place;

use super::blame::{self, Edit, Edits};
use super::lsp::{Document, Session};
use super::server::Work;
use super::{Diagnostic, Failure};
use crate::store::{Change, Version};
use crate::workspace::Blobs;

/// Each file is opened in the server, which makes it keep and analyse the whole of it.
const MAX_FILES: usize = 100;
const MAX_FILE_BYTES: usize = 1 << 20;

pub type Answer = SetOnce<Result<Vec<Diagnostic>, Failure>>;

pub struct Comparison {
    pub changes: Vec<Change>,
    pub blobs: Blobs,
    /// Gone once the run has ended or changed its files again.
    pub answer: Weak<Answer>,
}

impl Work for Comparison {
    type Found = Vec<Diagnostic>;

    async fn make(&self, session: &mut Session) -> Result<Vec<Diagnostic>, Failure> {
        let edits = block_in_place(|| self.edits());
        session.catch_up(edits.keys());
        // A new file is on disk already, so being empty is the nearest that it can come to being absent.
        let old =
            edits.iter().map(|(path, edit)| Document { path, text: edit.before.as_deref().unwrap_or("") });
        let before = session.errors(&old.collect::<Vec<_>>()).await?;
        let new =
            edits.iter().filter_map(|(path, edit)| Some(Document { path, text: edit.after.as_deref()? }));
        let mut after = session.errors(&new.collect::<Vec<_>>()).await?;
        after.retain(|error| edits.get(&error.path).is_none_or(|edit| edit.after.is_some()));
        Ok(block_in_place(|| blame::introduced(&edits, &before, &after)))
    }
}

impl Comparison {
    pub fn is_wanted(&self) -> bool {
        self.answer.strong_count() > 0
    }

    /// A file that is left out is the same in both passes, so nothing in it is blamed by mistake.
    fn edits(&self) -> Edits {
        let text = |version: Option<Version>| match version {
            Some(version) => self.text(version).map(Some),
            None => Some(None),
        };
        let edit = |change: &Change| {
            Some((change.path.clone(), Edit { before: text(change.before)?, after: text(change.after)? }))
        };
        self.changes.iter().filter_map(edit).take(MAX_FILES).collect()
    }

    fn text(&self, version: Version) -> Option<String> {
        let is_file = FileType::from_raw_mode(version.mode).is_file();
        let bytes = self.blobs.read(version.blob).ok()??;
        let text = String::from_utf8(bytes).ok().filter(|text| is_file && text.len() <= MAX_FILE_BYTES)?;
        Some(text.trim_start_matches('\u{feff}').into())
    }
}
