//! How long to wait for the API, and how often to ask again.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Patience {
    /// How many times a request that met a passing failure is sent again.
    pub retries: u32,
    /// From sending a request to the model's first token.
    #[serde(rename = "first_output_seconds", deserialize_with = "seconds")]
    #[schemars(with = "f64", range(max = 86400), extend("exclusiveMinimum" = 0))]
    pub first_output: Duration,
    /// From one token to the next.
    #[serde(rename = "idle_seconds", deserialize_with = "seconds")]
    #[schemars(with = "f64", range(max = 86400), extend("exclusiveMinimum" = 0))]
    pub idle: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { retries: 5, first_output: Duration::from_secs(120), idle: Duration::from_secs(300) }
    }
}

pub(super) fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(deserializer)?)
        .ok()
        .filter(|time| !time.is_zero() && *time <= DAY)
        .ok_or_else(|| Error::custom("expected a number of seconds above 0 and at most 86400"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_set_keeps_its_default() {
        let expected = Patience { idle: Duration::from_secs(9), ..Patience::default() };
        assert_eq!(toml::from_str("idle_seconds = 9"), Ok(expected));
    }

    #[test]
    fn impossible_times_and_unknown_names_are_refused() {
        for text in ["idle_seconds = 0", "idle_seconds = -1", "first_output_seconds = 1e18", "idle = 3"] {
            assert!(toml::from_str::<Patience>(text).is_err(), "{text}");
        }
    }
}
