//! Where the API key comes from.

use secrecy::SecretString;
use yu_proto::{Paths, Problem};

use super::{Environment, text};

const KEY_VARIABLE: &str = "DEEPSEEK_API_KEY";

/// The run's key: its client's, else the one that `yuctl login` saved.
pub fn api_key(paths: &Paths, environment: &Environment) -> Result<Option<SecretString>, Problem> {
    let key = match given_key(environment) {
        Some(key) => key.to_owned(),
        None => text(&paths.saved_key())?,
    };
    Ok(Some(key.trim()).filter(|key| !key.is_empty()).map(SecretString::from))
}

/// The variable or the file that [`api_key`] reads.
pub fn key_origin(paths: &Paths, environment: &Environment) -> String {
    given_key(environment).map_or_else(|| paths.saved_key().display().to_string(), |_| KEY_VARIABLE.into())
}

fn given_key(environment: &Environment) -> Option<&str> {
    environment.text(KEY_VARIABLE).filter(|key| !key.trim().is_empty())
}
