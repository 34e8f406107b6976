//! Settings, and the environment that a run's client brought.

mod dollars;
mod effective;
mod effort;
mod environment;
mod file;
mod forges;
mod key;
mod language_servers;
mod mcp;
mod patience;
mod prices;
mod project;
mod routing;
mod sandbox;
#[cfg(test)]
mod schema;
mod settings;
mod ship;
mod subagents;
mod webhooks;

pub use dollars::Dollars;
pub use effective::{effective, without_secrets};
pub use effort::Effort;
pub use environment::{Environment, looks_secret, time_zone};
pub use file::{front_matter, text};
pub use forges::{ForgeKind, ForgeSettings, Forges, WebAddress};
pub use key::{api_key, key_origin};
pub use language_servers::{LanguageServer, LanguageServers};
pub use mcp::{MCP_FILE, Mcp, McpFile};
pub use patience::Patience;
pub use prices::Prices;
pub use project::{Project, SETTINGS as PROJECT_SETTINGS};
pub use routing::Routing;
pub use sandbox::{Container, SandboxMode};
pub use settings::Settings;
pub use ship::{MergeMethod, Repo, Shipping};
pub use subagents::Subagents;
pub use webhooks::{Level, Webhooks};

/// The known name that `given` is probably a slip for.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&given.to_lowercase(), name), name));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
