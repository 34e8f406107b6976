//! A project's own settings, which come from a repository and so may be anyone's.

use std::path::Path;

use sha2::{Digest, Sha256};
use toml::{Table, Value};
use yu_proto::Problem;

use super::{McpFile, Settings, file};

pub const SETTINGS: &str = ".yu/config.toml";

/// Claude Code's, Cursor's and yu's own, which outranks them.
const MCP_FILES: [&str; 3] = [".mcp.json", ".cursor/mcp.json", OWN_MCP_FILE];
const OWN_MCP_FILE: &str = ".yu/mcp.config.json";

/// What a project may do with a setting.
#[derive(PartialEq)]
enum Right {
    Free,
    /// It starts a program.
    OnceTrusted,
    Never,
}

fn right(name: &str, value: &Value) -> Right {
    match name {
        "model" | "reasoning_effort" | "max_turns" | "command_timeout_seconds" => Right::Free,
        "sandbox" if value.as_str() == Some("read-only") => Right::Free,
        "web" if value.as_bool() == Some(false) => Right::Free,
        "check" | "language_servers" => Right::OnceTrusted,
        _ => Right::Never,
    }
}

#[derive(Debug, Default)]
pub struct Project {
    table: Table,
    pub mcp: Vec<McpFile>,
    /// Names the contents that were read. Trust is given to it, so any change asks again.
    pub digest: String,
    pub trusted: bool,
}

impl Project {
    pub fn read(root: &Path) -> Result<Self, Problem> {
        let path = root.join(SETTINGS);
        let text = file::text(&path)?;
        let table = file::parse::<Settings>(&path, &text)?;
        let mcp: Vec<_> = MCP_FILES.iter().filter_map(|name| McpFile::read(&root.join(name))).collect();
        let digest = mcp_servers(&mcp).fold(Sha256::new_with_prefix(&text), |digest, server| {
            digest.chain_update([0]).chain_update(server)
        });
        Ok(Self { table, mcp, digest: format!("{:x}", digest.finalize()), trusted: false })
    }

    /// The settings that start a program, as they are written.
    pub fn programs(&self) -> Vec<String> {
        let settings = self.with_right(Right::OnceTrusted).map(|(name, value)| format!("{name} = {value}"));
        settings.chain(mcp_servers(&self.mcp)).collect()
    }

    /// What a person should know of the settings that do not apply.
    pub fn warnings(&self) -> Vec<String> {
        let refused = self.with_right(Right::Never);
        let waiting = self.with_right(Right::OnceTrusted).filter(|_| !self.trusted);
        // Other tools' files may not be meant for yu, so only `yuctl mcp list` mentions those.
        let has_servers = |file: &McpFile| {
            file.source.ends_with(OWN_MCP_FILE) && file.servers.as_ref().is_ok_and(|all| !all.is_empty())
        };
        let servers = (!self.trusted && self.mcp.iter().any(has_servers))
            .then(|| format!("{OWN_MCP_FILE} is ignored until you run `yuctl trust`."));
        refused
            .map(|(name, _)| {
                format!("`{name}` in {SETTINGS} is ignored: only your own config.toml can set that.")
            })
            .chain(
                waiting.map(|(name, _)| {
                    format!("`{name}` in {SETTINGS} is ignored until you run `yuctl trust`.")
                }),
            )
            .chain(servers)
            .collect()
    }

    pub(super) fn layer(&self) -> Table {
        let trusted = self.with_right(Right::OnceTrusted).filter(|_| self.trusted);
        self.with_right(Right::Free)
            .chain(trusted)
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    fn with_right(&self, wanted: Right) -> impl Iterator<Item = (&String, &Value)> {
        self.table.iter().filter(move |(name, value)| right(name, value) == wanted)
    }
}

fn mcp_servers(files: &[McpFile]) -> impl Iterator<Item = String> {
    let servers = files.iter().flat_map(|file| file.servers.iter().flatten());
    servers.map(|(name, written)| format!("MCP server {name:?} = {written}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trust_lets_a_project_start_programs_and_nothing_more() {
        let table =
            "model = 'm'\ncheck = 'c'\nbase_url = 'u'\nsandbox = 'off'\nwritable = ['/']\nkeep_env = ['K']";
        let applied = |trusted| {
            let project = Project { table: table.parse().unwrap(), trusted, ..Project::default() };
            (
                project.layer().into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(" "),
                project.warnings().len(),
            )
        };
        assert_eq!([false, true].map(applied), [("model".into(), 5), ("check model".into(), 4)]);
    }
}
