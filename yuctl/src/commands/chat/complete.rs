//! What Tab offers: commands, and files after an `@`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use reedline::{Completer, CompletionResult, Span, Suggestion};

use super::slash::{self, COMMANDS};
use crate::render::text::visible;

const MAX_OFFERED: usize = 200;

pub struct Completions {
    pub folder: PathBuf,
}

impl Completer for Completions {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let typed = &line[..cursor];
        let offer = |value: String, length: usize| Suggestion {
            span: Span::new(cursor - length, cursor),
            append_whitespace: !value.ends_with('/'),
            value,
            ..Suggestion::default()
        };
        let offers: Vec<Suggestion> = if slash::parse(typed) == Some((typed, "")) {
            let commands = COMMANDS.into_iter().filter(|(name, ..)| name.starts_with(typed));
            commands.map(|(name, ..)| offer(name.into(), cursor)).collect()
        } else if let Some(start) = mention(typed) {
            let paths = unignored(&self.folder).unwrap_or_else(|| entries(&self.folder, start));
            matching(&paths, start)
                .into_iter()
                .take(MAX_OFFERED)
                .map(|path| offer(path.into(), start.len()))
                .collect()
        } else {
            Vec::new()
        };
        CompletionResult::fresh(offers)
    }
}

/// The part of a path after the last `@`. Chinese puts no space before it; an address has a letter there.
fn mention(typed: &str) -> Option<&str> {
    let (before, path) = typed.rsplit_once('@')?;
    (!before.ends_with(|c: char| c.is_ascii_alphanumeric())).then_some(path)
}

/// The ways to go on from `start` to the next slash, or failing that the paths that hold it anywhere.
fn matching<'a>(paths: &'a [String], start: &str) -> BTreeSet<&'a str> {
    let paths =
        || paths.iter().map(String::as_str).filter(|path| !path.contains('\n') && visible(path) == *path);
    let next = |path: &'a str| {
        let rest = path.strip_prefix(start)?;
        Some(rest.find('/').map_or(path, |slash| &path[..=start.len() + slash]))
    };
    let (onward, part): (BTreeSet<_>, _) = (paths().filter_map(next).collect(), start.to_lowercase());
    if onward.is_empty() {
        paths().filter(|path| path.to_lowercase().contains(&part)).collect()
    } else {
        onward
    }
}

/// `None` outside a repository.
fn unignored(folder: &Path) -> Option<Vec<String>> {
    // A repository could name any program as its monitor.
    let words =
        ["-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let listed = Command::new("git").args(words).current_dir(folder).output().ok()?;
    let paths = listed.stdout.split(|byte| *byte == 0).filter_map(|path| str::from_utf8(path).ok());
    listed.status.success().then(|| paths.filter(|path| !path.is_empty()).map(Into::into).collect())
}

/// What is in the folder that `start` has reached.
fn entries(folder: &Path, start: &str) -> Vec<String> {
    let parent = start.rfind('/').map_or("", |slash| &start[..=slash]);
    let path = |entry: std::fs::DirEntry| {
        Some(format!(
            "{parent}{}{}",
            entry.file_name().to_str()?,
            if entry.path().is_dir() { "/" } else { "" }
        ))
    };
    std::fs::read_dir(folder.join(parent)).into_iter().flatten().flatten().filter_map(path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_goes_on_to_the_next_slash_or_finds_a_part_of_a_path() {
        let paths = ["src/main.rs", "src/解析/Lexer.rs", "setup.py", "s\x1b[2J"].map(String::from);
        for (typed, expected) in [
            ("see @s", &["setup.py", "src/"][..]),
            ("看看@src/", &["src/main.rs", "src/解析/"]),
            ("@lexer", &["src/解析/Lexer.rs"]),
            ("@setup.py and", &[]),
            ("ada@s", &[]),
        ] {
            let offered = mention(typed).map(|start| matching(&paths, start)).unwrap_or_default();
            assert_eq!(Vec::from_iter(offered), expected, "{typed}");
        }
    }
}
