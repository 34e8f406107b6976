//! How shipments behave, and the repositories that they know by name.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::{command, words};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shipping {
    /// By default `native`.
    pub backend: Option<String>,
    /// Tried in turn if the backend is not installed or has no credentials. By default `claude`, `codex` and
    /// `opencode` follow a backend that you have named, and none follows one that you have not.
    pub fallback: Option<Vec<String>>,
    /// For one turn of any backend but yu's own.
    pub backend_timeout_seconds: NonZeroU32,
    /// What each backend is given besides the usual, by its name.
    pub backends: BTreeMap<String, BackendSettings>,
    /// How many runs may react to one pull request before a person is called.
    pub max_reactions: u32,
    /// Between two looks at an open pull request.
    pub poll_seconds: NonZeroU32,
}

impl Default for Shipping {
    fn default() -> Self {
        Self {
            backend: None,
            fallback: None,
            backend_timeout_seconds: const { NonZeroU32::new(3600).unwrap() },
            backends: BTreeMap::new(),
            max_reactions: 5,
            poll_seconds: const { NonZeroU32::new(60).unwrap() },
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repo {
    /// Its address, or a path.
    #[serde(deserialize_with = "words")]
    pub url: String,
    pub default_branch: Option<String>,
    pub backend: Option<String>,
    /// Outranks the command that the lock files imply. An empty one sets nothing up.
    pub setup: Option<String>,
    #[serde(default, deserialize_with = "command")]
    pub check: Option<String>,
    /// Patterns as in `.gitignore`, for what no shipment may change.
    #[serde(default)]
    pub protected: Vec<String>,
    /// Whether a pull request that is approved and green is merged.
    #[serde(default)]
    pub auto_merge: bool,
    #[serde(default)]
    pub merge_method: MergeMethod,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MergeMethod {
    #[default]
    Merge,
    Squash,
    Rebase,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BackendSettings {
    /// Further arguments for its program, such as a model.
    pub arguments: Vec<String>,
    /// Further secret variables that it gets.
    pub variables: Vec<String>,
    /// Whether it works without credentials that yu knows of.
    pub keyless: bool,
}
