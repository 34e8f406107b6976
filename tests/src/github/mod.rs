//! A GitHub Enterprise server on the loopback with one repository, `ada/app`.
//!
//! Its answers follow GitHub's REST description of version 2022-11-28, with the fields that a client of
//! pull requests needs. The repository is a real one, which git reaches at [`GitHub::remote`].
//! Lists come two items a page, so that every test pages.

mod api;
mod git;
mod serve;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::HANG;
use git::Repository;

/// Ada's, and the only one that is accepted.
pub const TOKEN: &str = "adas-forge-token";

/// Serves until it is dropped.
pub struct GitHub {
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
    _folder: TempDir,
}

struct Shared {
    url: String,
    /// Another origin, where logs are stored.
    store: String,
    repository: Repository,
    state: Mutex<State>,
    changed: Condvar,
}

/// Tests may read and change it freely.
#[derive(Default)]
pub struct State {
    /// Issues and pull requests share their numbers, which count from 1.
    pub threads: Vec<Thread>,
    /// By commit.
    pub statuses: BTreeMap<String, Vec<Value>>,
    pub check_runs: BTreeMap<String, Vec<Value>>,
    pub logs: BTreeMap<u64, String>,
    /// They may push, as Ada may. Everyone else may read.
    pub writers: Vec<String>,
    /// Each answered request, as `METHOD path?query STATUS`, with paths below the repository's.
    pub requests: Vec<String>,
    /// Each is used once, on the next request whose `METHOD path` starts with the text.
    pub faults: Vec<(String, Fault)>,
    ids: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Thread {
    pub title: String,
    pub body: String,
    /// Empty for an issue.
    pub branch: String,
    pub base: String,
    pub closed: bool,
    pub merged: bool,
    pub comments: Vec<Value>,
    pub reviews: Vec<Value>,
    pub line_comments: Vec<Value>,
}

pub enum Fault {
    /// The request is not carried out.
    Refuse { status: u16, headers: Vec<(&'static str, String)> },
    /// It is carried out, and answered with 502.
    LoseAnswer,
    /// It is neither carried out nor answered, and is listed with the status 0.
    HangBefore,
    /// It is carried out and never answered, and is listed with the status 0.
    HangAfter,
}

impl GitHub {
    /// Hosts a copy of the repository at `source`.
    pub fn start(source: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::copy(source, folder.path());
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let [url, store] =
            listeners.each_ref().map(|listener| format!("http://{}", listener.local_addr().unwrap()));
        let shared =
            Arc::new(Shared { url, store, repository, state: Mutex::default(), changed: Condvar::new() });
        let routers = [Router::new().fallback(serve::forge), Router::new().fallback(serve::store)];
        for (listener, routes) in listeners.into_iter().zip(routers) {
            let routes = routes.layer(DefaultBodyLimit::disable()).with_state(Arc::clone(&shared));
            listener.set_nonblocking(true).unwrap();
            runtime.spawn(async { axum::serve(TcpListener::from_std(listener)?, routes).await });
        }
        Self { shared, runtime: Some(runtime), _folder: folder }
    }

    pub fn url(&self) -> &str {
        &self.shared.url
    }

    /// Fetching and pushing both need [`TOKEN`].
    pub fn remote(&self) -> String {
        format!("{}/ada/app.git", self.url())
    }

    /// What gives a client the token.
    pub fn variables(&self) -> [(&str, &str); 2] {
        [("GH_HOST", self.url()), ("GH_ENTERPRISE_TOKEN", TOKEN)]
    }

    /// The bare repository.
    pub fn path(&self) -> &Path {
        self.shared.repository.path()
    }

    /// Runs git in the bare repository, and trims what it prints.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.shared.repository.git(arguments).expect("git succeeds")
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock()
    }

    /// Waits until a request has brought this about.
    #[track_caller]
    pub fn wait_until(&self, holds: impl Fn(&State) -> bool) {
        let mut state = self.state();
        let waited = self.shared.changed.wait_while_for(&mut state, |state| !holds(state), HANG);
        assert!(!waited.timed_out(), "it never came to that: {:#?}", state.requests);
    }

    pub fn fail(&self, request: &str, fault: Fault) {
        self.state().faults.push((request.into(), fault));
    }

    pub fn issue(&self, title: &str, body: &str) -> u64 {
        self.state().add(Thread { title: title.into(), body: body.into(), ..Thread::default() })
    }

    pub fn comment(&self, number: u64, author: &str, body: &str) {
        self.state().comment(number, author, body);
    }

    /// `verdict` is `APPROVED`, `CHANGES_REQUESTED` or `COMMENTED`, and `lines` are paths, lines and words.
    pub fn review(&self, number: u64, author: &str, verdict: &str, body: &str, lines: &[(&str, u64, &str)]) {
        let mut state = self.state();
        let (review, user) = (state.id(), json!({ "login": author }));
        for (path, line, body) in lines {
            let comment = json!({
                "id": state.id(), "pull_request_review_id": review, "user": user, "body": body, "path": path,
                "line": line, "original_line": line, "position": 1,
            });
            state.thread(number).line_comments.push(comment);
        }
        let thread = state.thread(number);
        let commit = self.git(&["rev-parse", &thread.branch]);
        thread
            .reviews
            .push(json!({ "id": review, "user": user, "state": verdict, "body": body, "commit_id": commit }));
    }

    /// `outcome` is `success`, `failure`, `error` or `pending`.
    pub fn status(&self, revision: &str, context: &str, outcome: &str, description: &str) {
        let mut state = self.state();
        let status = json!({
            "id": state.id(), "context": context, "state": outcome, "description": description, "target_url": null,
        });
        let statuses = state.statuses.entry(self.git(&["rev-parse", revision])).or_default();
        statuses.retain(|earlier| earlier["context"] != context);
        statuses.push(status);
    }

    /// A job of GitHub Actions that has ended.
    pub fn job(&self, revision: &str, name: &str, conclusion: &str, log: &str) {
        let mut state = self.state();
        let id = state.id();
        state.logs.insert(id, log.into());
        let runs = state.check_runs.entry(self.git(&["rev-parse", revision])).or_default();
        runs.retain(|earlier| earlier["name"] != name);
        runs.push(json!({
            "id": id, "name": name, "status": "completed", "conclusion": conclusion, "html_url": null,
            "output": { "title": null, "summary": null, "text": null }, "app": { "slug": "github-actions" },
        }));
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl State {
    pub fn thread(&mut self, number: u64) -> &mut Thread {
        &mut self.threads[number as usize - 1]
    }

    /// How many answered requests start with this text.
    pub fn count(&self, request: &str) -> usize {
        self.requests.iter().filter(|made| made.starts_with(request)).count()
    }

    fn add(&mut self, thread: Thread) -> u64 {
        self.threads.push(thread);
        self.threads.len() as u64
    }

    fn comment(&mut self, number: u64, author: &str, body: &str) -> Value {
        let comment = json!({ "id": self.id(), "user": { "login": author }, "body": body });
        self.thread(number).comments.push(comment.clone());
        comment
    }

    fn id(&mut self) -> u64 {
        self.ids += 1;
        self.ids
    }
}
