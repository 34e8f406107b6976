//! Finds the JSON objects among a reply's prose, in one pass.

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Error};

/// The outermost objects, whole or broken, that have one of the fields.
/// If none has, the last whole object, so that the correction can say what it lacks.
pub fn attempts<'a>(reply: &'a str, fields: &[&str]) -> Vec<Result<&'a str, Error>> {
    let quoted: Vec<_> = fields.iter().map(|field| format!("\"{field}\"")).collect();
    let mut attempts = Vec::new();
    let mut other = None;
    let mut rest = reply;
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let error = values.next().and_then(Result::err);
        let end = error.as_ref().map_or(values.byte_offset(), |error| offset(rest, error));
        let (read, after) = rest.split_at(rest.ceil_char_boundary(end.max(1)));
        if quoted.iter().any(|field| read.contains(field)) || opens_loosely(rest, fields) {
            attempts.push(error.map_or(Ok(read), Err));
        } else if error.is_none() {
            other = Some(Ok(read));
        }
        rest = after;
    }
    if attempts.is_empty() { other.into_iter().collect() } else { attempts }
}

/// Whether the object starts with a field in single quotes or in none.
fn opens_loosely(object: &str, fields: &[&str]) -> bool {
    let key = object[1..].trim_start().trim_start_matches('\'');
    fields.iter().filter_map(|field| key.strip_prefix(field)).any(|after| after.starts_with([':', '\'']))
}

/// Where the byte that the parser refused is.
fn offset(text: &str, error: &Error) -> usize {
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    (lines.map(str::len).sum::<usize>() + error.column()).saturating_sub(1)
}
