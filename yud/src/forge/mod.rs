//! One repository on GitHub or Gitea.
//!
//! Gitea's API follows GitHub's, so most questions are asked of both in the same words. `github.rs` and
//! `gitea.rs` hold the differences.

mod api;
mod commit;
mod error;
mod gitea;
mod github;
mod limits;
mod model;
mod paging;
mod site;
#[cfg(test)]
mod tests;
mod token;
mod wire;

use std::collections::HashSet;

use parking_lot::Mutex;
use reqwest::Method;
use secrecy::SecretString;
use serde::de::IgnoredAny;
use serde_json::json;
use yu_proto::Paths;

pub use error::ForgeError;
pub use model::*;
pub use site::Site;

use crate::config::{Environment, ForgeKind, Forges, MergeMethod};
use api::Api;

type Result<T, E = ForgeError> = std::result::Result<T, E>;

/// Keep one for as long as a pull request is watched: it remembers answers, so that asking again is
/// conditional, and a rate limit, so that it is respected.
pub struct Forge {
    site: Site,
    api: Api,
    /// Those whose reviews Gitea marked as counting.
    official_reviewers: Mutex<HashSet<String>>,
}

impl Forge {
    /// The forge that hosts `remote`. The token, proxy and certificates are those of `environment`.
    pub async fn connect(
        remote: &str,
        forges: &Forges,
        paths: &Paths,
        environment: &Environment,
    ) -> Result<Self> {
        let site = Site::recognise(remote, forges, environment).await?;
        let token = token::find(&site, forges, paths, environment).await?;
        Ok(Self { api: Api::new(&site, token, environment)?, site, official_reviewers: Mutex::default() })
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn token(&self) -> &SecretString {
        self.api.token()
    }

    pub async fn default_branch(&self) -> Result<String> {
        Ok(self.api.get::<wire::Repository>(self.api.url([])).await?.default_branch)
    }

    pub async fn issue(&self, number: u64) -> Result<Issue> {
        let issue: wire::Issue = self.api.get(self.api.url(["issues", &number.to_string()])).await?;
        Ok(issue.with(self.comments(number).await?))
    }

    /// Opens the pull request, unless the branch has one that is open or that ended at this very commit.
    /// So it is safe to ask again after a crash or an error.
    pub async fn open_pull(&self, proposal: Proposal<'_>) -> Result<Pull> {
        if let Some(pull) = self.find_pull(proposal).await? {
            return Ok(pull);
        }
        let Proposal { branch, base, title, body, commit: _ } = proposal;
        let fields = json!({ "head": branch, "base": base, "title": title, "body": body });
        match self.api.send::<wire::Pull>(Method::POST, self.api.url(["pulls"]), fields).await {
            Ok(pull) => Ok(pull.into()),
            // The answer may have been lost, or another request may have come first.
            Err(error) => self.find_pull(proposal).await.ok().flatten().ok_or(error),
        }
    }

    async fn find_pull(&self, Proposal { branch, base, commit, .. }: Proposal<'_>) -> Result<Option<Pull>> {
        let candidates = match self.site.kind {
            ForgeKind::GitHub => github::pulls(&self.api, &self.site.owner, branch).await?,
            ForgeKind::Gitea => gitea::pulls(&self.api, base).await?,
        };
        let ours = candidates.into_iter().filter(|pull| pull.joins(branch, base)).map(Pull::from);
        Ok(ours
            .filter(|pull| pull.state == PullState::Open || pull.head == commit)
            .max_by_key(|pull| pull.state == PullState::Open))
    }

    /// Everything about a pull request as it is now. Of one that has ended, only the state is read.
    pub async fn poll(&self, number: u64) -> Result<Snapshot> {
        let pull: wire::Pull = self.api.get(self.api.url(["pulls", &number.to_string()])).await?;
        let mergeable = pull.mergeable(self.site.kind);
        let mut snapshot = Snapshot {
            pull: pull.into(),
            mergeable,
            reviews: Vec::new(),
            comments: Vec::new(),
            checks: Vec::new(),
        };
        if snapshot.pull.state != PullState::Open {
            return Ok(snapshot);
        }
        snapshot.reviews = self.reviews(number).await?;
        snapshot.comments = self.comments(number).await?;
        let head = snapshot.pull.head.as_str();
        let statuses =
            self.api.list_in(self.api.url(["commits", head, "status"]), wire::Statuses::into_list).await?;
        snapshot.checks = statuses.into_iter().map(|status| status.on(head)).collect();
        match self.site.kind {
            ForgeKind::GitHub => snapshot.checks.extend(github::check_runs(&self.api, head).await?),
            ForgeKind::Gitea => {}
        }
        Ok(snapshot)
    }

    async fn reviews(&self, number: u64) -> Result<Vec<Review>> {
        let number = number.to_string();
        let reviews: Vec<wire::Review> = self.api.list(self.api.url(["pulls", &number, "reviews"])).await?;
        let official = reviews.iter().filter(|review| review.official).map(wire::Review::author);
        *self.official_reviewers.lock() = official.collect();
        let lines = match self.site.kind {
            ForgeKind::GitHub if reviews.is_empty() => Vec::new(),
            ForgeKind::GitHub => self.api.list(self.api.url(["pulls", &number, "comments"])).await?,
            ForgeKind::Gitea => gitea::line_comments(&self.api, &number, &reviews).await?,
        };
        Ok(reviews.into_iter().filter_map(|review| review.with(&lines)).collect())
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let url = self.api.url(["issues", &number.to_string(), "comments"]);
        Ok(self.api.list::<wire::Comment>(url).await?.iter().map(Comment::from).collect())
    }

    /// The end of a job's log. `None` for a check that the forge did not run itself, or whose log is gone
    /// or closed to this token; [`Check::summary`] is then all there is.
    pub async fn log(&self, check: &Check) -> Result<Option<String>> {
        let log = async {
            let job = match self.site.kind {
                ForgeKind::GitHub => check.job,
                ForgeKind::Gitea => gitea::job(&self.api, check).await?,
            };
            let Some(job) = job else { return Ok(None) };
            self.api.tail(self.api.url(["actions", "jobs", &job.to_string(), "logs"])).await.map(Some)
        };
        match log.await {
            Err(ForgeError::Refused { status: 403 | 404 | 410, .. }) => Ok(None),
            log => log,
        }
    }

    /// Whether `login` may push to the repository.
    pub async fn can_write(&self, login: &str) -> Result<bool> {
        if login.is_empty() {
            return Ok(false);
        }
        let asked = self.api.get::<wire::Access>(self.api.url(["collaborators", login, "permission"])).await;
        match (asked, self.site.kind) {
            (Ok(access), _) => Ok(["write", "admin", "owner"].contains(&access.permission.as_str())),
            (Err(ForgeError::Refused { status: 404, .. }), _) => Ok(false),
            // Gitea tells only the repository's administrators.
            (Err(ForgeError::Refused { status: 403, .. }), ForgeKind::Gitea) => {
                let is_official = self.official_reviewers.lock().contains(login);
                Ok(is_official || gitea::is_assignable_writer(&self.api, &self.site.owner, login).await?)
            }
            (Err(error), _) => Err(error),
        }
    }

    /// Merges only if the branch is still at `head`. Branch protection applies.
    pub async fn merge(&self, number: u64, head: &str, method: MergeMethod) -> Result<()> {
        let (verb, fields) = match self.site.kind {
            ForgeKind::GitHub => (Method::PUT, json!({ "sha": head, "merge_method": method })),
            ForgeKind::Gitea => (Method::POST, json!({ "head_commit_id": head, "Do": method })),
        };
        let url = self.api.url(["pulls", &number.to_string(), "merge"]);
        self.api.send::<IgnoredAny>(verb, url, fields).await.map(drop)
    }

    /// Adds to the discussion of an issue or a pull request.
    pub async fn comment(&self, number: u64, text: &str) -> Result<Comment> {
        let url = self.api.url(["issues", &number.to_string(), "comments"]);
        Ok((&self.api.send::<wire::Comment>(Method::POST, url, json!({ "body": text })).await?).into())
    }
}
