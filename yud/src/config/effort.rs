//! How hard the model thinks.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[schemars(!try_from)]
pub enum Effort {
    /// Thinking is off.
    None,
    Low,
    #[default]
    High,
    Max,
}

impl FromStr for Effort {
    type Err = String;

    /// Takes every name that the API does, and maps it as the API does.
    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "none" => Ok(Self::None),
            "minimal" | "low" => Ok(Self::Low),
            "medium" | "high" | "xhigh" => Ok(Self::High),
            "max" | "ultra" => Ok(Self::Max),
            _ => Err(format!("{name:?} is not a reasoning effort; use none, low, high or max")),
        }
    }
}

impl TryFrom<String> for Effort {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_resolve_to_the_four_levels() {
        let names = ["none", "minimal", "low", "medium", "HIGH", "xhigh", "max", "ultra"];
        let levels = names.map(|name| name.parse::<Effort>().unwrap().to_string());
        assert_eq!(levels, ["none", "low", "low", "high", "high", "high", "max", "max"]);
    }

    #[test]
    fn an_unknown_name_lists_the_levels() {
        let expected = r#""hard" is not a reasoning effort; use none, low, high or max"#;
        assert_eq!("hard".parse::<Effort>(), Err(expected.to_owned()));
    }
}
