//! Showing kept work on a branch, where a person looks for it.

use git2::{ErrorCode, Repository};

use super::Workspace;
use super::worktree::kept_ref;

impl Workspace {
    /// Gives what is kept of a worktree a branch named like `wanted`, and returns its name. No branch is ever moved,
    /// since the user may have built on it. `None` if nothing is kept.
    pub fn branch_kept_work(&self, worktree: &str, wanted: &str) -> Result<Option<String>, git2::Error> {
        let Some(common) = self.git_dirs().pop() else { return Ok(None) };
        let repository = Repository::open_bare(common)?;
        let kept = match repository.find_reference(&kept_ref(worktree)) {
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
            found => found?.peel_to_commit()?,
        };
        let (mut name, mut number) = (wanted.to_owned(), 1);
        while let Ok(taken) = repository.find_reference(&format!("refs/heads/{name}")) {
            if taken.peel_to_commit()?.tree_id() == kept.tree_id() {
                return Ok(Some(name));
            }
            number += 1;
            name = format!("{wanted}-{number}");
        }
        repository.branch(&name, &kept, false)?;
        Ok(Some(name))
    }
}
