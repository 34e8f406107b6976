//! How commands are confined.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    #[default]
    Workspace,
    ReadOnly,
    Container,
    /// No confinement. Processes still end with the sandbox.
    Off,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Container {
    pub image: Option<String>,
    /// Docker or Podman, by name or path. By default, whichever is on the client's `PATH`.
    pub engine: Option<PathBuf>,
}
