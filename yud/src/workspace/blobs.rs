//! The exact bytes of every file state that a run may have to go back to.

use std::path::PathBuf;

use git2::{ObjectType, Odb, Oid};

use super::Workspace;
use crate::store::{self, Store};

/// Larger files are tracked by their metadata alone, and cannot be restored.
pub const MAX_KEPT_BYTES: u64 = 16 << 20;

/// yu's own copies, with the repository's objects behind them.
#[derive(Clone)]
pub struct Blobs {
    store: Store,
    object_folders: Vec<PathBuf>,
}

impl Blobs {
    pub fn new(store: Store, workspace: &Workspace) -> Self {
        Self {
            store,
            object_folders: workspace.git_dirs().iter().map(|folder| folder.join("objects")).collect(),
        }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// `None` for a file that was too large to keep.
    pub fn read(&self, id: Oid) -> store::Result<Option<Vec<u8>>> {
        let own = self.store.read(|tables| tables.blob(id))?;
        Ok(own.or_else(|| Some(self.repository()?.read(id).ok()?.data().to_vec())))
    }

    pub fn has(&self, id: Oid) -> store::Result<bool> {
        let own = self.store.read(|tables| tables.has_blob(id))?;
        Ok(own || self.repository().is_some_and(|objects| objects.exists(id)))
    }

    pub fn add(&self, bytes: &[u8]) -> store::Result<Oid> {
        let id = Oid::hash_object(ObjectType::Blob, bytes)
            .map_err(|error| store::StoreError::Damaged(error.to_string()))?;
        self.store.write(|tables| tables.add_blob(id, bytes)).map(|()| id)
    }

    /// Copies what only the repository holds, so that pruning it cannot take away an undo.
    pub fn secure(&self, ids: impl IntoIterator<Item = Oid>) -> store::Result<()> {
        let repository = std::cell::LazyCell::new(|| self.repository());
        for id in ids {
            if !self.store.read(|tables| tables.has_blob(id))?
                && let Some(object) = repository.as_ref().and_then(|objects| objects.read(id).ok())
            {
                self.store.write(|tables| tables.add_blob(id, object.data()))?;
            }
        }
        Ok(())
    }

    /// The objects alone: the repository's configuration is never read, so none of its programs can run.
    pub(super) fn repository(&self) -> Option<Odb<'static>> {
        let objects = Odb::new().ok()?;
        for folder in self.object_folders.iter().filter(|folder| folder.is_dir()) {
            objects.add_disk_alternate(folder.to_str()?).ok()?;
        }
        Some(objects)
    }
}
