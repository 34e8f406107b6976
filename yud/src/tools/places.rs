//! Where in the workspace a call works.

use std::path::{Path, PathBuf};

use super::{Arguments, text_of};
use crate::workspace::Workspace;

/// Further on, a command is usually the text of a file or a program.
const MAX_WORDS: usize = 200;
const MAX_COMMAND_BYTES: usize = 8 << 10;

/// The folders that a call's path or command names, or that hold what it names, relative to the root.
pub fn folders(workspace: &Workspace, arguments: &Arguments) -> Vec<PathBuf> {
    let mut words = words(&text_of(arguments, &["command", "cmd"]));
    words.push(text_of(arguments, &["file_path", "path"]));
    let folders = situated(workspace, words).filter_map(|(current, word)| folder_of(&current, &word));
    folders.flat_map(|folder| workspace.resolve(&folder.to_string_lossy())).collect()
}

/// The files that a command names, relative to the root.
pub fn files(workspace: &Workspace, command: &str) -> impl Iterator<Item = PathBuf> {
    let paths = situated(workspace, words(command)).map(|(current, word)| current.join(word));
    paths.filter(|path| path.is_file()).flat_map(|file| workspace.resolve(&file.to_string_lossy()))
}

/// Each word, after the folder that the command is in by then.
fn situated(workspace: &Workspace, words: Vec<String>) -> impl Iterator<Item = (PathBuf, String)> {
    let (mut current, mut after_cd) = (workspace.directory().to_owned(), false);
    words.into_iter().filter(|word| !word.is_empty()).map(move |word| {
        let before = current.clone();
        if after_cd && let Some(folder) = folder_of(&current, &word) {
            current = folder;
        }
        after_cd = word == "cd" || word == "pushd";
        (before, word)
    })
}

/// A pattern, or a file that is yet to be made, still has a folder that exists.
fn folder_of(current: &Path, word: &str) -> Option<PathBuf> {
    let named = Path::new(word).ancestors().take_while(|path| !path.as_os_str().is_empty());
    named.map(|path| current.join(path)).find(|path| path.is_dir())
}

/// Near enough to the shell's reading: a wrong word only gives instructions a little early.
fn words(command: &str) -> Vec<String> {
    let command = &command[..command.floor_char_boundary(MAX_COMMAND_BYTES)];
    let words = shlex::split(command).unwrap_or_else(|| command.split_whitespace().map(Into::into).collect());
    words
        .iter()
        .flat_map(|word| word.split(|c| ";&|<>()=`'\"".contains(c)))
        .take(MAX_WORDS)
        .map(Into::into)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::workspace::fixture::Fixture;

    #[track_caller]
    fn check(arguments: Value, expected: &[&str]) {
        let fixture = Fixture::new(&[("api/v1/a.py", ""), ("my docs/b.md", ""), ("../outside/c", "")]);
        let found = folders(fixture.files.workspace(), arguments.as_object().unwrap());
        assert_eq!(found, expected.iter().map(PathBuf::from).collect::<Vec<_>>());
    }

    #[test]
    fn a_call_works_in_the_folders_that_it_names() {
        check(json!({"file_path": "api/v1/new/d.py"}), &["api/v1"]);
        check(json!({"pattern": "api", "path": "my docs"}), &["my docs"]);
        check(json!({"command": "(cd api&&cat v1/*.py)"}), &["api", "api/v1"]);
        check(
            json!({"command": "wc 'my docs/b.md' --from=api/x; cat ../outside/c /etc/hosts"}),
            &["my docs", "api"],
        );
        check(json!({"command": "make test"}), &[]);
    }
}
