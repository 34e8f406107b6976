//! Reading the ignored files that a worktree borrows. They are mounted only in its sandbox, so the reading tools
//! look in the user's tree.

use std::path::PathBuf;

use super::Arguments;
use crate::workspace::{Files, Workspace};

pub(super) const CAVEAT: &str =
    "\n[Borrowed from the user's tree. Only bash sees what your commands change here.]";

pub struct Lender {
    pub files: Files,
    /// Relative to the root.
    pub paths: Vec<PathBuf>,
}

impl Lender {
    /// The same call in the user's tree, if its path is lent and `copy` has nothing of its own there.
    pub(super) fn redirect(&self, copy: &Workspace, arguments: &Arguments) -> Option<Arguments> {
        let (name, given) = ["file_path", "path"]
            .into_iter()
            .find_map(|name| Some((name, arguments.get(name)?.as_str()?)))?;
        let lender = self.files.workspace();
        let there = lender.root().join(copy.directory().join(given).strip_prefix(copy.root()).ok()?);
        let path = lender.resolve(there.to_str()?).ok()?;
        let is_own = copy.resolve(given).is_ok_and(|own| {
            let own = copy.root().join(own);
            own.is_file() || own.read_dir().is_ok_and(|mut entries| entries.next().is_some())
        });
        (!is_own && self.paths.iter().any(|lent| path.starts_with(lent))).then(|| {
            let mut redirected = arguments.clone();
            redirected.insert(name.into(), there.to_string_lossy().into());
            redirected
        })
    }
}
