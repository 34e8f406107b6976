//! HTTP: the token, faults, ETags, and git's own protocol.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

use super::{Fault, Shared, TOKEN, api};

const REPOSITORY: &str = "/api/v3/repos/ada/app";

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json(status: u16, body: &serde_json::Value) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string().into() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, &serde_json::json!({ "message": message }))
    }

    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    fn send(self) -> Response {
        let headers = self.headers.into_iter();
        let response =
            headers.fold(Response::builder(), |response, (name, value)| response.header(name, value));
        response.status(self.status).body(Body::from(self.body)).unwrap()
    }
}

pub async fn forge(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let request = format!("{method} {}", uri.to_string().trim_start_matches(REPOSITORY));
    let fault = {
        let faults = &mut shared.state.lock().faults;
        faults.iter().position(|(start, _)| request.starts_with(start)).map(|at| faults.remove(at).1)
    };
    let carry_out = || tokio::task::block_in_place(|| answer(&shared, &method, &uri, &headers, &body));
    let reply = match fault {
        None => Some(carry_out()),
        Some(Fault::Refuse { status, headers }) => Some(
            headers
                .into_iter()
                .fold(Reply::error(status, "Refused"), |reply, (name, value)| reply.with(name, value)),
        ),
        Some(Fault::LoseAnswer) => Some(Reply { status: 502, ..carry_out() }),
        Some(Fault::HangBefore) => None,
        Some(Fault::HangAfter) => {
            carry_out();
            None
        }
    };
    shared
        .state
        .lock()
        .requests
        .push(format!("{request} {}", reply.as_ref().map_or(0, |reply| reply.status)));
    shared.changed.notify_all();
    match reply {
        Some(reply) => reply.with("x-github-enterprise-version", "3.19.0").send(),
        None => std::future::pending().await,
    }
}

/// Like the real store, it refuses a request that carries a token.
pub async fn store(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Response {
    let log = shared.state.lock().logs[&uri.path()[1..].parse().unwrap()].clone();
    let status = if headers.contains_key("authorization") { 400 } else { 200 };
    Reply { status, headers: Vec::new(), body: log.into() }.send()
}

fn answer(shared: &Shared, method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Reply {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    if uri.path().starts_with("/ada/app") {
        let given = STANDARD.decode(header("authorization").trim_start_matches("Basic ")).unwrap_or_default();
        if !given.ends_with(format!(":{TOKEN}").as_bytes()) {
            return Reply::error(401, "Repository not found.")
                .with("www-authenticate", r#"Basic realm="GitHub""#);
        }
        return smart_http(shared, method, uri, &header, body);
    }
    if !uri.path().starts_with("/api/v3/") {
        return Reply::error(404, "Not Found");
    }
    if header("user-agent").is_empty() {
        return Reply::error(403, "Please make sure your request has a User-Agent header");
    }
    if header("authorization") != format!("Bearer {TOKEN}") {
        return Reply::error(401, "Bad credentials");
    }
    let reply = uri
        .path()
        .strip_prefix(REPOSITORY)
        .and_then(|path| api::answer(shared, method, path, uri.query(), body));
    let reply = reply.unwrap_or_else(|| Reply::error(404, "Not Found"));
    if method != Method::GET || reply.status != 200 {
        return reply;
    }
    let mut hasher = DefaultHasher::new();
    (&reply.body, &reply.headers).hash(&mut hasher);
    let etag = format!(r#"W/"{:x}""#, hasher.finish());
    if header("if-none-match") == etag {
        return Reply { status: 304, headers: Vec::new(), body: Vec::new() };
    }
    reply.with("etag", etag)
}

fn smart_http<'a>(
    shared: &Shared,
    method: &Method,
    uri: &Uri,
    header: &impl Fn(&'static str) -> &'a str,
    body: &[u8],
) -> Reply {
    let variables = [
        ("GIT_PROJECT_ROOT", shared.repository.path().ancestors().nth(2).unwrap().to_str().unwrap()),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "ada"),
        ("REQUEST_METHOD", method.as_str()),
        ("PATH_INFO", uri.path()),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
    ];
    let Some(output) = shared.repository.run(&["http-backend"], &variables, body) else {
        return Reply::error(500, "git failed");
    };
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let fields = str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": "));
    let reply = Reply { status: 200, headers: Vec::new(), body: output[end + 4..].into() };
    fields.fold(reply, |reply, (name, value)| match name {
        "Status" => Reply { status: value[..3].parse().unwrap(), ..reply },
        _ => reply.with(name, value),
    })
}
