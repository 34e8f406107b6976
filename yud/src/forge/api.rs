//! Requests to a forge: the token, redirects, conditions, retries and errors.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, HeaderMap, IF_NONE_MATCH};
use reqwest::{Method, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Origin;
use yu_proto::Problem;

use super::limits::limited_until;
use super::site::extended;
use super::{ForgeError, Result, Site};
use crate::config::{Environment, ForgeKind};
use crate::deepseek::Route;

const RETRIES: u32 = 3;
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// A longer rate limit is the caller's to wait for.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_secs(90);
const REQUEST_LIMIT: Duration = Duration::from_secs(120);
const MOST_REDIRECTS: usize = 5;
const LARGEST_ANSWER: usize = 32 << 20;
const LOG_TAIL: usize = 256 << 10;
const MOST_REMEMBERED: usize = 64;
const LONGEST_QUOTE: usize = 500;

pub struct Api {
    repository: Url,
    kind: ForgeKind,
    host: String,
    /// Empty while a server is only being recognised.
    token: SecretString,
    environment: Environment,
    clients: Mutex<HashMap<Origin, reqwest::Client>>,
    /// Answers that have an ETag.
    remembered: Mutex<HashMap<Url, Answer>>,
    quiet_until: Mutex<Timestamp>,
}

#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Read { unless: Option<&'a str> },
    ReadTail,
    Write(&'a Method, &'a Value),
}

