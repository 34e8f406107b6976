//! Each setting that applies, and where it came from. The list is that of [`Settings`] itself.

use std::path::Path;

use serde_json::Value;
use toml::Table;
use yu_proto::v1::{Configuration, RunOptions, Setting};
use yu_proto::{Paths, Problem};

use super::settings::VARIABLES;
use super::{Environment, Project, Settings, api_key, file, key_origin, looks_secret};

const HIDDEN: &str = "[hidden]";

/// `project_file` is where `project` was read from.
pub fn effective(
    paths: &Paths,
    project: &Project,
    project_file: &Path,
    environment: &Environment,
) -> Result<Configuration, Problem> {
    let settings = Settings::load(paths, project, environment, &RunOptions::default())?;
    let own = paths.settings();
    let files = [(project_file, project.layer()), (&own, file::parse::<Settings>(&own, &file::text(&own)?)?)];
    let origin = |path: &[&str]| {
        let variable =
            VARIABLES.iter().find(|(key, name)| path == [*key] && environment.text(name).is_some());
        // The higher file replaces a whole group of settings.
        let file = files.iter().find(|(_, table)| table.contains_key(path[0]));
        match (variable, file) {
            (Some((_, name)), _) => name.to_string(),
            (None, Some((file, table))) if sets(table, path) => file.display().to_string(),
            (None, _) => "default".into(),
        }
    };

    let key_origin = api_key(paths, environment)?.map(|_| key_origin(paths, environment));
    let key = Setting {
        name: "api_key".into(),
        value: key_origin.as_ref().map(|_| HIDDEN.into()),
        origin: key_origin.unwrap_or_else(|| "default".into()),
    };
    let tree = serde_json::to_value(settings).map_err(|error| Problem::internal(error.to_string()))?;
    let listed = leaves(Vec::new(), &tree).into_iter().map(|(path, value)| Setting {
        name: path.iter().map(|part| quoted(part)).collect::<Vec<_>>().join("."),
        value: as_written(value).map(|value| value.to_string()),
        origin: origin(&path),
    });
    Ok(Configuration { settings: [key].into_iter().chain(listed).collect(), ignored: project.warnings() })
}

fn sets(table: &Table, path: &[&str]) -> bool {
    table.get(path[0]).and_then(|top| path[1..].iter().try_fold(top, |value, key| value.get(key))).is_some()
}

fn leaves<'a>(path: Vec<&'a str>, value: &'a Value) -> Vec<(Vec<&'a str>, &'a Value)> {
    match value.as_object().filter(|group| !group.is_empty() && seconds(value).is_none()) {
        Some(group) => {
            group.iter().flat_map(|(key, value)| leaves([&path[..], &[key]].concat(), value)).collect()
        }
        None => vec![(path, value)],
    }
}

fn quoted(key: &str) -> String {
    let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_bare { key.into() } else { toml::Value::from(key).to_string() }
}

/// Serde writes durations and ranges as structs, which settings give as seconds and as pairs.
fn as_written(value: &Value) -> Option<toml::Value> {
    match value {
        Value::String(text) => Some(without_secrets(text).into()),
        Value::Array(items) => Some(toml::Value::Array(items.iter().filter_map(as_written).collect())),
        Value::Object(_) => match (seconds(value), value["start"].as_i64().zip(value["end"].as_i64())) {
            (Some(seconds), _) if seconds.fract() == 0.0 => Some((seconds as i64).into()),
            (Some(seconds), _) => Some(seconds.into()),
            (None, Some((start, end))) => Some(vec![start, end].into()),
            (None, None) => toml::Value::try_from(value).ok(),
        },
        Value::Null | Value::Bool(_) | Value::Number(_) => toml::Value::try_from(value).ok(),
    }
}

fn seconds(value: &Value) -> Option<f64> {
    Some(value["secs"].as_f64()? + value["nanos"].as_f64()? / 1e9)
}

/// A key may have been put in the wrong setting, or in an address.
pub fn without_secrets(text: &str) -> String {
    match reqwest::Url::parse(text).ok().filter(reqwest::Url::has_host) {
        _ if looks_secret("", text.as_ref()) => HIDDEN.into(),
        Some(url) if !url.username().is_empty() => HIDDEN.into(),
        Some(_) => text.split_once('?').map_or(text.into(), |(address, _)| format!("{address}?{HIDDEN}")),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_in_values_are_hidden() {
        for (text, shown) in [
            ("https://a.test/v1", "https://a.test/v1"),
            ("https://a.test/v1?key=k", "https://a.test/v1?[hidden]"),
            ("https://me:k@a.test", "[hidden]"),
            ("https://k@a.test", "[hidden]"),
            ("sk-0123456789abcdef0123456789abcdef", "[hidden]"),
            ("test -f a?", "test -f a?"),
        ] {
            assert_eq!(without_secrets(text), shown);
        }
    }

    #[test]
    fn the_listing_read_as_a_file_gives_the_same_values() {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::under(home.path());
        let list = |file: &str| {
            std::fs::write(paths.settings(), file).unwrap();
            let listed = effective(&paths, &Project::default(), Path::new(""), &Environment::default());
            let line = |setting: Setting| Some(format!("{} = {}\n", setting.name, setting.value?));
            listed.unwrap().settings.into_iter().filter_map(line).collect::<String>()
        };
        let listed = list("api.idle_seconds = 0.5\nprices.models.'a.b' = { miss = 1, output = 2 }");
        assert!(listed.contains("api.idle_seconds = 0.5\n"), "{listed}");
        assert_eq!(list(&listed), listed);
    }
}
