//! What particular servers must be told, and how they word their errors. Others ignore what is not theirs.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use url::Url;

use crate::code::Diagnostic;

/// The command through which typescript-language-server passes a request on to TypeScript.
pub const TSSERVER: &str = "typescript.tsserverRequest";

const MAX_MESSAGE_CHARS: usize = 400;
const ERROR_SEVERITY: u64 = 1;

pub fn uri(root: &Path, path: &Path) -> String {
    Url::from_file_path(root.join(path)).map(String::from).unwrap_or_default()
}

/// The path in the workspace that a server's URI names.
pub fn path(root: &Path, uri: &Value) -> Option<PathBuf> {
    Some(Url::parse(uri.as_str()?).ok()?.to_file_path().ok()?.strip_prefix(root).ok()?.into())
}

pub fn folders(root: &Path) -> Value {
    json!([{ "uri": root_uri(root), "name": "workspace" }])
}

fn root_uri(root: &Path) -> String {
    uri(root, Path::new("")).trim_end_matches('/').into()
}

pub fn initialize(root: &Path) -> Value {
    json!({
        // The daemon's id means nothing in the sandbox, and servers exit when they cannot find it.
        "processId": null,
        "clientInfo": { "name": "yu" },
        "rootUri": root_uri(root),
        "workspaceFolders": folders(root),
        "capabilities": {
            "textDocument": {
                "publishDiagnostics": { "versionSupport": true },
                "diagnostic": { "dynamicRegistration": true },
            },
            "workspace": { "configuration": true, "workspaceFolders": true },
            "window": { "workDoneProgress": true },
            "experimental": { "serverStatusNotification": true },
        },
        "initializationOptions": options(),
    })
}

fn options() -> Value {
    json!({
        // rust-analyzer: `cargo check` reads the disk, so it cannot judge the old texts.
        "checkOnSave": false,
        "cachePriming": { "enable": false },
        // gopls: report on all packages at once, and say when that is done.
        "diagnosticsDelay": "0s",
        "verboseWorkDoneProgress": true,
        // typescript-language-server: there is no network, and a syntax server answers before types are known.
        "disableAutomaticTypingAcquisition": true,
        "tsserver": { "useSyntaxServer": "never" },
    })
}

/// The answer to a server that asks for one section of the settings.
pub fn configuration(root: &Path, section: &str) -> Value {
    match section {
        "rust-analyzer" => options(),
        "python" => {
            let mut pythons = [".venv", "venv"].into_iter().map(|venv| root.join(venv).join("bin/python"));
            let python = pythons.find(|python| python.exists());
            python.map_or(Value::Null, |python| json!({ "pythonPath": python.to_string_lossy() }))
        }
        _ => Value::Null,
    }
}

pub fn language_id(path: &Path) -> &str {
    match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "rs" => "rust",
        "py" | "pyi" => "python",
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        other => other,
    }
}

/// The errors in a list of the protocol's diagnostics. One with no severity counts, as it does in editors.
pub fn errors(path: &Path, diagnostics: &Value) -> Vec<Diagnostic> {
    let all = diagnostics.as_array().into_iter().flatten();
    all.filter(|found| found["severity"].as_u64().is_none_or(|severity| severity == ERROR_SEVERITY))
        .map(|found| {
            let start = &found["range"]["start"];
            error(path, [&start["line"], &start["character"]].map(number), &found["message"])
        })
        .collect()
}

/// The errors in a list of TypeScript's own diagnostics, which count from 1.
pub fn typescript_errors(path: &Path, diagnostics: &Value) -> Vec<Diagnostic> {
    let all = diagnostics.as_array().into_iter().flatten();
    all.filter(|found| found["category"] == "error")
        .map(|found| {
            let place = ["line", "offset"].map(|name| number(&found["start"][name]).saturating_sub(1));
            error(path, place, &found["text"])
        })
        .collect()
}

fn number(value: &Value) -> u32 {
    value.as_u64().and_then(|number| number.try_into().ok()).unwrap_or_default()
}

fn error(path: &Path, [line, column]: [u32; 2], message: &Value) -> Diagnostic {
    Diagnostic { path: path.into(), line, column, message: one_line(message.as_str().unwrap_or_default()) }
}

/// A server's words, made short enough to show.
pub fn one_line(message: &str) -> String {
    message.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_MESSAGE_CHARS).collect()
}
