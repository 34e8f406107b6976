//! Which files hold knowledge, and reading one.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};
use std::path::Path;

use git2::{ObjectType, Oid};

use super::comments::{self, Style};
use super::documents::{self, Markup};
use super::{camel_case, cjk, hit};
use crate::secrets;
use crate::store::{Passage, Reading};
use crate::workspace::Files;

const MAX_BYTES: u64 = 2 << 20;
const TOO_LARGE: &str = "larger than 2 MiB";
const SECRET: &str = "seems to hold a secret";

/// Documents that usually have no extension.
const BARE_NAMES: &[&str] = &["CHANGELOG", "CHANGES", "CONTRIBUTING", "INSTALL", "NEWS", "README", "TODO"];
/// Files that end in `.txt` and are no prose, by how their names start.
const NOT_PROSE: &[&str] = &["CMakeLists", "constraints", "requirements", "robots"];
/// A plain text file with one of these in its name is likelier to hold such things than to explain them.
const SECRET_NAMES: &[&str] =
    &["apikey", "credential", "env", "key", "passwd", "password", "secret", "token"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Document(Markup),
    Code(Style),
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let Some((stem, extension)) = name.rsplit_once('.') else {
            return BARE_NAMES.contains(&name).then_some(Self::Document(Markup::Underlined));
        };
        Some(match extension.to_ascii_lowercase().as_str() {
            "md" | "markdown" | "mdx" => Self::Document(Markup::Markdown),
            "txt" if NOT_PROSE.iter().any(|start| stem.starts_with(start)) => return None,
            "rst" | "txt" => Self::Document(Markup::Underlined),
            "adoc" | "asciidoc" => Self::Document(Markup::Prefixed('=')),
            "org" => Self::Document(Markup::Prefixed('*')),
            "py" | "pyi" => Self::Code(Style::Docstrings),
            "go" => Self::Code(Style::AboveDeclarations),
            "rs" | "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" | "c" | "h" | "cc" | "cpp"
            | "hpp" | "cs" | "dart" | "java" | "kt" | "php" | "scala" | "swift" | "zig" => {
                Self::Code(Style::Marked)
            }
            _ => return None,
        })
    }
}

/// `None` if the file is gone. One whose bytes cannot be had keeps the id that the tree has for it.
pub fn read(files: &Files, path: &Path, in_tree: Oid) -> Option<Reading> {
    let skipped = |reason| Some(Reading { blob: in_tree, passages: Err(reason) });
    let mut bytes = Vec::new();
    match files.open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(_) => skipped("cannot be read"),
        Ok(length) if length as u64 > MAX_BYTES => skipped(TOO_LARGE),
        Ok(_) => Some(Reading {
            blob: Oid::hash_object(ObjectType::Blob, &bytes).ok()?,
            passages: passages(path, &bytes),
        }),
    }
}

fn passages(path: &Path, bytes: &[u8]) -> Result<Vec<Passage>, &'static str> {
    let text = decode(bytes);
    let text = text.trim_start_matches('\u{feff}');
    let mut passages = match Format::of(path) {
        _ if text.contains('\0') => return Err("not text"),
        _ if has_secret_name(path) => return Err(SECRET),
        Some(Format::Document(markup)) => documents::passages(text, markup),
        Some(Format::Code(style)) => comments::passages(text, style),
        None => Vec::new(),
    };
    let kept: Vec<_> = passages.iter().flat_map(|passage| [&*passage.heading, &passage.text]).collect();
    let found = secrets::scan(&path.to_string_lossy(), kept.join("\n"), &[]);
    // A key may go on in the next passage, where nothing shows what it is.
    if found.iter().any(secrets::Finding::is_private_key) {
        return Err(SECRET);
    }
    for part in passages.iter_mut().flat_map(|passage| [&mut passage.heading, &mut passage.text]) {
        if !found.is_empty() {
            *part = secrets::redact(part, &[]);
        }
        if part.contains(hit::MARK) {
            *part = part.replace(hit::MARK, " ");
        }
        if !part.is_ascii() {
            *part = cjk::separate(part);
        }
    }
    passages.iter_mut().for_each(|passage| passage.heading = camel_case::spell_out(&passage.heading));
    Ok(passages)
}

/// UTF-16 is known by its byte order mark, as Windows editors write it.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from),
    };
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units).into()
}

fn has_secret_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_secret = |word: &str| SECRET_NAMES.contains(&word.strip_suffix('s').unwrap_or(word));
    name.ends_with(".txt") && name.split(|c: char| !c.is_ascii_alphabetic()).any(is_secret)
}
