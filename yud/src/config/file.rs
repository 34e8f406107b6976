//! Reading the files that people write, with errors that point at the line.

use std::io::ErrorKind;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::Table;
use yu_proto::Problem;

/// Far above any settings file that a person writes.
const MAX_BYTES: u64 = 1 << 20;

/// A TOML file's table, checked against `Schema` while lines are still known.
pub(super) fn parse<Schema: DeserializeOwned>(path: &Path, text: &str) -> Result<Table, Problem> {
    toml::from_str::<Schema>(text).and_then(|_| toml::from_str(text)).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        explain(&format!("{}:{}", path.display(), before.matches('\n').count() + 1), error.message())
    })
}

/// A file's text without BOM or carriage returns. A missing file is empty.
pub fn text(path: &Path) -> Result<String, Problem> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Problem::precondition(format!("cannot read {}: {cause}", path.display()))
    };
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(unreadable(&error)),
        Ok(metadata) if !metadata.is_file() => Err(unreadable(&"it is not a regular file")),
        Ok(metadata) if metadata.len() > MAX_BYTES => Err(unreadable(&"it is larger than 1 MiB")),
        Ok(_) => match std::fs::read_to_string(path) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                Err(unreadable(&error).hint("Save it as UTF-8."))
            }
            Err(error) => Err(unreadable(&error)),
        },
    }
}

/// A Markdown file's YAML, if it has any, and its body.
pub fn front_matter(text: &str) -> Result<(&str, &str), &'static str> {
    let text = text.trim_start();
    match text.strip_prefix("---").filter(|rest| rest.trim_start_matches(' ').starts_with('\n')) {
        // The front matter keeps its first line break, so that errors have the file's line numbers.
        Some(rest) => rest.split_once("\n---").ok_or("the front matter has no closing `---`"),
        None => Ok(("", text)),
    }
}

/// Serde words an unknown name as "unknown field `given`, expected one of `a`, `b`".
fn explain(place: &str, message: &str) -> Problem {
    let mut names = message.split('`').skip(1).step_by(2);
    let (what, given) = match (message.split(" `").next(), names.next()) {
        (Some("unknown field"), Some(given)) => ("setting", given),
        (Some("unknown variant"), Some(given)) => ("value", given),
        _ => {
            return Problem::precondition(format!("{place}: {message}"))
                .hint("Correct that line, and try again.");
        }
    };
    let known: Vec<&str> = names.collect();
    let hint = match super::nearest(given, known.iter().copied()) {
        _ if given.to_lowercase().ends_with("key") => {
            "Save the key with `yuctl login`, or set DEEPSEEK_API_KEY.".into()
        }
        Some(nearest) => format!("Did you mean `{nearest}`?"),
        None => format!("The choices are: {}.", known.join(", ")),
    };
    Problem::precondition(format!("{place}: unknown {what} `{given}`")).hint(hint)
}
