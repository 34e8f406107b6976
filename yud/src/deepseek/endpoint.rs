//! Where a run's requests go, and with which key.

use reqwest::Url;
use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use yu_proto::Problem;

use super::route::Route;
use crate::config::Environment;
use crate::shorten::cut;

/// A shorter key is a local server's placeholder, and hiding it would garble messages.
const SHORTEST_SECRET: usize = 8;

const LONGEST_QUOTE: usize = 500;

/// Tells one key at one server from the others, without holding the key.
pub(super) type Account = [u8; 32];

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub(super) url: Url,
    pub(super) authorization: HeaderValue,
    pub(super) account: Account,
    pub(super) route: Route,
    key: SecretString,
}

impl Endpoint {
    /// The proxy and the trusted certificates are those of `environment`.
    pub fn new(base_url: &str, key: SecretString, environment: &Environment) -> Result<Self, Problem> {
        let url = completions_url(base_url).map_err(|why| {
            Problem::invalid(format!("the API's base URL {why}"))
                .hint("Set DEEPSEEK_BASE_URL to an address like https://api.deepseek.com.")
        })?;
        let key = key.expose_secret().trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let mut authorization = HeaderValue::try_from(format!("Bearer {key}"))
            .ok()
            .filter(|_| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or_else(|| {
                Problem::invalid("the API key is blank, or holds a space or a character that no key has")
                    .hint("Copy the key again into DEEPSEEK_API_KEY or `yuctl login`.")
            })?;
        authorization.set_sensitive(true);
        Ok(Self {
            account: Sha256::new().chain_update(url.authority()).chain_update(key).finalize().into(),
            route: Route::to(&url, environment)?,
            url,
            authorization,
            key: key.into(),
        })
    }

    /// With its last slash.
    pub(super) fn base_path(&self) -> &str {
        self.url.path().trim_end_matches("chat/completions")
    }

    /// The web's endpoints are under `/v1`, whether or not the base URL names it.
    pub(super) fn web_url(&self, tool: &str) -> Url {
        let (mut url, base) = (self.url.clone(), self.base_path());
        let root =
            ["/v1/", "/beta/", "/"].iter().find_map(|ending| base.strip_suffix(ending)).unwrap_or(base);
        url.set_path(&format!("{root}/v1/tools/{tool}"));
        url
    }

    /// Makes a server's words fit for an error message: one short line, without the key.
    pub(super) fn quote(&self, text: &str) -> String {
        let key = self.key.expose_secret();
        let text = if key.len() < SHORTEST_SECRET { text.to_owned() } else { text.replace(key, "[key]") };
        let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        cut(&words.collect::<Vec<_>>().join(" "), LONGEST_QUOTE, "…")
    }
}

/// The error never repeats `base`, which may be a key in the wrong variable.
fn completions_url(base: &str) -> Result<Url, String> {
    if !base.contains("://") {
        return Err("does not start with https:// or http://".into());
    }
    let mut url = Url::parse(base).map_err(|error| format!("is not valid: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("does not start with https:// or http://".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or a password".into());
    }
    let prefix = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    url.set_path(&format!("{prefix}/chat/completions"));
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(base: &str, key: &str) -> Result<Endpoint, Problem> {
        Endpoint::new(base, key.into(), &Environment::default())
    }

    #[test]
    fn every_usual_spelling_of_a_base_url_works() {
        for (base, expected) in [
            ("https://a.test", "https://a.test/chat/completions"),
            (" https://a.test/v1// ", "https://a.test/v1/chat/completions"),
            ("http://[::1]:80/v1/chat/completions?v=2", "http://[::1]/v1/chat/completions?v=2"),
        ] {
            assert_eq!(endpoint(base, "key").unwrap().url.as_str(), expected);
        }
    }

    #[test]
    fn bad_urls_and_keys_are_refused_without_being_repeated() {
        let urls = ["", "secret", "localhost:11434", "ftp://secret", "https://u:secret@a.test", "http://"];
        let keys = ["", " \n", "secret two", "secret\nX: y", "secret\0", "secret密"];
        for (base, key) in
            urls.map(|url| (url, "key")).into_iter().chain(keys.map(|key| ("http://a.test", key)))
        {
            let problem = endpoint(base, key).unwrap_err();
            assert!(problem.exit_code() == 2 && !problem.cause.contains("secret"), "{problem}");
        }
    }

    #[test]
    fn the_key_is_trimmed_and_never_shown() {
        let endpoint = endpoint("http://a.test", "\u{feff} sk-0123456789\r\n").unwrap();
        assert_eq!(endpoint.authorization, "Bearer sk-0123456789");
        assert!(!format!("{endpoint:?}").contains("sk-0"));
        assert_eq!(endpoint.quote("bad\n key\x1b sk-0123456789!"), "bad key [key]!");
        assert_eq!(endpoint.quote(&"密".repeat(999)), "密".repeat(166) + "…");
    }
}
