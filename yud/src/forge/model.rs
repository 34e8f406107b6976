//! What forges are told and what they tell, in words common to all. Their text is anyone's.

#[derive(Debug, Clone, Copy)]
pub struct Proposal<'a> {
    pub branch: &'a str,
    /// Where the branch is.
    pub commit: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

#[derive(Debug, Clone, Copy)]
pub struct NewCommit<'a> {
    pub base: &'a str,
    /// It must not exist yet.
    pub branch: &'a str,
    pub message: &'a str,
    pub files: &'a [File<'a>],
}

#[derive(Debug, Clone, Copy)]
pub struct File<'a> {
    pub path: &'a str,
    /// `None` deletes it.
    pub content: Option<&'a [u8]>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub author: String,
    pub url: String,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    /// Empty if the account is gone.
    pub author: String,
    pub body: String,
    /// `path` or `path:line`, for a comment on the code.
    pub place: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub state: PullState,
    pub head: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub pull: Pull,
    pub mergeable: Mergeable,
    /// Oldest first, from anyone.
    pub reviews: Vec<Review>,
    pub comments: Vec<Comment>,
    /// The latest of each check on the head.
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mergeable {
    Yes,
    /// Gitea also says this while it is still checking, so ask git before acting on it.
    Conflicting,
    /// Not yet worked out, or a draft.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Review {
    pub id: u64,
    pub author: String,
    pub verdict: Verdict,
    pub body: String,
    /// The commit that was reviewed.
    pub commit: String,
    pub comments: Vec<Comment>,
}

/// Each but `Commented` replaces its author's earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Approved,
    ChangesRequested,
    Commented,
    Dismissed,
}

/// A commit status or a check run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    /// A check that runs again gets a new one.
    pub id: String,
    pub name: String,
    pub commit: String,
    pub state: CheckState,
    pub summary: String,
    pub url: String,
    /// Its job in GitHub Actions.
    pub job: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckState {
    /// Also one that was cancelled or waits for a person: it has not passed, and there is nothing to fix.
    Pending,
    Passed,
    Failed,
}
