//! Which backends a client could use, and which one a shipment gets.

use yu_proto::v1::BackendState;
use yu_proto::{Paths, Problem};

use super::{ALL, Kit};
use crate::config::{self, Environment, Settings};
use crate::ship::NATIVE;

const FALLBACK: &[&str] = &["claude", "codex", "opencode"];

pub fn states(paths: &Paths, settings: &Settings, environment: &Environment) -> Vec<BackendState> {
    names().map(|name| state(name, paths, settings, environment)).collect()
}

/// The `named` backend or else the first usable one of the chain, and why each before it was passed over.
pub fn choose(
    named: Option<&str>,
    paths: &Paths,
    settings: &Settings,
    environment: &Environment,
) -> Result<(String, Vec<String>), Problem> {
    let named = named.or(settings.ship.backend.as_deref());
    let (wanted, fallback) = (
        named.unwrap_or(NATIVE),
        match &settings.ship.fallback {
            Some(chain) => chain.iter().map(String::as_str).collect(),
            None if named.is_some() => FALLBACK.to_vec(),
            // A forgotten key must not send the code of someone who has never named a backend to another provider.
            None => Vec::new(),
        },
    );
    let chain = || [wanted].into_iter().chain(fallback.iter().copied().filter(|name| *name != wanted));
    if let Some(unknown) = chain()
        .chain(settings.ship.backends.keys().map(String::as_str))
        .find(|name| !names().any(|known| known == *name))
    {
        let hint = match config::nearest(unknown, names()) {
            Some(name) => format!("Did you mean `{name}`?"),
            None => "`yuctl backends` lists them.".into(),
        };
        return Err(Problem::invalid(format!("there is no backend `{unknown}`")).hint(hint));
    }
    let mut passed = Vec::new();
    for BackendState { name, available, reason, .. } in
        chain().map(|name| state(name, paths, settings, environment))
    {
        if available {
            return Ok((name, passed));
        }
        passed.push(format!("`{name}` is passed over, because {reason}."));
    }
    Err(Problem::precondition(format!("no backend is available:\n{}", passed.join("\n")))
        .hint("Mend one of these, or name another with --backend. `yuctl backends` shows them all."))
}

fn names<'a>() -> impl Iterator<Item = &'a str> {
    [NATIVE].into_iter().chain(ALL.iter().map(|backend| backend.name))
}

pub fn state(name: &str, paths: &Paths, settings: &Settings, environment: &Environment) -> BackendState {
    let found = if name == NATIVE {
        match config::api_key(paths, environment) {
            Ok(Some(_)) => Ok((String::new(), config::key_origin(paths, environment))),
            Ok(None) => Err("it has no credentials: run `yuctl login`, or set DEEPSEEK_API_KEY".into()),
            Err(problem) => Err(problem.cause),
        }
    } else {
        Kit::pack(name, settings, environment).map(|kit| (kit.program.display().to_string(), kit.credential))
    };
    let is_default = name == settings.ship.backend.as_deref().unwrap_or(NATIVE);
    let state = BackendState { name: name.into(), is_default, ..Default::default() };
    match found {
        Ok((program, credential)) => BackendState { available: true, program, credential, ..state },
        Err(reason) => BackendState { reason, ..state },
    }
}
