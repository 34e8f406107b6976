//! Which language servers there are, and how long to wait for them.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use yu_proto::Problem;

use super::patience::seconds;

/// Each server's name, command and extensions.
const BUILT_IN: &[(&str, &[&str], &[&str])] = &[
    ("gopls", &["gopls"], &["go"]),
    ("pyright", &["pyright-langserver", "--stdio"], &["py", "pyi"]),
    ("rust-analyzer", &["rust-analyzer"], &["rs"]),
    (
        "typescript-language-server",
        &["typescript-language-server", "--stdio"],
        &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"],
    ),
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LanguageServer {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub extensions: Vec<String>,
    pub enabled: bool,
    /// How long the gate waits for an answer.
    #[serde(rename = "wait_seconds", deserialize_with = "seconds")]
    #[schemars(with = "f64", range(max = 86400), extend("exclusiveMinimum" = 0))]
    pub wait: Duration,
    /// How long the server may say nothing while it owes an answer.
    #[serde(rename = "hung_seconds", deserialize_with = "seconds")]
    #[schemars(with = "f64", range(max = 86400), extend("exclusiveMinimum" = 0))]
    pub hung: Duration,
    /// How long the server is kept after its last use.
    #[serde(rename = "idle_seconds", deserialize_with = "seconds")]
    #[schemars(with = "f64", range(max = 86400), extend("exclusiveMinimum" = 0))]
    pub idle: Duration,
}

impl Default for LanguageServer {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            extensions: Vec::new(),
            enabled: true,
            wait: Duration::from_secs(5),
            hung: Duration::from_secs(30),
            idle: Duration::from_secs(600),
        }
    }
}

impl LanguageServer {
    pub fn covers(&self, path: &Path) -> bool {
        let is_known = |given| self.extensions.iter().any(|known| given == known.trim_start_matches('.'));
        path.extension().is_some_and(is_known)
    }
}

/// The servers as configured, by name. A built-in one needs only what differs.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct LanguageServers(BTreeMap<String, LanguageServer>);

impl LanguageServers {
    pub fn none() -> Self {
        let disabled = LanguageServer { enabled: false, ..LanguageServer::default() };
        Self(BUILT_IN.iter().map(|(name, ..)| (name.to_string(), disabled.clone())).collect())
    }

    /// The enabled servers, built-in ones included.
    pub fn enabled(&self) -> BTreeMap<String, LanguageServer> {
        let mut servers = self.0.clone();
        for &(name, command, extensions) in BUILT_IN {
            let server = servers.entry(name.into()).or_default();
            for (given, usual) in [(&mut server.command, command), (&mut server.extensions, extensions)] {
                if given.is_empty() {
                    given.extend(usual.iter().map(ToString::to_string));
                }
            }
        }
        servers.retain(|_, server| server.enabled);
        servers
    }

    /// Refuses a server that could never be used, as one with a misspelt name is.
    pub(super) fn check(&self) -> Result<(), Problem> {
        let is_incomplete =
            |server: &LanguageServer| server.command.is_empty() || server.extensions.is_empty();
        let is_built_in = |name: &str| BUILT_IN.iter().any(|(known, ..)| *known == name);
        match self.0.iter().find(|(name, server)| is_incomplete(server) && !is_built_in(name)) {
            None => Ok(()),
            Some((name, _)) => {
                let known: Vec<_> = BUILT_IN.iter().map(|(name, ..)| *name).collect();
                let cause = format!("the language server `{name}` needs `command` and `extensions`");
                let hint = format!("Give both, or use a built-in name: {}.", known.join(", "));
                Err(Problem::precondition(cause).hint(hint))
            }
        }
    }
}

/// With the built-in ones filled in.
impl Serialize for LanguageServers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.clone().into_iter().chain(self.enabled()).collect::<BTreeMap<_, _>>().serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_change_remove_and_add_servers() {
        let text = "pyright.command = ['basedpyright-langserver']
            gopls.enabled = false
            zls = { command = ['zls'], extensions = ['.zig'] }";
        let servers = toml::from_str::<LanguageServers>(text).unwrap().enabled();
        let program = |file| {
            let server = servers.values().find(|server| server.covers(Path::new(file)));
            server.map(|server| server.command[0].as_str())
        };
        assert_eq!(
            ["a.py", "a.go", "a.zig", "a.rs", "rs"].map(program),
            [Some("basedpyright-langserver"), None, Some("zls"), Some("rust-analyzer"), None]
        );
    }

    #[test]
    fn a_misspelt_name_is_refused() {
        let servers: LanguageServers = toml::from_str("pyrite.enabled = false").unwrap();
        assert_eq!(
            servers.check().unwrap_err().cause,
            "the language server `pyrite` needs `command` and `extensions`"
        );
    }
}
