//! The addresses that are told what happens.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use secrecy::SecretSlice;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::WebAddress;

const MIN_KEY_BYTES: usize = 16;

pub type Webhooks = BTreeMap<String, Webhook>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// Where to post. Its path is never shown, because chat services put a token there.
    #[serde(serialize_with = "origin")]
    pub url: WebAddress,
    #[serde(deserialize_with = "key", skip_serializing)]
    #[schemars(with = "String")]
    pub secret: SecretSlice<u8>,
    #[serde(default = "all_levels")]
    pub levels: Vec<Level>,
    /// Whether it hears of ordinary runs as well as of shipments.
    #[serde(default)]
    pub runs: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Urgent,
    Action,
    Warning,
    Info,
}

fn all_levels() -> Vec<Level> {
    vec![Level::Urgent, Level::Action, Level::Warning, Level::Info]
}

fn origin<S: Serializer>(address: &WebAddress, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format!("{}/[hidden]", address.0.origin().ascii_serialization()))
}

/// Standard Webhooks writes a key as `whsec_` and base64. Any other text is the key itself.
fn key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SecretSlice<u8>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let key = match text.strip_prefix("whsec_") {
        Some(encoded) => {
            STANDARD.decode(encoded).map_err(|_| Error::custom("expected base64 after whsec_"))?
        }
        None => text.into_bytes(),
    };
    if key.len() < MIN_KEY_BYTES {
        return Err(Error::custom(format!("expected a secret of at least {MIN_KEY_BYTES} bytes")));
    }
    Ok(key.into())
}
