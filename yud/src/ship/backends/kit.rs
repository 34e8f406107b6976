//! What a backend is given of the user's: its own keys, login and settings, and nothing of a forge's.

use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{ALL, Backend, Files};
use crate::config::{self, Environment, Settings, looks_secret};
use crate::secrets;

/// For the programs that speak to many providers.
pub(super) const PROVIDER_KEYS: &[&str] =
    &["DEEPSEEK_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"];
const OF_A_FORGE: [&str; 4] = ["GH_", "GITHUB_", "GITEA_", "FORGEJO_"];

pub struct Kit {
    pub(super) backend: &'static Backend,
    pub(super) program: PathBuf,
    /// The variable or the file that lets it reach a model.
    pub(super) credential: String,
    pub(super) keys: Vec<(String, SecretString)>,
    /// Variables that it must not have, even if `keep_env` names them.
    pub(super) withheld: Vec<String>,
    /// By their paths in its own folder. An empty one is a file that the user does not have.
    pub(super) files: Vec<(&'static str, String)>,
    pub(super) arguments: Vec<String>,
}

impl Kit {
    /// Fails with why the backend cannot be used. `environment` is the client's whole one.
    pub fn pack(name: &str, settings: &Settings, environment: &Environment) -> Result<Self, String> {
        let backend = ALL.iter().find(|backend| backend.name == name).ok_or("there is no such backend")?;
        let program = environment.find_program(name).ok_or("it is not installed")?;
        let given = settings.ship.backends.get(name).cloned().unwrap_or_default();

        let is_a_forges = |name: &str| {
            OF_A_FORGE.iter().any(|start| name.starts_with(start))
                || settings.forges.values().any(|forge| forge.token_variable.as_deref() == Some(name))
        };
        let withheld =
            environment.iter().filter(|&(name, value)| is_a_forges(name) && looks_secret(name, value));
        let withheld: Environment = withheld.collect();
        let tokens = secrets::own_values(&withheld);
        let mut files = backend.settings.read(environment)?;
        files.iter_mut().for_each(|(_, text)| *text = without_forge_tokens(text, &tokens));

        let is_key = |name: &&str| {
            let is_in_settings =
                name.ends_with("_API_KEY") && files.iter().any(|(_, text)| text.contains(name));
            let is_wanted =
                backend.keys.contains(name) || given.variables.iter().any(|it| it == name) || is_in_settings;
            is_wanted && !is_a_forges(name)
        };
        let keys = environment.iter().map(|(name, _)| name).filter(is_key);
        let keys: Vec<_> =
            keys.filter_map(|name| Some((name.to_owned(), environment.text(name)?.trim().into()))).collect();

        let login = backend.login.read(environment)?;
        let saved = login.iter().find(|(_, text)| !tokens_in(text).is_empty());
        let saved = saved.map(|(name, _)| backend.login.folder(environment).join(name).display().to_string());
        let credential = (keys.first().map(|(name, _)| String::clone(name)).or(saved))
            .or(given.keyless.then(|| "none needed".into()))
            .ok_or_else(|| format!("it has no credentials: log in with it, or set {}", backend.keys[0]))?;
        files.extend(login);
        let withheld = withheld.iter().map(|(name, _)| name.into()).collect();
        Ok(Self { backend, program, credential, keys, withheld, files, arguments: given.arguments })
    }

    /// Takes out the shipment's own token for its forge, whichever way that came.
    pub fn withhold(&mut self, token: &SecretString) {
        let token = token.expose_secret();
        self.keys.retain(|(_, key)| !key.expose_secret().contains(token));
        self.files.iter_mut().for_each(|(_, text)| *text = text.replace(token, ""));
    }

    /// Its keys, and the tokens in its files.
    pub fn secrets(&self) -> impl Iterator<Item = SecretString> {
        let keys = self.keys.iter().map(|(_, key)| key.clone());
        keys.chain(self.files.iter().flat_map(|(_, text)| tokens_in(text)))
    }
}

impl Files {
    fn folder(&self, environment: &Environment) -> PathBuf {
        let (variable, below) = self.moved_by;
        match environment.get(variable) {
            Some(moved) => Path::new(moved).join(below),
            None => environment.home().unwrap_or(Path::new("/")).join(self.folder),
        }
    }

    fn read(&self, environment: &Environment) -> Result<Vec<(&'static str, String)>, String> {
        let folder = self.folder(environment);
        let read = |name: &&'static str| {
            Ok((*name, config::text(&folder.join(name)).map_err(|problem| problem.cause)?))
        };
        self.names.iter().map(read).collect()
    }
}

/// Settings often hold one for an MCP server.
fn without_forge_tokens(text: &str, tokens: &[SecretString]) -> String {
    let has_token = |line: &str| {
        secrets::scan("", line, tokens)
            .iter()
            .any(|found| ["own-", "git"].iter().any(|it| found.rule.starts_with(it)))
    };
    text.split_inclusive('\n')
        .map(|line| if has_token(line) { secrets::redact(line, tokens) } else { line.into() })
        .collect()
}

fn tokens_in(json: &str) -> Vec<SecretString> {
    let (mut tokens, mut open) = (Vec::new(), Vec::from_iter(serde_json::from_str::<Value>(json).ok()));
    while let Some(value) = open.pop() {
        let Value::Object(fields) = value else { continue };
        for (name, value) in fields {
            let is_token =
                ["key", "token", "access", "refresh"].iter().any(|end| name.to_lowercase().ends_with(end));
            match value {
                // Codex notes the time of its last refresh.
                Value::String(text) if is_token && text.parse::<jiff::Timestamp>().is_err() => {
                    tokens.push(text.into())
                }
                value => open.push(value),
            }
        }
    }
    tokens
}
