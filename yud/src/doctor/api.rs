//! The key, and what the API makes of it.

use std::os::unix::fs::PermissionsExt;

use yu_proto::{Paths, Problem};

use super::{Finding, in_time, unchecked};
use crate::config::{self, Environment, Settings};
use crate::deepseek::{ApiError, Endpoint};

const SILENT: &str = "Check the network, any proxy and DEEPSEEK_BASE_URL, or try again later.";
const MOST_MODELS_SHOWN: usize = 8;

pub fn key(paths: &Paths, environment: &Environment) -> Finding {
    config::api_key(paths, environment)?.ok_or_else(Problem::no_key)?;
    let saved = paths.saved_key();
    match saved.metadata().map(|file| file.permissions().mode() & 0o777) {
        Ok(mode) if mode & 0o077 != 0 => {
            Err(Problem::invalid(format!("{} is open to other users (mode {mode:o})", saved.display()))
                .hint("Close it with `chmod 600`."))
        }
        _ => Ok(format!("from {}", config::key_origin(paths, environment))),
    }
}

/// The findings on the API and on the balance.
pub async fn examine(
    paths: &Paths,
    settings: Result<&Settings, Problem>,
    environment: &Environment,
) -> (Finding, Finding) {
    let prepared = settings.and_then(|settings| {
        let key = config::api_key(paths, environment).ok().flatten().ok_or_else(|| unchecked("key"))?;
        Ok((Endpoint::new(&settings.base_url, key, environment)?, settings))
    });
    match prepared {
        Ok((endpoint, settings)) => {
            tokio::join!(in_time(model(&endpoint, settings), SILENT), in_time(balance(&endpoint), SILENT))
        }
        Err(problem) => (Err(problem), Err(unchecked("api"))),
    }
}

async fn model(endpoint: &Endpoint, settings: &Settings) -> Finding {
    let listed = endpoint.models().await.map_err(explain)?;
    // Ollama lists `name` as `name:latest`.
    let names =
        [&settings.model, settings.prices.unaliased(&settings.model), &format!("{}:latest", settings.model)];
    let [address, model] = [&settings.base_url, &settings.model].map(|text| config::without_secrets(text));
    if listed.iter().any(|id| names.contains(&id.as_str())) {
        return Ok(format!("{address} lists {model}"));
    }
    let some = listed[..listed.len().min(MOST_MODELS_SHOWN)].join(", ");
    Err(Problem::invalid(format!("{address} does not list {model}"))
        .hint(format!("Set `model` or DEEPSEEK_MODEL to one that it has, such as: {some}.")))
}

async fn balance(endpoint: &Endpoint) -> Finding {
    let Some(balance) = endpoint.balance().await.map_err(explain)? else {
        return Ok("this server does not report one".into());
    };
    let amounts =
        balance.amounts.iter().map(|amount| format!("{} {}", amount.total_balance, amount.currency));
    let amounts = amounts.collect::<Vec<_>>().join(", ");
    if balance.is_available { Ok(amounts) } else { Err(explain(ApiError::NoBalance(amounts))) }
}

fn explain(error: ApiError) -> Problem {
    Problem::unavailable(error.to_string()).hint(error.hint())
}
