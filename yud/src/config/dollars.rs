//! An amount that limits spending.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// US dollars: finite, and above zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("exclusiveMinimum" = 0))]
pub struct Dollars(f64);

impl Dollars {
    /// Far more than a task usually costs, and far less than an account holds.
    pub const DEFAULT_BUDGET: Self = Self(5.0);

    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        let is_usable = usd.is_finite() && usd > 0.0;
        is_usable.then_some(Self(usd)).ok_or("expected an amount of US dollars above 0, such as 2.50")
    }
}
