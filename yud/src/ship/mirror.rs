//! The daemon's copy of a repository, and all its dealings with the server through git.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use git2::{Oid, Repository, RepositoryInitOptions};
use sha2::{Digest, Sha256};

use super::git::{Call, Git, Ran, Settings, failure};
use crate::config::Environment;
use crate::events::Stop;
use crate::forge::Forge;

const FETCHED: &str = "refs/remotes/origin/";
/// The user waits for this answer, with no run to show yet.
const HEADS_LIMIT: Duration = Duration::from_secs(60);

/// Where the mirrors and their checkouts are kept:
///
/// ```text
/// HASH/mirror/NAME/.git    bare, and with no remote in its settings
///      0/NAME              a checkout
///      0/.index            the daemon's own index of it
/// quarters/SESSION         the files of a shipment's backend
/// ```
pub struct Yard {
    folder: PathBuf,
    scratch: PathBuf,
    fetching: parking_lot::Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl Yard {
    pub fn new(state: &Path, scratch: PathBuf) -> Self {
        let folder = state.canonicalize().unwrap_or_else(|_| state.into()).join("ship");
        Self { folder, scratch, fetching: Default::default() }
    }

    pub fn quarters(&self, session: &str) -> PathBuf {
        self.folder.join("quarters").join(session)
    }

    pub fn mirror(&self, url: &str, environment: &Environment, forge: Option<&Forge>) -> Mirror {
        // Some tools take the project's name from its folder.
        let last = url.trim_end_matches(".git").trim_end_matches('/').rsplit(['/', ':']).next();
        let name = last.filter(|name| name.starts_with(char::is_alphanumeric)).unwrap_or("repository");
        let home = self.folder.join(format!("{:.16x}", Sha256::digest(url)));
        Mirror {
            git: Git::new(environment, forge, &self.scratch),
            git_dir: home.join("mirror").join(name).join(".git"),
            fetching: Arc::clone(self.fetching.lock().entry(url.into()).or_default()),
            url: url.into(),
            name: name.into(),
            home,
        }
    }
}

pub struct Mirror {
    pub(super) git: Git,
    pub(super) git_dir: PathBuf,
    url: String,
    name: String,
    home: PathBuf,
    fetching: Arc<tokio::sync::Mutex<()>>,
}

/// What a server says of its branches.
pub struct Heads {
    pub default_branch: Option<String>,
    pub has_base: bool,
}

impl Mirror {
    /// The folder that stands for the repository in sessions, approvals and the bill.
    pub fn project(&self) -> &Path {
        self.git_dir.parent().unwrap_or(&self.git_dir)
    }

    pub fn objects(&self) -> PathBuf {
        self.git_dir.join("objects")
    }

    pub(super) fn checkout_folder(&self, number: u32) -> PathBuf {
        self.home.join(number.to_string()).join(&self.name)
    }

    /// Makes an empty mirror, unless there is one.
    pub fn create(&self) -> Result<(), Stop> {
        if self.open().is_err() {
            let mut options = RepositoryInitOptions::new();
            Repository::init_opts(&self.git_dir, options.bare(true).external_template(false))
                .map_err(failure)?;
        }
        Ok(())
    }

    /// Returns once none of its commands runs.
    pub async fn close(&self) {
        self.git.close().await;
    }

    /// Without a `base`, `has_base` is about the default branch.
    pub async fn heads(&self, base: Option<&str>) -> Result<Heads, Stop> {
        let wanted = base.map_or("HEAD".into(), |base| format!("refs/heads/{base}"));
        let call = Call { settings: Settings::Users, ..Call::default() };
        let arguments = ["ls-remote", "--symref", "--", &self.url, "HEAD", &wanted];
        let late = |_| failure(format!("it did not answer within {} s", HEADS_LIMIT.as_secs()));
        let listed =
            tokio::time::timeout(HEADS_LIMIT, self.git.run(call, &arguments)).await.map_err(late)??.text()?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        let head = refs.clone().find(|(_, name)| *name == "HEAD");
        Ok(Heads {
            default_branch: head
                .and_then(|(target, _)| target.strip_prefix("ref: refs/heads/"))
                .map(Into::into),
            has_base: refs.any(|(target, name)| name == wanted && !target.starts_with("ref:")),
        })
    }

    pub async fn fetch(&self) -> Result<(), Stop> {
        let _alone = self.fetching.lock().await;
        self.remove_stale_locks();
        let branches = format!("+refs/heads/*:{FETCHED}*");
        let arguments = [
            "fetch",
            "--quiet",
            "--prune",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--",
            &self.url,
            &branches,
        ];
        self.git.run(self.as_user(), &arguments).await?.success().map(drop)
    }

    /// Only ever a fast-forward.
    pub(super) async fn push(&self, commit: &str, branch: &str) -> Result<(), Stop> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let arguments =
            ["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", "--", &self.url, &refspec];
        self.git.run(self.as_user(), &arguments).await?.success().map(drop)
    }

    /// A branch's commit as of the last fetch.
    pub fn tip(&self, branch: &str) -> Result<Option<String>, Stop> {
        Ok(self.open()?.refname_to_id(&format!("{FETCHED}{branch}")).ok().map(|id| id.to_string()))
    }

    /// Whether `commit` is `ancestor` or descends from it.
    pub(super) fn builds_on(&self, commit: &str, ancestor: &str) -> Result<bool, Stop> {
        Ok(commit == ancestor
            || self.open()?.graph_descendant_of(id(commit)?, id(ancestor)?).map_err(failure)?)
    }

    /// Whether the branches, as the server has them now, cannot be merged.
    pub async fn conflict(&self, branch: &str, base: &str) -> Result<bool, Stop> {
        self.fetch().await?;
        match self.tip(branch)?.zip(self.tip(base)?) {
            Some((branch, base)) => Ok(!self.merge(&branch, &base).await?.1.is_empty()),
            None => Ok(false),
        }
    }

    /// The tree of a merge, with markers where it conflicts, and the files in which it does.
    pub async fn merge(&self, ours: &str, theirs: &str) -> Result<(String, Vec<String>), Stop> {
        let arguments = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
        let ran = self.run(&arguments, b"").await?;
        let has_conflicts = ran.code == Some(1) && !ran.output.is_empty();
        let output = if has_conflicts { ran.output } else { ran.success()? };
        let output = String::from_utf8_lossy(&output);
        let mut fields = output.split_terminator('\0').map(String::from);
        Ok((fields.next().unwrap_or_default(), fields.collect()))
    }

    pub(super) fn open(&self) -> Result<Repository, Stop> {
        Repository::open_bare(&self.git_dir).map_err(failure)
    }

    pub(super) async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Ran, Stop> {
        self.git.run(Call { repository: Some(&self.git_dir), input, ..Call::default() }, arguments).await
    }

    pub(super) fn as_user(&self) -> Call<'_> {
        Call { settings: Settings::Users, repository: Some(&self.git_dir), ..Call::default() }
    }

    /// Only a fetch takes these, so any that are there were left by one that was killed.
    fn remove_stale_locks(&self) {
        let refs =
            ignore::WalkBuilder::new(self.git_dir.join("refs")).standard_filters(false).build().flatten();
        let locks = refs
            .map(ignore::DirEntry::into_path)
            .filter(|path| path.extension().is_some_and(|end| end == "lock"));
        for lock in locks.chain([self.git_dir.join("packed-refs.lock")]) {
            let _ = fs::remove_file(lock);
        }
    }
}

pub(super) fn id(hex: &str) -> Result<Oid, Stop> {
    hex.parse().map_err(failure)
}
