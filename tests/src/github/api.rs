//! The endpoints below `/repos/ada/app`.

use std::collections::HashMap;

use axum::http::Method;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::git::Repository;
use super::serve::Reply;
use super::{Shared, State, Thread};

const PAGE: usize = 2;

struct Call<'a> {
    shared: &'a Shared,
    repository: &'a Repository,
    path: &'a str,
    query: HashMap<String, String>,
    fields: Value,
}

/// `None` is "not found".
pub fn answer(
    shared: &Shared,
    method: &Method,
    path: &str,
    query: Option<&str>,
    body: &[u8],
) -> Option<Reply> {
    let query = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect();
    let fields = serde_json::from_slice(body).unwrap_or_default();
    let call = Call { shared, repository: &shared.repository, path, query, fields };
    let segments: Vec<_> =
        path.split('/').skip(1).map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
    let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
    let state = &mut *shared.state.lock();
    match (method.as_str(), &segments[..]) {
        ("GET", []) => {
            found(json!({ "id": 1, "default_branch": call.git(&["symbolic-ref", "--short", "HEAD"])? }))
        }
        ("GET", ["collaborators", login, "permission"]) => {
            let writes = state.writers.iter().any(|writer| writer == login);
            found(
                json!({ "permission": if *login == "ada" { "admin" } else if writes { "write" } else { "read" } }),
            )
        }
        ("GET", ["commits", commit, "status"]) => call.page(state.statuses.get(*commit), Some("statuses")),
        ("GET", ["commits", commit, "check-runs"]) => {
            call.page(state.check_runs.get(*commit), Some("check_runs"))
        }
        ("GET", ["actions", "jobs", job, "logs"]) => {
            state.logs.get(&job.parse().ok()?)?;
            Some(Reply::json(302, &Value::Null).with("location", format!("{}/{job}", shared.store)))
        }
        ("GET", ["pulls"]) => call.pulls(state),
        ("POST", ["pulls"]) => call.open(state),
        (_, [kind @ ("issues" | "pulls"), number, rest @ ..]) => {
            let number =
                number.parse().ok().filter(|number| (1..=state.threads.len() as u64).contains(number))?;
            call.thread(state, number, (method.as_str(), kind, rest))
        }
        (method, segments) => call.git_data(method, segments),
    }
}

fn found(body: Value) -> Option<Reply> {
    Some(Reply::json(200, &body))
}

fn created(body: Value) -> Option<Reply> {
    Some(Reply::json(201, &body))
}

fn invalid(error: Value) -> Option<Reply> {
    Some(Reply::json(422, &json!({ "message": "Validation Failed", "errors": [error] })))
}

