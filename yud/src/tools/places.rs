//! Where in the workspace a call works.

use std::path::{Path, PathBuf};

use super::{Arguments, text_of};
use crate::workspace::Workspace;

/// Further on, a command is usually the text of a file or a program.
const MAX_WORDS: usize = 200;
const MAX_COMMAND_BYTES: usize = 8 << 10;

/// The folders that a call's path or command names, or that hold what it names, relative to the root.
pub fn folders(workspace: &Workspace, arguments: &Arguments) -> Vec<PathBuf> {
    let command = text_of(arguments, &["command", "cmd"]);
    let mut words = words(&command[..command.floor_char_boundary(MAX_COMMAND_BYTES)]);
    words.push(text_of(arguments, &["file_path", "path"]));
    let (mut current, mut after_cd, mut folders) = (workspace.directory().to_owned(), false, Vec::new());
    for word in words.iter().filter(|word| !word.is_empty()) {
        // A pattern, or a file that is yet to be made, still has a folder that exists.
        let named = Path::new(word).ancestors().take_while(|path| !path.as_os_str().is_empty());
        if let Some(folder) = named.map(|path| current.join(path)).find(|path| path.is_dir()) {
            folders.extend(workspace.resolve(&folder.to_string_lossy()));
            if after_cd {
                current = folder;
            }
        }
        after_cd = word == "cd" || word == "pushd";
    }
    folders
}

/// Near enough to the shell's reading: a wrong word only gives instructions a little early.
fn words(command: &str) -> Vec<String> {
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
