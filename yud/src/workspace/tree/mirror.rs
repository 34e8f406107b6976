//! What is needed to keep something else in step with the tree.

use std::path::{Path, PathBuf};

use git2::Oid;
use tokio::task::block_in_place;

use super::index::Scope;
use super::{Fingerprint, Tree};
use crate::store::{self, Keep, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// Trusting the watcher, if there is one.
    WhereTouched,
    Everywhere,
}

pub struct Contents {
    pub fingerprint: Fingerprint,
    /// `None` for a file that is gone, or is a link.
    pub files: Vec<(Option<Oid>, PathBuf)>,
    /// Whether a file that is not among them does not exist.
    pub is_whole: bool,
}

impl Tree {
    /// Takes in all that has happened until now.
    pub async fn catch_up(&self, look: Look) -> store::Result<Fingerprint> {
        let mut state = self.state_keeping(Keep::Versions).await?;
        block_in_place(|| match look {
            Look::WhereTouched => self.refresh_for_turns(&mut state, Scope::Touched, None),
            Look::Everywhere => self.look_everywhere(&mut state, None),
        })?;
        Ok(state.index.fingerprint())
    }

    /// The `wanted` files as they were last seen. For a mirror of the tree `since`, only those that may differ
    /// from it, if they are known.
    pub async fn contents(
        &self,
        since: Option<i64>,
        wanted: impl Fn(&Path) -> bool,
    ) -> store::Result<Contents> {
        let index = &mut self.state_keeping(Keep::Versions).await?.index;
        let changed = index.take_journal().filter(|(start, paths)| {
            since == Some((*start).into())
                && index.is_watched()
                && !paths.iter().any(|path| holds_ignore_rules(path))
        });
        let is_whole = changed.is_none();
        let blob = |version: Option<Version>| version.filter(|it| !it.is_link()).map(|it| it.blob);
        let mut files: Vec<_> = match changed {
            Some((_, paths)) => paths.into_iter().map(|path| (blob(index.version(&path)), path)).collect(),
            None => index.files().map(|(path, file)| (blob(Some(file.version)), path)).collect(),
        };
        files.retain(|(_, path)| wanted(path));
        Ok(Contents { fingerprint: index.fingerprint(), files, is_whole })
    }

    /// Whether one of these files has changed since it was last seen.
    pub async fn has_missed(&self, paths: &[PathBuf]) -> store::Result<bool> {
        Ok(self.state_keeping(Keep::Versions).await?.index.has_missed(paths))
    }
}

fn holds_ignore_rules(path: &Path) -> bool {
    path.ends_with(".gitignore") || path.ends_with(".ignore")
}