impl Call<'_> {
    fn thread(&self, state: &mut State, number: u64, request: (&str, &str, &[&str])) -> Option<Reply> {
        let thread = state.thread(number);
        match request {
            ("GET", "issues", []) => found(json!({
                "number": number, "title": thread.title, "user": { "login": "ada" },
                "body": Some(&thread.body).filter(|body| !body.is_empty()),
                "html_url": format!("{}/ada/app/issues/{number}", self.shared.url),
            })),
            ("GET", "issues", ["comments"]) => self.page(Some(&thread.comments), None),
            ("POST", "issues", ["comments"]) => created(state.comment(number, "ada", self.text("body")?)),
            _ if thread.branch.is_empty() => None,
            ("GET", "pulls", []) => {
                let mut pull = self.pull(number, thread);
                pull["mergeable"] = self.repository.merged(&thread.base, &thread.branch).is_some().into();
                found(pull)
            }
            ("GET", "pulls", ["reviews"]) => self.page(Some(&thread.reviews), None),
            ("GET", "pulls", ["comments"]) => self.page(Some(&thread.line_comments), None),
            ("PUT", "pulls", ["merge"]) => self.merge(thread),
            _ => None,
        }
    }

    fn pull(&self, number: u64, thread: &Thread) -> Value {
        let end = |branch: &str| {
            let commit = self.repository.tip(branch).unwrap_or_default();
            json!({ "ref": branch, "label": format!("ada:{branch}"), "sha": commit, "repo": { "id": 1 } })
        };
        json!({
            "number": number, "html_url": format!("{}/ada/app/pull/{number}", self.shared.url),
            "title": thread.title, "body": thread.body, "draft": false,
            "state": if thread.closed || thread.merged { "closed" } else { "open" },
            "merged_at": thread.merged.then_some("2027-01-01T00:00:00Z"),
            "head": end(&thread.branch), "base": end(&thread.base),
        })
    }

    fn pulls(&self, state: &State) -> Option<Reply> {
        let wanted = self.query.get("state").map_or("open", String::as_str);
        let pulls = (1..).zip(&state.threads).filter(|(_, thread)| !thread.branch.is_empty());
        let pulls = pulls.map(|(number, thread)| self.pull(number, thread)).filter(|pull| {
            (wanted == "all" || pull["state"] == wanted)
                && self.query.get("head").is_none_or(|head| pull["head"]["label"] == *head)
        });
        self.page(Some(&pulls.collect()), None)
    }

    fn open(&self, state: &mut State) -> Option<Reply> {
        let [branch, base, title] =
            [self.text("head")?, self.text("base")?, self.text("title")?].map(String::from);
        let body = self.text("body").unwrap_or_default().to_owned();
        let is_rival =
            |other: &Thread| other.branch == branch && other.base == base && !other.closed && !other.merged;
        let custom = |message: String| {
            invalid(json!({ "resource": "PullRequest", "code": "custom", "message": message }))
        };
        match self.git(&["rev-list", &format!("refs/heads/{base}..refs/heads/{branch}")]).as_deref() {
            None => invalid(json!({ "resource": "PullRequest", "field": "head", "code": "invalid" })),
            Some("") => custom(format!("No commits between {base} and {branch}")),
            _ if title.chars().count() > 256 => {
                custom("title is too long (maximum is 256 characters)".into())
            }
            _ if body.chars().count() > 65536 => {
                custom("body is too long (maximum is 65536 characters)".into())
            }
            _ if state.threads.iter().any(is_rival) => {
                custom(format!("A pull request already exists for ada:{branch}."))
            }
            Some(_) => {
                let number = state.add(Thread { title, body, branch, base, ..Thread::default() });
                created(self.pull(number, state.thread(number)))
            }
        }
    }

    /// Every method but `merge` squashes.
    fn merge(&self, thread: &mut Thread) -> Option<Reply> {
        let (base, head) = (self.repository.tip(&thread.base)?, self.repository.tip(&thread.branch)?);
        if self.text("sha").is_some_and(|expected| expected != head) {
            return Some(Reply::error(409, "Head branch was modified. Review and try the merge again."));
        }
        let Some(tree) = self.repository.merged(&base, &head).filter(|_| !thread.closed && !thread.merged)
        else {
            return Some(Reply::error(405, "Pull Request is not mergeable"));
        };
        let mut arguments = vec!["commit-tree", &tree, "-m", &thread.title, "-p", &base];
        if self.text("merge_method").is_none_or(|method| method == "merge") {
            arguments.extend(["-p", &head]);
        }
        let commit = self.git(&arguments)?;
        self.git(&["update-ref", &format!("refs/heads/{}", thread.base), &commit])?;
        thread.merged = true;
        found(json!({ "sha": commit, "merged": true, "message": "Pull Request successfully merged" }))
    }

    fn git_data(&self, method: &str, segments: &[&str]) -> Option<Reply> {
        match (method, segments) {
            ("GET", ["branches", branch @ ..]) => {
                let commit = self.repository.tip(&branch.join("/"))?;
                let message = self.git(&["log", "-1", "--format=%B", &commit])?;
                found(json!({ "commit": { "sha": commit, "commit": { "message": message } } }))
            }
            ("GET", ["git", "commits", commit]) => found(
                json!({ "sha": commit, "tree": { "sha": self.git(&["rev-parse", &format!("{commit}^{{tree}}")])? } }),
            ),
            ("GET", ["git", "trees", tree]) => {
                let listing = self.git(&["ls-tree", "-z", tree])?;
                let entries = listing.split_terminator('\0').map(|entry| {
                    let parts: Vec<&str> = entry.splitn(4, [' ', '\t']).collect();
                    json!({ "mode": parts[0], "type": parts[1], "sha": parts[2], "path": parts[3] })
                });
                found(json!({ "sha": tree, "truncated": false, "tree": entries.collect::<Vec<_>>() }))
            }
            ("POST", ["git", "blobs"]) => {
                let content = self.text("content")?;
                let is_encoded = self.text("encoding") == Some("base64");
                created(
                    json!({ "sha": self.blob(&if is_encoded { STANDARD.decode(content).ok()? } else { content.into() })? }),
                )
            }
            ("POST", ["git", "trees"]) => created(json!({ "sha": self.tree()? })),
            ("POST", ["git", "commits"]) => {
                let mut arguments = vec!["commit-tree", self.text("tree")?, "-m", self.text("message")?];
                let parents = self.fields["parents"].as_array()?.iter().filter_map(Value::as_str);
                arguments.extend(parents.flat_map(|parent| ["-p", parent]));
                created(json!({ "sha": self.git(&arguments)? }))
            }
            ("POST", ["git", "refs"]) => {
                match self.git(&["update-ref", self.text("ref")?, self.text("sha")?, ""]) {
                    Some(_) => {
                        created(json!({ "ref": self.text("ref"), "object": { "sha": self.text("sha") } }))
                    }
                    None => Some(Reply::error(422, "Reference already exists")),
                }
            }
            _ => None,
        }
    }

    fn tree(&self) -> Option<String> {
        self.git(&["read-tree", self.text("base_tree").unwrap_or("--empty")])?;
        for entry in self.fields["tree"].as_array()? {
            let (mode, blob) = match (entry["content"].as_str(), entry.get("sha")) {
                (Some(content), None) => (entry["mode"].as_str()?, self.blob(content.as_bytes())?),
                (None, Some(Value::String(blob))) => (entry["mode"].as_str()?, blob.clone()),
                (None, Some(Value::Null)) => ("0", "0".repeat(40)),
                _ => return None,
            };
            let line = format!("{mode} {blob}\t{}\0", entry["path"].as_str()?);
            self.repository.feed(&["update-index", "-z", "--index-info"], line.as_bytes())?;
        }
        self.git(&["write-tree"])
    }

    fn blob(&self, content: &[u8]) -> Option<String> {
        self.repository.feed(&["hash-object", "-w", "--stdin"], content)
    }

    /// `key` names the list in a page that is an object.
    fn page(&self, items: Option<&Vec<Value>>, key: Option<&str>) -> Option<Reply> {
        let items = items.map_or(&[][..], Vec::as_slice);
        let number = self.query.get("page").map_or(Some(1), |number| number.parse().ok())?;
        let page = items.chunks(PAGE).nth(number - 1).unwrap_or_default();
        let reply = found(key.map_or(json!(page), |key| json!({ "total_count": items.len(), key: page })))?;
        let link = |number: usize, relation: &str| {
            let mut url: url::Url =
                format!("{}/api/v3/repos/ada/app{}", self.shared.url, self.path).parse().unwrap();
            let mut kept: Vec<_> = self.query.iter().filter(|(name, _)| *name != "page").collect();
            kept.sort();
            url.query_pairs_mut().extend_pairs(kept).append_pair("page", &number.to_string());
            format!(r#"<{url}>; rel="{relation}""#)
        };
        let last = items.len().div_ceil(PAGE);
        Some(if number < last {
            reply.with("link", format!("{}, {}", link(number + 1, "next"), link(last, "last")))
        } else {
            reply
        })
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.fields[field].as_str()
    }

    fn git(&self, arguments: &[&str]) -> Option<String> {
        self.repository.git(arguments)
    }
}
