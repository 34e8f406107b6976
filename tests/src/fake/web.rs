//! The search and fetch endpoints, over pages that a test publishes.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::extract::{self, Path};
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::turn::error_body;
use super::{Fake, State, account};

#[derive(Default)]
pub(super) struct Web {
    pages: Vec<Page>,
    failures: VecDeque<StatusCode>,
    asked: Vec<String>,
}

struct Page {
    url: String,
    title: String,
    content: String,
}

impl Fake {
    /// A search finds the page if its title holds the query.
    pub fn publish(&self, url: &str, title: &str, content: &str) {
        self.state.web.lock().pages.push(Page {
            url: url.into(),
            title: title.into(),
            content: content.into(),
        });
    }

    /// Has one more of the next searches and fetches fail.
    pub fn fail_web(&self, status: u16) {
        self.state.web.lock().failures.push_back(StatusCode::from_u16(status).unwrap());
    }

    /// Each query and address that has reached the server.
    pub fn web_requests(&self) -> Vec<String> {
        self.state.web.lock().asked.clone()
    }
}

pub(super) async fn respond(
    state: extract::State<Arc<State>>,
    Path(tool): Path<String>,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let (mut web, body) = (state.web.lock(), body.parse::<Value>().unwrap_or_default());
    let asked = body[if tool == "search" { "query" } else { "url" }].as_str().unwrap_or_default();
    let count = body["count"].as_u64().unwrap_or(10);
    web.asked.push(asked.into());
    let answer = match tool.as_str() {
        _ if let Some(status) = web.failures.pop_front() => {
            return (status, error_body("The service failed"));
        }
        "search" if (1..=128).contains(&asked.chars().count()) && (1..=50).contains(&count) => {
            let found = web.pages.iter().filter(|page| page.title.contains(asked)).take(count as usize);
            json!({"results": found.map(result).collect::<Vec<_>>()})
        }
        "fetch" if asked.starts_with("http") => match web.pages.iter().find(|page| page.url == asked) {
            Some(page) => json!({"title": page.title, "content": page.content}),
            None => return (StatusCode::NOT_FOUND, error_body("The page is unavailable")),
        },
        _ => {
            state.refusals.lock().push(format!("an invalid {tool}: {body}"));
            return (StatusCode::BAD_REQUEST, error_body("The request is invalid"));
        }
    };
    account::answer(*state.account.lock(), &headers, &answer)
}

fn result(Page { url, title, content }: &Page) -> Value {
    let start = |chars| content.chars().take(chars).collect::<String>();
    json!({
        "rerank_score": 2.0, "title": title, "url": url, "snippet": start(150), "summary": start(700), "content": "",
        "site_name": null, "site_icon": null, "date": null, "authority": -1,
    })
}
