//! Values that are known to be secret: the run's key, tokens and variables.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bstr::ByteSlice;
use secrecy::{ExposeSecret, SecretString};

use super::Hit;
use crate::config::Environment;

pub const RULE: &str = "own-secret";

/// A variable that ends so says where a secret is or how it is used, as `AUTH_URL` and `SECRET_NAME` do.
const DESCRIPTIONS: &[&str] = &[
    "DIR", "DOMAIN", "ENDPOINT", "FILE", "HOST", "METHOD", "MODE", "NAME", "PATH", "SOCK", "TYPE", "URL",
    "USER",
];

/// The secrets among a client's variables, with those that `keep_env` lets commands see.
pub fn own_values(environment: &Environment) -> Vec<SecretString> {
    let plain = environment.without_secrets(&[]);
    let withheld = environment.iter().filter(|(name, _)| plain.get(name).is_none());
    let secret =
        |name: &str, value: &str| match url::Url::parse(value).ok().as_ref().and_then(url::Url::password) {
            Some(password) => Some(password.into()),
            None if name.contains("WEBHOOK") => Some(value.into()),
            None if name.starts_with("GIT_CONFIG_") || DESCRIPTIONS.iter().any(|end| name.ends_with(end)) => {
                None
            }
            None => Some(value.into()),
        };
    withheld.filter_map(|(name, value)| secret(name, value.to_str()?)).collect()
}

pub fn find(text: &[u8], own: &[SecretString]) -> Vec<Hit> {
    let values = own.iter().map(|value| value.expose_secret().trim()).filter(|value| is_distinctive(value));
    let mut hits = Vec::new();
    for spelling in values.flat_map(spellings) {
        hits.extend(text.find_iter(&spelling).map(|at| Hit { rule: RULE, span: at..at + spelling.len() }));
    }
    hits
}

/// A development database's password is often a word, such as `postgres`, that honest code has too.
fn is_distinctive(value: &str) -> bool {
    value.len() >= if value.bytes().all(|byte| byte.is_ascii_alphabetic()) { 12 } else { 8 }
}

/// The value, and what base64 makes of it at each of the three offsets that it can have in a longer text.
fn spellings(value: &str) -> Vec<String> {
    let inner = (0..3).map(|skipped| value.as_bytes()[skipped..].as_chunks::<3>().0);
    let encoded = inner.map(|groups| STANDARD_NO_PAD.encode(groups.as_flattened()));
    encoded.filter(|encoded| encoded.len() >= 12).chain([value.to_owned()]).collect()
}
