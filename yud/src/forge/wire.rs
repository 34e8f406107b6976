//! The answers that GitHub and Gitea give alike, as far as they are read.

use serde::Deserialize;

use super::{Check, CheckState, Mergeable, PullState, Verdict, model};
use crate::config::ForgeKind;

#[derive(Deserialize)]
pub struct Repository {
    pub default_branch: String,
}

/// A commit, a tree or a blob.
#[derive(Deserialize)]
pub struct Object {
    pub sha: String,
}

#[derive(Deserialize)]
pub struct Access {
    pub permission: String,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

fn login(user: Option<&User>) -> String {
    user.map(|user| user.login.clone()).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct Issue {
    title: String,
    body: Option<String>,
    user: Option<User>,
    html_url: String,
}

impl Issue {
    pub fn with(self, comments: Vec<model::Comment>) -> model::Issue {
        let Self { title, body, user, html_url: url } = self;
        model::Issue { title, body: body.unwrap_or_default(), author: login(user.as_ref()), url, comments }
    }
}

#[derive(Deserialize)]
pub struct Comment {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    path: Option<String>,
    /// GitHub's. Its `position` counts lines of the diff, so only Gitea's is read.
    original_line: Option<u64>,
    #[serde(skip)]
    pub line: Option<u64>,
    pub position: Option<u64>,
    pull_request_review_id: Option<u64>,
}

impl From<&Comment> for model::Comment {
    fn from(comment: &Comment) -> Self {
        let line = comment.line.or(comment.original_line).filter(|&line| line > 0);
        let place = |path: &String| line.map_or_else(|| path.clone(), |line| format!("{path}:{line}"));
        Self {
            id: comment.id,
            author: login(comment.user.as_ref()),
            body: comment.body.clone().unwrap_or_default(),
            place: comment.path.as_ref().map(place),
        }
    }
}

#[derive(Deserialize)]
pub struct Pull {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<String>,
    mergeable: Option<bool>,
    draft: Option<bool>,
    head: End,
    base: End,
}

#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: String,
    /// Gitea's `ref` is no longer the branch once that is deleted.
    label: Option<String>,
    sha: String,
    repo: Option<Identified>,
}

#[derive(Deserialize, PartialEq)]
pub struct Identified {
    pub id: u64,
}

impl Pull {
    /// Anyone's fork can have a branch of the same name.
    pub fn joins(&self, branch: &str, base: &str) -> bool {
        let is_from = self.head.branch == branch || self.head.label.as_deref() == Some(branch);
        is_from && self.base.branch == base && self.head.repo == self.base.repo
    }

    pub fn mergeable(&self, kind: ForgeKind) -> Mergeable {
        match (self.mergeable, self.draft, kind) {
            (None, ..) | (Some(true), Some(true), _) | (_, Some(true), ForgeKind::Gitea) => {
                Mergeable::Unknown
            }
            (Some(true), ..) => Mergeable::Yes,
            (Some(false), ..) => Mergeable::Conflicting,
        }
    }
}

impl From<Pull> for model::Pull {
    fn from(pull: Pull) -> Self {
        let state = match (pull.state.as_str(), pull.merged_at) {
            ("open", _) => PullState::Open,
            (_, Some(_)) => PullState::Merged,
            (_, None) => PullState::Closed,
        };
        Self { number: pull.number, url: pull.html_url, state, head: pull.head.sha }
    }
}

/// The last three fields are Gitea's.
#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    user: Option<User>,
    state: String,
    body: Option<String>,
    commit_id: Option<String>,
    #[serde(default)]
    dismissed: bool,
    #[serde(default)]
    pub official: bool,
    #[serde(default)]
    pub comments_count: u64,
}

impl Review {
    pub fn author(&self) -> String {
        login(self.user.as_ref())
    }

    /// `None` for one that is only asked for, or still being written.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.state.as_str() {
            "COMMENTED" | "COMMENT" => Some(Verdict::Commented),
            state if self.dismissed || state == "DISMISSED" => Some(Verdict::Dismissed),
            "APPROVED" => Some(Verdict::Approved),
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Some(Verdict::ChangesRequested),
            _ => None,
        }
    }

    pub fn with(self, lines: &[Comment]) -> Option<model::Review> {
        let own = lines.iter().filter(|line| line.pull_request_review_id == Some(self.id));
        Some(model::Review {
            id: self.id,
            author: self.author(),
            verdict: self.verdict()?,
            comments: own.map(Into::into).collect(),
            body: self.body.unwrap_or_default(),
            commit: self.commit_id.unwrap_or_default(),
        })
    }
}

#[derive(Deserialize)]
pub struct Statuses {
    statuses: Option<Vec<Status>>,
}

impl Statuses {
    pub fn into_list(self) -> Vec<Status> {
        self.statuses.unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct Status {
    id: u64,
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl Status {
    pub fn on(self, commit: &str) -> Check {
        Check {
            // Gitea numbers each commit's statuses from 1.
            id: format!("status-{commit}-{}", self.id),
            name: self.context,
            commit: commit.into(),
            state: match self.state.as_str() {
                "success" | "skipped" => CheckState::Passed,
                "failure" | "error" => CheckState::Failed,
                _ => CheckState::Pending,
            },
            summary: self.description.unwrap_or_default(),
            url: self.target_url.unwrap_or_default(),
            job: None,
        }
    }
}
