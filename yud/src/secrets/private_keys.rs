//! Private keys in the armour of PEM, OpenSSH and OpenPGP, and in PuTTY's files.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::{Hit, compile, shape};

pub const RULE: &str = "private-key";

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"---- ?BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: [0-9]+")
});

static MATERIAL: LazyLock<Regex> = LazyLock::new(|| compile(r"[A-Za-z0-9+/]{24,}"));

/// Room for the fields, such as `DEK-Info` and `Comment`, that may come before the key.
const LONGEST_PREAMBLE: usize = 200;

/// A header alone is no finding: every parser of keys holds one.
pub fn find(text: &[u8]) -> impl Iterator<Item = Hit> {
    let mut headers = HEADER.find_iter(text).peekable();
    let blocks = std::iter::from_fn(move || {
        let header = headers.next()?;
        let rest = &text[header.end()..headers.peek().map_or(text.len(), |next| next.start())];
        Some((header, &rest[..rest.find("----").unwrap_or(rest.len())]))
    });
    blocks.filter_map(|(header, body)| {
        let first = MATERIAL.find(body).filter(|first| first.start() <= LONGEST_PREAMBLE)?;
        let end = header.end() + MATERIAL.find_iter(body).last()?.end();
        let is_key = shape::is_random(first.as_bytes()) || first.len() >= 60;
        (is_key && !shape::is_filler(&text[header.end()..end]))
            .then_some(Hit { rule: RULE, span: header.start()..end })
    })
}
