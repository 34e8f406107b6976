//! What is needed to keep something else in step with the tree.

use std::path::{Path, PathBuf};

use git2::Oid;
use tokio::task::block_in_place;

use super::index::Scope;
use super::{Fingerprint, Tree};
use crate::store;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// Trusting the watcher, if there is one.
    WhereTouched,
    Everywhere,
}

impl Tree {
    /// Takes in all that has happened until now.
    pub async fn catch_up(&self, look: Look) -> store::Result<Fingerprint> {
        if look == Look::Everywhere {
            return self.survey(None).await;
        }
        let mut state = self.state().await?;
        block_in_place(|| self.refresh_for_turns(&mut state, Scope::Touched, None))?;
        Ok(state.index.fingerprint())
    }

    /// The `wanted` files as they were last seen, without links, and the fingerprint of that moment.
    pub async fn contents(
        &self,
        wanted: impl Fn(&Path) -> bool,
    ) -> store::Result<(Fingerprint, Vec<(PathBuf, Oid)>)> {
        let state = self.state().await?;
        let files = state.index.files().filter(|(path, version)| !version.is_link() && wanted(path));
        Ok((state.index.fingerprint(), files.map(|(path, version)| (path.clone(), version.blob)).collect()))
    }

    /// Whether one of these files has changed since it was last seen.
    pub async fn has_missed(&self, paths: &[PathBuf]) -> store::Result<bool> {
        Ok(self.state().await?.index.has_missed(paths))
    }
}
