//! Random values that only their place shows to be secret: after a telling name, or as a URL's password.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::{Hit, compile, shape};

/// A name is telling if one of its words ends in one of these.
const TELLING: &str =
    "secret|token|password|passwd|pwd|passphrase|pass|credential|creds|key|auth|authorization";

/// Unless another says that the value is public, or only describes a secret.
const HARMLESS: &[&str] = &[
    "public",
    "pub",
    "publishable",
    "pubkey",
    "hash",
    "sha",
    "checksum",
    "digest",
    "integrity",
    "fingerprint",
    "id",
    "cache",
    "site",
    "path",
    "file",
    "url",
    "uri",
    "name",
    "chars",
    "alphabet",
    "pattern",
    "regex",
];

/// They pair packages' names, such as `js-tokens`, with hashes.
const LOCK_FILES: &[&str] =
    &[".lock", ".lockb", "-lock.json", "-lock.yaml", ".lock.json", "shrinkwrap.json", ".sum"];

/// A longer value is data, such as a picture or a certificate.
const LONGEST_VALUE: usize = 512;

const LONGEST_NAME: usize = 80;

static NAMES: LazyLock<Regex> = LazyLock::new(|| compile(&format!("(?i){TELLING}")));

/// What follows a name: the end of its quotes, a type, a sign, and the value, which in quotes may have more
/// punctuation.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let sign = r#"\\?["'`]?\]?[ \t]*(?:(?::?[&\w'\[\]<> ]{1,24})?(?:=|:=|\?=|=>)|[:>]|, ?["']|\(["']|["'] value=)[ \t]*"#;
    let opening = r#"(?:\r?\n[ \t]*|[bru@])?\\?["'`]"#;
    let bare = format!(r"(?:{opening})?(?:(?i:bearer|basic|token) )?([\w+/~!@#$%^&*.-]{{16,}}={{0,2}})");
    let quoted = format!(r#"{opening}([[:graph:]&&[^"'`\\{{}}<>,;:]]{{12,}})\\?["'`]"#);
    compile(&format!("^{sign}(?:{quoted}|{bare})"))
});

static URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| compile(r"://[\w.%+-]{0,64}:([\w.%+~!$&*=-]{8,})@"));

pub fn find(path: &str, text: &[u8]) -> Vec<Hit> {
    let passwords = URL_PASSWORD.captures_iter(text).filter_map(|url| url.get(1));
    let mut hits: Vec<Hit> = passwords
        .filter(|password| is_secret(password.as_bytes()))
        .map(|password| Hit { rule: "url-password", span: password.range() })
        .collect();
    if !LOCK_FILES.iter().any(|ending| path.ends_with(ending)) {
        hits.extend(NAMES.find_iter(text).filter_map(|word| assigned(text, word.start())));
    }
    hits
}

/// The secret given to the name around `at`. It looks a bounded way, so a huge line takes linear time.
fn assigned(text: &[u8], at: usize) -> Option<Hit> {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let end = at + text[at..].iter().take(LONGEST_NAME).take_while(in_name).count();
    let after = &text[end..text.len().min(end + LONGEST_NAME + LONGEST_VALUE)];
    let value = VALUE.is_match(after).then(|| VALUE.captures(after)?.iter().flatten().nth(1))??;
    let start = at - text[..at].iter().rev().take(LONGEST_NAME).take_while(in_name).count();
    let is_code = matches!(after.get(value.end()), Some(b'(' | b'['));
    (value.len() <= LONGEST_VALUE && !is_code && is_telling(&text[start..end]) && is_secret(value.as_bytes()))
        .then(|| Hit { rule: "high-entropy-assignment", span: end + value.start()..end + value.end() })
}

fn is_telling(name: &[u8]) -> bool {
    let words: Vec<Vec<u8>> = shape::words(name).map(<[u8]>::to_ascii_lowercase).collect();
    let tells = |word: &Vec<u8>| {
        let singular = word.strip_suffix(b"s").unwrap_or(word);
        TELLING.split('|').any(|telling| word.ends_with_str(telling) || singular.ends_with_str(telling))
    };
    words.iter().any(tells)
        && !HARMLESS.iter().any(|harmless| words.iter().any(|word| word == harmless.as_bytes()))
}

fn is_secret(value: &[u8]) -> bool {
    let is_hash = ["sha1-", "sha256-", "sha384-", "sha512-"].iter().any(|start| value.starts_with_str(start));
    !is_hash && !shape::is_placeholder(value) && shape::is_random(value)
}
