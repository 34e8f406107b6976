//! One commit on a new branch, made from files' contents with no clone.

use std::collections::HashSet;

use git2::{ObjectType, Oid};
use serde::Deserialize;
use yu_proto::Problem;

use super::{File, Forge, NewCommit, Result, gitea, github};
use crate::config::ForgeKind;

/// A file as a commit holds it.
pub struct Entry {
    pub blob: String,
    /// Gitea keeps it by itself.
    pub is_executable: bool,
}

/// A file that differs from the base's.
pub struct Change<'a> {
    pub file: File<'a>,
    pub before: Option<Entry>,
}

#[derive(Deserialize)]
struct Branch {
    commit: Tip,
}

#[derive(Deserialize)]
struct Tip {
    #[serde(alias = "id")]
    sha: String,
    /// Gitea's is here, and GitHub's one level down.
    message: Option<String>,
    commit: Option<Described>,
}

#[derive(Deserialize)]
struct Described {
    message: String,
}

impl Forge {
    /// Returns the commit's id, or `None` if the files are like that already. A branch that already ends in this
    /// commit is left as it is, so it is safe to ask again after a crash or an error.
    pub async fn commit(&self, commit: NewCommit<'_>) -> Result<Option<String>> {
        let NewCommit { base, branch, message, files } = commit;
        commit.check()?;
        if let Some(tip) = self.tip(branch).await? {
            let said = tip.message.or(tip.commit.map(|commit| commit.message)).unwrap_or_default();
            if said.trim() == message.trim() && self.changes(&tip.sha, files).await?.is_empty() {
                return Ok(Some(tip.sha));
            }
            return Err(Problem::invalid(format!("the branch {branch} already exists"))
                .hint("Choose another with --branch.")
                .into());
        }
        let missing = || {
            Problem::not_found(format!("the repository has no branch {base}")).hint("Choose one with --base.")
        };
        let parent = self.tip(base).await?.ok_or_else(missing)?.sha;
        let changes = self.changes(&parent, files).await?;
        if changes.is_empty() {
            return Ok(None);
        }
        match self.site.kind {
            ForgeKind::GitHub => github::commit(&self.api, commit, &parent, &changes).await,
            ForgeKind::Gitea => gitea::commit(&self.api, commit, &changes).await,
        }
        .map(Some)
    }

    pub async fn has_branch(&self, branch: &str) -> Result<bool> {
        Ok(self.tip(branch).await?.is_some())
    }

    async fn tip(&self, branch: &str) -> Result<Option<Tip>> {
        let found = self.api.get_if_there::<Branch>(self.api.url(["branches", branch])).await?;
        Ok(found.map(|branch| branch.commit))
    }

    async fn changes<'a>(&self, commit: &str, files: &[File<'a>]) -> Result<Vec<Change<'a>>> {
        let entries = match self.site.kind {
            ForgeKind::GitHub => github::entries(&self.api, commit, files).await?,
            ForgeKind::Gitea => gitea::entries(&self.api, commit, files).await?,
        };
        let differs = |Change { file, before }: &Change| {
            let blob = file.content.map(|content| {
                Oid::hash_object(ObjectType::Blob, content).map(|id| id.to_string()).unwrap_or_default()
            });
            blob.as_ref() != before.as_ref().map(|entry| &entry.blob)
        };
        Ok(files.iter().zip(entries).map(|(&file, before)| Change { file, before }).filter(differs).collect())
    }
}

impl NewCommit<'_> {
    pub fn check(self) -> Result<(), Problem> {
        let Self { base, branch, files, .. } = self;
        if branch == base
            || !git2::Reference::is_valid_name(&format!("refs/heads/{}", branch.replace('\0', " ")))
        {
            return Err(Problem::invalid(format!("{branch:?} cannot be the new branch"))
                .hint("Choose another with --branch."));
        }
        let mut paths = HashSet::new();
        for File { path, .. } in files {
            let is_bad = |part: &str| {
                ["", ".", "..", ".git"].contains(&part.to_lowercase().as_str()) || part.contains('\0')
            };
            if path.split('/').any(is_bad) || !paths.insert(*path) {
                let hint = "Give each file once, by its path from the repository's root.";
                return Err(Problem::invalid(format!("{path:?} cannot be a file of the commit")).hint(hint));
            }
        }
        let mut folders = paths.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]));
        folders.find(|folder| paths.contains(folder)).map_or(Ok(()), |folder| Err(in_the_way(folder)))
    }
}

/// Writing there would silently replace a folder, a link or a submodule, or a file by a folder.
pub fn in_the_way(path: &str) -> Problem {
    Problem::invalid(format!("{path} is not the kind of thing that the commit needs there"))
        .hint("A direct commit only writes and deletes regular files.")
}
