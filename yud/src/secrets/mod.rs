//! Finds secrets in text that is about to leave the machine or be kept.

mod assignments;
mod own;
mod private_keys;
mod providers;
mod shape;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};
use secrecy::SecretString;
use sha2::{Digest, Sha256};

pub use own::own_values;

/// It holds too little of the secret to be of use, so it may be shown and stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub path: String,
    /// From 1.
    pub line: usize,
    pub rule: &'static str,
    pub masked: String,
    /// Names this value in this file, on whatever line. A user allows a finding by it.
    pub fingerprint: String,
}

impl Finding {
    pub fn is_private_key(&self) -> bool {
        self.rule == private_keys::RULE
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, line, rule, masked, fingerprint } = self;
        write!(formatter, "{path}:{line}: {rule} {masked} (finding {fingerprint})")
    }
}

struct Hit {
    rule: &'static str,
    span: Range<usize>,
}

/// The secrets in `text`, in order. `own` are values known to be secret, whatever they look like.
///
/// Nothing in the text can switch a rule off, since the agent writes the text.
pub fn scan(path: &str, text: impl AsRef<[u8]>, own: &[SecretString]) -> Vec<Finding> {
    let text = narrowed(text.as_ref());
    let (mut line, mut counted) = (1, 0);
    let describe = |Hit { rule, span }| {
        line += text[counted..span.start].find_iter("\n").count();
        counted = span.start;
        let value = &text[span];
        Finding {
            path: path.into(),
            line,
            rule,
            masked: mask(rule, value),
            fingerprint: fingerprint(path, value),
        }
    };
    hits(path, &text, own).into_iter().map(describe).collect()
}

/// `text` with each secret masked.
pub fn redact(text: &str, own: &[SecretString]) -> String {
    let text = text.as_bytes();
    let (mut redacted, mut copied) = (String::new(), 0);
    for Hit { rule, span } in hits("", text, own) {
        redacted += &text[copied..span.start].to_str_lossy();
        copied = span.end;
        redacted += &mask(rule, &text[span]);
    }
    redacted + &text[copied..].to_str_lossy()
}

/// In order. Hits that overlap become one, under the rule that starts first or else is listed first.
fn hits(path: &str, text: &[u8], own: &[SecretString]) -> Vec<Hit> {
    let mut hits = own::find(text, own);
    hits.extend(private_keys::find(text));
    hits.extend(providers::find(text));
    hits.extend(assignments::find(path, text));
    hits.sort_by_key(|hit| hit.span.start);
    hits.dedup_by(|later, earlier| {
        let overlaps = later.span.start < earlier.span.end;
        earlier.span.end = earlier.span.end.max(if overlaps { later.span.end } else { 0 });
        overlaps
    });
    hits
}

/// Windows tools save UTF-16, which without its zero bytes has the same ASCII on the same lines.
fn narrowed(text: &[u8]) -> Cow<'_, [u8]> {
    match text {
        [0xff, 0xfe, rest @ ..] | [0xfe, 0xff, rest @ ..] => rest.replace("\0", "").into(),
        _ => text.into(),
    }
}

/// Shows how a long value begins, which for a token is its provider's prefix.
fn mask(rule: &str, value: &[u8]) -> String {
    let shows = value.len() >= 20 && ![own::RULE, private_keys::RULE].contains(&rule);
    format!("{}********", if shows { value[..4].to_str_lossy() } else { "".into() })
}

fn fingerprint(path: &str, value: &[u8]) -> String {
    let digest = Sha256::new().chain_update(path).chain_update("\0").chain_update(value.replace("\r", ""));
    format!("{:.16x}", digest.finalize())
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile each")]
fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a rule's pattern is valid")
}
