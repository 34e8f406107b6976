//! DeepSeek's search and fetch endpoints. Its servers visit the pages, so no address is ever dialled from here.

use std::sync::Arc;

use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use yu_proto::Problem;
use yu_proto::v1::{FetchPageResponse, Usage, WebResult};

use super::client::delay;
use super::failure::Failure;
use super::{ApiError, Client, Endpoint};
use crate::policy::{Budget, Cost, Purchase};
use crate::shorten::cut;

const MAX_QUERY_CHARS: usize = 128;
const MAX_ADDRESS_BYTES: usize = 8_192;
const DEFAULT_RESULTS: u64 = 5;
const MAX_RESULTS: u64 = 50;
const MAX_PAGE_BYTES: usize = 1 << 20;
/// A page that is down should not hold a run for long.
const MAX_RETRIES: u32 = 2;

/// A search that the API would take.
pub struct Query<'a> {
    text: &'a str,
    count: u64,
}

impl<'a> Query<'a> {
    /// A `count` of 0 is the default.
    pub fn new(text: &'a str, count: u64) -> Result<Self, Problem> {
        let (text, count) = (text.trim(), if count == 0 { DEFAULT_RESULTS } else { count.min(MAX_RESULTS) });
        if text.is_empty() || text.chars().nth(MAX_QUERY_CHARS).is_some() {
            return Err(
                Problem::invalid("a query must have from 1 to 128 characters").hint("Give a few keywords.")
            );
        }
        Ok(Self { text, count })
    }
}

/// An address that the API would fetch, without the fragment, which names no other page.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(Url);

impl Address {
    pub fn new(text: &str) -> Result<Self, Problem> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let url =
            Url::parse(text).ok().filter(|url| is_plain(url) && url.as_str().len() <= MAX_ADDRESS_BYTES);
        let mut url = url.ok_or_else(|| {
            Problem::invalid("that is not an address that can be fetched").hint(
                "Write it like https://example.com/page, with no password and at most 8,192 characters.",
            )
        })?;
        url.set_fragment(None);
        Ok(Self(url))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }
}

#[derive(Deserialize)]
struct Found {
    results: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    title: Option<String>,
    url: String,
    summary: Option<String>,
    snippet: Option<String>,
    date: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    title: Option<String>,
    content: String,
}

/// The web for one run, or for one command of the user's.
pub struct Web {
    pub client: Arc<Client>,
    pub endpoint: Endpoint,
    pub budget: Budget,
    /// The type of agent that the bill names.
    pub agent: String,
}

impl Web {
    pub async fn search(&self, Query { text, count }: Query<'_>) -> Result<Vec<WebResult>, ApiError> {
        let body = json!({"query": text, "count": count});
        let found: Found = self.buy("search", &body, |found: &Found| !found.results.is_empty()).await?;
        let result = |Hit { title, url, summary, snippet, date }| WebResult {
            title: title.unwrap_or_default(),
            url,
            summary: summary.filter(|summary| !summary.is_empty()).or(snippet).unwrap_or_default(),
            date: date.unwrap_or_default(),
        };
        Ok(found.results.into_iter().take(count as usize).map(result).collect())
    }

    pub async fn fetch(&self, address: &Address) -> Result<FetchPageResponse, ApiError> {
        let body = json!({"url": address.as_str()});
        let Page { title, content } =
            self.buy("fetch", &body, |page: &Page| !page.content.is_empty()).await?;
        let content = cut(&content, MAX_PAGE_BYTES, "\n[The rest is cut.]");
        Ok(FetchPageResponse { title: title.unwrap_or_default(), content })
    }

    /// DeepSeek bills only an answer that has something in it.
    async fn buy<T: DeserializeOwned>(
        &self,
        tool: &str,
        body: &Value,
        is_billed: fn(&T) -> bool,
    ) -> Result<T, ApiError> {
        let (Self { client, endpoint, budget, agent }, settings) = (self, &self.budget.settings);
        let (item, fee_usd) = (format!("web_{tool}"), settings.prices.web_request());
        let purchase = Purchase { budget, model: &item, agent, input_tokens: 0, cached_tokens: 0, fee_usd };
        let mut charge = purchase.reserve().await.map_err(ApiError::Unpaid)?;
        let (http, mut attempts) = (client.pool(&endpoint.route).await?, 0);
        let answer = loop {
            attempts += 1;
            let request = http.post(endpoint.web_url(tool)).json(body).timeout(settings.api.first_output);
            match endpoint.answer(request, refusal).await {
                Err(ApiError::Unreachable { .. }) if attempts <= settings.api.retries.min(MAX_RETRIES) => {
                    tokio::time::sleep(delay(attempts, None, fastrand::f64())).await;
                }
                Err(ApiError::Unreachable { cause, .. }) => {
                    return Err(ApiError::Unreachable { attempts, cause });
                }
                ended => break ended?,
            }
        };
        if is_billed(&answer) {
            charge.cost = Cost::Reported(Usage { usd: fee_usd, ..Usage::default() });
        }
        charge.settle().map_err(ApiError::Unpaid)?;
        Ok(answer)
    }
}

/// The words are about a page, so unlike those about a model they tell nothing of the kind of failure.
fn refusal(status: u16, message: String) -> Failure {
    match status {
        401 => Failure::Final(ApiError::KeyRefused(message)),
        402 => Failure::Final(ApiError::NoBalance(message)),
        408 | 429 | 500 | 502.. => Failure::Passing(format!("HTTP {status}: {message}")),
        _ => Failure::Final(ApiError::NoWeb { status, message }),
    }
}
