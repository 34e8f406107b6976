//! What is particular to GitHub's REST API.

use std::collections::HashMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::Api;
use super::commit::{Change, Entry, in_the_way};
use super::paging::with_query;
use super::wire::Object;
use super::{Check, CheckState, File, ForgeError, NewCommit, Result, wire};

/// GitHub asks for a second between writes when there are many.
const UNPACED_BLOBS: usize = 10;

#[derive(Deserialize)]
struct Commit {
    tree: Object,
}

#[derive(Deserialize)]
struct Tree {
    tree: Vec<TreeEntry>,
}

#[derive(Deserialize)]
struct TreeEntry {
    path: String,
    mode: String,
    sha: String,
}

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Output,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

pub async fn pulls(api: &Api, owner: &str, branch: &str) -> Result<Vec<wire::Pull>> {
    api.list(with_query(api.url(["pulls"]), &[("state", "all"), ("head", &format!("{owner}:{branch}"))]))
        .await
}

pub async fn check_runs(api: &Api, commit: &str) -> Result<Vec<Check>> {
    let blank = Check {
        id: String::new(),
        name: "check runs".into(),
        commit: commit.into(),
        state: CheckState::Pending,
        summary: "The token may not read them.".into(),
        url: String::new(),
        job: None,
    };
    let runs = match api
        .list_in(api.url(["commits", commit, "check-runs"]), |page: CheckRuns| page.check_runs)
        .await
    {
        // Reviews can still be answered, but nothing may count as green.
        Err(ForgeError::Refused { status: 403, .. }) => return Ok(vec![blank]),
        runs => runs?,
    };
    let check = |CheckRun { id, name, conclusion, html_url, output, app }| Check {
        id: format!("run-{id}"),
        name,
        state: match conclusion.as_deref() {
            Some("success" | "neutral" | "skipped") => CheckState::Passed,
            Some("failure" | "timed_out") => CheckState::Failed,
            _ => CheckState::Pending,
        },
        summary: [output.title, output.summary, output.text]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n"),
        url: html_url.unwrap_or_default(),
        job: app.and_then(|app| app.slug).filter(|slug| slug == "github-actions").map(|_| id),
        ..blank.clone()
    };
    Ok(runs.into_iter().map(check).collect())
}

/// Walks down folder by folder, since the listing of a whole large tree is cut short.
pub async fn entries(api: &Api, commit: &str, files: &[File<'_>]) -> Result<Vec<Option<Entry>>> {
    let root = tree_of(api, commit).await?;
    let (mut trees, mut entries) = (HashMap::<String, Tree>::new(), Vec::new());
    for File { path, .. } in files {
        let mut found = Some((root.clone(), "040000".to_owned()));
        for name in path.split('/') {
            let Some((folder, mode)) = found.take() else { break };
            if mode != "040000" {
                return Err(in_the_way(path).into());
            }
            if !trees.contains_key(&folder) {
                trees.insert(folder.clone(), api.get(api.url(["git", "trees", &folder])).await?);
            }
            let entry = trees[&folder].tree.iter().find(|entry| entry.path == name);
            found = entry.map(|entry| (entry.sha.clone(), entry.mode.clone()));
        }
        entries.push(match found {
            Some((_, mode)) if !mode.starts_with("100") => return Err(in_the_way(path).into()),
            found => found.map(|(blob, mode)| Entry { blob, is_executable: mode == "100755" }),
        });
    }
    Ok(entries)
}

/// The branch is made last, so a failure on the way leaves nothing to be seen.
pub async fn commit(
    api: &Api,
    commit: NewCommit<'_>,
    parent: &str,
    changes: &[Change<'_>],
) -> Result<String> {
    let (mut tree, mut blobs) = (Vec::new(), 0);
    for Change { file, before } in changes {
        let mode = if before.as_ref().is_some_and(|entry| entry.is_executable) { "100755" } else { "100644" };
        let mut entry = json!({ "path": file.path, "mode": mode, "type": "blob" });
        match file.content.map(|content| (content, str::from_utf8(content))) {
            None => entry["sha"] = Value::Null,
            Some((_, Ok(text))) if !text.is_empty() && !text.contains('\0') => entry["content"] = text.into(),
            Some((bytes, _)) => {
                blobs += 1;
                if blobs > UNPACED_BLOBS {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                let blob = json!({ "content": STANDARD.encode(bytes), "encoding": "base64" });
                entry["sha"] = create(api, "blobs", blob).await?.into();
            }
        }
        tree.push(entry);
    }
    let tree =
        create(api, "trees", json!({ "base_tree": tree_of(api, parent).await?, "tree": tree })).await?;
    let id = create(api, "commits", json!({ "message": commit.message, "tree": tree, "parents": [parent] }))
        .await?;
    let reference = json!({ "ref": format!("refs/heads/{}", commit.branch), "sha": id });
    api.send::<IgnoredAny>(Method::POST, api.url(["git", "refs"]), reference).await?;
    Ok(id)
}

async fn create(api: &Api, kind: &str, fields: Value) -> Result<String> {
    Ok(api.send::<Object>(Method::POST, api.url(["git", kind]), fields).await?.sha)
}

async fn tree_of(api: &Api, commit: &str) -> Result<String> {
    Ok(api.get::<Commit>(api.url(["git", "commits", commit])).await?.tree.sha)
}