impl Api {
    pub fn new(site: &Site, token: SecretString, environment: &Environment) -> Result<Self> {
        if !token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) {
            let cause =
                format!("the token for {} holds a space or a character that no token has", site.host());
            return Err(Problem::invalid(cause).hint("Copy it again.").into());
        }
        Ok(Self {
            repository: site.api(),
            kind: site.kind,
            host: site.host(),
            token,
            environment: environment.clone(),
            clients: Mutex::default(),
            remembered: Mutex::default(),
            quiet_until: Mutex::default(),
        })
    }

    pub fn token(&self) -> &SecretString {
        &self.token
    }

    /// An address below the repository's.
    pub fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        extended(&self.repository, segments)
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        self.parse(&self.fetch(&url).await?)
    }

    pub async fn get_if_there<T: DeserializeOwned>(&self, url: Url) -> Result<Option<T>> {
        match self.get(url).await {
            Err(ForgeError::Refused { status: 404, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Sent again only after a rate limit, since after any other failure it may have taken effect.
    pub async fn send<T: DeserializeOwned>(&self, method: Method, url: Url, fields: Value) -> Result<T> {
        self.parse(&self.accepted(self.persist(&url, Request::Write(&method, &fields)).await?)?)
    }

    /// The end of a text of any length.
    pub async fn tail(&self, url: Url) -> Result<String> {
        let body = self.accepted(self.persist(&url, Request::ReadTail).await?)?.body;
        Ok(String::from_utf8_lossy(&body[body.len().saturating_sub(LOG_TAIL)..]).into())
    }

    /// One attempt, whose answer may be a refusal.
    pub async fn ask(&self, url: Url) -> Result<Answer> {
        self.follow(&url, Request::Read { unless: None }).await
    }

    /// Conditional where it can be: an unchanged answer does not count against GitHub's rate limit.
    pub async fn fetch(&self, url: &Url) -> Result<Answer> {
        let known = self.remembered.lock().get(url).cloned();
        let unless = known.as_ref().and_then(|known| known.header("etag"));
        let answer = self.persist(url, Request::Read { unless }).await?;
        if let Some(known) = known.filter(|_| answer.status == 304) {
            return Ok(known);
        }
        let answer = self.accepted(answer)?;
        if answer.header("etag").is_some() {
            let mut remembered = self.remembered.lock();
            if remembered.len() >= MOST_REMEMBERED {
                remembered.clear();
            }
            remembered.insert(url.clone(), answer.clone());
        }
        Ok(answer)
    }

    pub fn forget(&self, url: &Url) {
        self.remembered.lock().remove(url);
    }

    pub fn parse<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T> {
        let body = if answer.body.is_empty() { &b"null"[..] } else { &answer.body };
        serde_json::from_slice(body)
            .map_err(|error| self.refused(answer.status, &format!("an unexpected answer: {error}")))
    }

    async fn persist(&self, url: &Url, request: Request<'_>) -> Result<Answer> {
        let mut failures = 0;
        loop {
            let until = *self.quiet_until.lock();
            match Timestamp::now().duration_until(until) {
                wait if wait > LONGEST_WAIT => {
                    return Err(ForgeError::RateLimited { host: self.host.clone(), until });
                }
                wait if wait.is_positive() => tokio::time::sleep(wait.unsigned_abs()).await,
                _ => {}
            }
            let outcome = self.follow(url, request).await;
            let limited =
                outcome.as_ref().ok().and_then(|answer| limited_until(answer, failures, Timestamp::now()));
            if let Some(until) = limited {
                *self.quiet_until.lock() = until;
                if failures == RETRIES {
                    return Err(ForgeError::RateLimited { host: self.host.clone(), until });
                }
            } else {
                let is_passing =
                    outcome.as_ref().map_or_else(ForgeError::is_passing, |answer| answer.status >= 500);
                if !is_passing || failures == RETRIES || matches!(request, Request::Write(..)) {
                    return outcome;
                }
                tokio::time::sleep(FIRST_DELAY * 4_u32.pow(failures)).await;
            }
            failures += 1;
        }
    }

    /// A renamed repository redirects within the forge, and a log to a store elsewhere.
    async fn follow(&self, url: &Url, request: Request<'_>) -> Result<Answer> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let answer = self.exchange(&url, request).await?;
            let target =
                answer.header("location").filter(|_| [301, 302, 303, 307, 308].contains(&answer.status));
            let may_follow = |target: &Url| {
                target.origin() == url.origin()
                    || !matches!(request, Request::Write(..))
                        && ["https", url.scheme()].contains(&target.scheme())
            };
            match target.and_then(|target| url.join(target).ok()).filter(may_follow) {
                Some(target) => url = target,
                None => return Ok(answer),
            }
        }
        Err(self.refused(302, "too many redirects"))
    }

    async fn exchange(&self, url: &Url, request: Request<'_>) -> Result<Answer> {
        let client = self.client(url).await?;
        let mut builder = match request {
            Request::Read { unless: Some(etag) } => client.get(url.clone()).header(IF_NONE_MATCH, etag),
            Request::Read { unless: None } | Request::ReadTail => client.get(url.clone()),
            Request::Write(method, fields) => client.request(method.clone(), url.clone()).json(fields),
        };
        if url.origin() == self.repository.origin() && !self.token.expose_secret().is_empty() {
            builder = builder.bearer_auth(self.token.expose_secret());
            builder = match self.kind {
                ForgeKind::GitHub => builder
                    .header(ACCEPT, "application/vnd.github+json")
                    .header("x-github-api-version", "2022-11-28"),
                ForgeKind::Gitea => builder,
            };
        }
        let lost = |error: reqwest::Error| {
            let error = error.without_url();
            let deepest = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
            self.unreachable(&deepest.map(ToString::to_string).unwrap_or_default())
        };
        let mut response = builder.timeout(REQUEST_LIMIT).send().await.map_err(lost)?;
        let (status, mut body) = (response.status().as_u16(), Vec::new());
        while let Some(piece) = response.chunk().await.map_err(lost)? {
            body.extend_from_slice(&piece);
            if matches!(request, Request::ReadTail) && body.len() > 2 * LOG_TAIL {
                body.drain(..body.len() - LOG_TAIL);
            } else if body.len() > LARGEST_ANSWER {
                return Err(self.refused(status, "the answer is larger than 32 MiB"));
            }
        }
        Ok(Answer { status, headers: response.headers().clone(), body: body.into() })
    }

    async fn client(&self, url: &Url) -> Result<reqwest::Client> {
        if let Some(client) = self.clients.lock().get(&url.origin()) {
            return Ok(client.clone());
        }
        let client = Route::to(url, &self.environment)?.connect().await?;
        self.clients.lock().insert(url.origin(), client.clone());
        Ok(client)
    }

    fn accepted(&self, answer: Answer) -> Result<Answer> {
        match answer.status {
            200..300 => Ok(answer),
            status @ 500.. => Err(self.unreachable(&format!("HTTP {status} {}", complaint(&answer.body)))),
            status => Err(self.refused(status, &complaint(&answer.body))),
        }
    }

    pub fn refused(&self, status: u16, message: &str) -> ForgeError {
        ForgeError::Refused { host: self.host.clone(), status, message: self.quote(message) }
    }

    fn unreachable(&self, cause: &str) -> ForgeError {
        ForgeError::Unreachable { host: self.host.clone(), cause: self.quote(cause) }
    }

    /// One short line, without the token.
    fn quote(&self, text: &str) -> String {
        let text = crate::secrets::redact(text, std::slice::from_ref(&self.token));
        let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join(" ").chars().take(LONGEST_QUOTE).collect()
    }
}

/// Both give a `message`. What was wrong with a field is under `errors`, as a sentence or as a code.
fn complaint(body: &[u8]) -> String {
    let said: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = said["errors"].as_array().into_iter().flatten().map(|error| {
        let sentence = error.as_str().or(error["message"].as_str());
        sentence
            .map_or_else(|| format!("{} is {}", error["field"], error["code"]).replace('"', ""), String::from)
    });
    said["message"].as_str().map(String::from).into_iter().chain(details).collect::<Vec<_>>().join(": ")
}
