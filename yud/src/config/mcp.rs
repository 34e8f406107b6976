//! The settings for MCP servers, and the files that define them.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use yu_proto::Problem;

use super::file;

pub const MCP_FILE: &str = "mcp.config.json";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    /// Tools that need no approval, as `server.tool`. A final `*` stands for any ending.
    pub allow: Vec<String>,
    /// How long a server may take to start, and to list what it offers.
    pub start_seconds: NonZeroU32,
    /// How long a server may take over one call.
    pub call_seconds: NonZeroU32,
    /// A server that nobody has used for this long is stopped.
    pub idle_seconds: NonZeroU32,
}

impl Default for Mcp {
    fn default() -> Self {
        Self {
            allow: Vec::new(),
            start_seconds: const { NonZeroU32::new(30).unwrap() },
            call_seconds: const { NonZeroU32::new(300).unwrap() },
            idle_seconds: const { NonZeroU32::new(1800).unwrap() },
        }
    }
}

impl Mcp {
    pub fn allows(&self, server: &str, tool: &str) -> bool {
        let names = [format!("{server}.{tool}"), format!("mcp.{server}.{tool}")];
        let covers = |pattern: &String, name: &String| {
            pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
        };
        self.allow.iter().any(|pattern| names.iter().any(|name| covers(pattern, name)))
    }
}

/// Servers by name, each as it is written.
#[derive(Debug, Clone)]
pub struct McpFile {
    pub source: String,
    pub servers: Result<BTreeMap<String, Value>, Problem>,
}

impl McpFile {
    /// `None` if the file is missing or blank.
    pub fn read(path: &Path) -> Option<Self> {
        let source = path.display().to_string();
        match file::text(path) {
            Ok(text) => Self::parse(source, &text),
            Err(problem) => Some(Self { source, servers: Err(problem) }),
        }
    }

    pub fn parse(source: String, text: &str) -> Option<Self> {
        let fault =
            |cause| Problem::precondition(cause).about(&source).hint("Correct the file, or remove it.");
        let servers = servers(text).map_err(fault).transpose()?;
        Some(Self { source, servers })
    }
}

/// The error quotes nothing, since the file may hold secrets.
fn servers(text: &str) -> Result<Option<BTreeMap<String, Value>>, String> {
    let parsed = jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default());
    let mut top = match parsed.map_err(|error| error.to_string())? {
        Value::Null => return Ok(None),
        Value::Object(top) => top,
        _ => return Err("expected an object with `mcpServers`".into()),
    };
    let groups: Vec<_> = ["servers", "mcpServers"].into_iter().filter_map(|key| top.remove(key)).collect();
    if groups.is_empty() && top.values().any(|value| value.is_object()) {
        return Err("the servers must be under `mcpServers` or `servers`".into());
    }
    let mut servers = BTreeMap::new();
    for group in groups {
        let Value::Object(group) = group else { return Err("the servers must be an object, by name".into()) };
        servers.extend(group);
    }
    // A name goes into the model's opening message.
    if servers.keys().any(|name| name.is_empty() || name.len() > 128 || name.contains(char::is_control)) {
        return Err("a server's name must be one line of at most 128 bytes".into());
    }
    Ok(Some(servers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_its_servers_or_a_fault_that_quotes_nothing() {
        let check = |text, expected: Result<&str, &str>| {
            let names =
                servers(text).map(|all| Vec::from_iter(all.unwrap_or_default().into_keys()).join(" "));
            assert_eq!(names.as_deref().map_err(String::as_str), expected);
        };
        check("// mine\n{\"mcpServers\": {\"b\": {},}, \"servers\": {\"a\": {}}, \"inputs\": []}", Ok("a b"));
        check(" // nothing yet\n", Ok(""));
        check("{}", Ok(""));
        check(r#"{"mcpServer": {"a": {}}}"#, Err("the servers must be under `mcpServers` or `servers`"));
        check(r#"{"servers": "secret"}"#, Err("the servers must be an object, by name"));
        check(r#"{"servers": {"a\nb": {}}}"#, Err("a server's name must be one line of at most 128 bytes"));
    }

    #[test]
    fn a_tool_is_allowed_by_its_name_or_a_start_of_it() {
        let mcp = Mcp { allow: ["a.put", "mcp.b.*", "c.get_*"].map(Into::into).into(), ..Mcp::default() };
        let tools = [("a", "put"), ("a", "put2"), ("b", "x"), ("bb", "x"), ("c", "get_x"), ("c", "set_x")];
        assert_eq!(
            tools.map(|(server, tool)| mcp.allows(server, tool)),
            [true, false, true, false, true, false]
        );
    }
}
