//! What is particular to Gitea's API.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::commit::{Change, Entry, in_the_way};
use super::paging::with_query;
use super::wire::Object;
use super::{Check, File, NewCommit, Result, wire};

#[derive(Deserialize)]
struct Committed {
    commit: Object,
}

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Vec<wire::Identified>,
}

#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    html_url: String,
}

/// It cannot search by head, so these are all that are open and those that ended last.
pub async fn pulls(api: &Api, base: &str) -> Result<Vec<wire::Pull>> {
    let url = |state| with_query(api.url(["pulls"]), &[("state", state), ("base_branch", base)]);
    let mut pulls = api.list(url("open")).await?;
    pulls.extend(api.get::<Vec<wire::Pull>>(with_query(url("closed"), &[("sort", "recentupdate")])).await?);
    Ok(pulls)
}

pub async fn line_comments(api: &Api, number: &str, reviews: &[wire::Review]) -> Result<Vec<wire::Comment>> {
    let mut comments: Vec<wire::Comment> = Vec::new();
    for review in reviews.iter().filter(|review| review.comments_count > 0 && review.verdict().is_some()) {
        comments.extend(
            api.list(api.url(["pulls", number, "reviews", &review.id.to_string(), "comments"])).await?,
        );
    }
    comments.iter_mut().for_each(|comment| comment.line = comment.position);
    Ok(comments)
}

/// Gitea Actions reports a job as a status that links to the job's page.
pub async fn job(api: &Api, check: &Check) -> Result<Option<u64>> {
    if !check.url.contains("/actions/runs/") {
        return Ok(None);
    }
    let runs = with_query(api.url(["actions", "runs"]), &[("head_sha", &check.commit)]);
    for run in api.list_in(runs, |page: Runs| page.workflow_runs).await? {
        let jobs = api
            .list_in(api.url(["actions", "runs", &run.id.to_string(), "jobs"]), |page: Jobs| page.jobs)
            .await?;
        if let Some(job) = jobs.iter().find(|job| job.html_url.ends_with(&check.url)) {
            return Ok(Some(job.id));
        }
    }
    Ok(None)
}

/// The assignees of a person's repository are its writers. An organisation's include readers.
pub async fn is_assignable_writer(api: &Api, owner: &str, login: &str) -> Result<bool> {
    let assignees: Vec<wire::User> = api.list(api.url(["assignees"])).await?;
    let holds = |login: &str| assignees.iter().any(|user| user.login.eq_ignore_ascii_case(login));
    // An organisation is not among its own repository's assignees.
    Ok(holds(owner) && holds(login))
}

pub async fn entries(api: &Api, commit: &str, files: &[File<'_>]) -> Result<Vec<Option<Entry>>> {
    let mut entries = Vec::new();
    for File { path, .. } in files {
        let url = with_query(api.url(["contents"].into_iter().chain(path.split('/'))), &[("ref", commit)]);
        let entry = |found: Value| match (found["type"].as_str(), found["sha"].as_str()) {
            (Some("file"), Some(blob)) => Ok(Entry { blob: blob.into(), is_executable: false }),
            _ => Err(in_the_way(path)),
        };
        entries.push(api.get_if_there(url).await?.map(entry).transpose()?);
    }
    Ok(entries)
}

pub async fn commit(api: &Api, commit: NewCommit<'_>, changes: &[Change<'_>]) -> Result<String> {
    let operation = |Change { file, before }: &Change| {
        let operation = match (before, file.content) {
            (_, None) => "delete",
            (None, Some(_)) => "create",
            (Some(_), Some(_)) => "update",
        };
        let (content, sha) =
            (file.content.map(|bytes| STANDARD.encode(bytes)), before.as_ref().map(|entry| &entry.blob));
        json!({ "operation": operation, "path": file.path, "content": content, "sha": sha })
    };
    let files: Vec<Value> = changes.iter().map(operation).collect();
    let fields = json!({ "branch": commit.base, "new_branch": commit.branch, "message": commit.message, "files": files });
    Ok(api.send::<Committed>(Method::POST, api.url(["contents"]), fields).await?.commit.sha)
}
