//! `write`: creates a file, or replaces one that the agent has seen.

use serde::Deserialize;

use super::text::{self, Rewriter, counted};
use super::{Observation, Plan};
use crate::workspace::{FileEdit, Files, Refusal};

#[derive(Debug, Deserialize)]
pub struct Args {
    #[serde(alias = "path")]
    pub file_path: String,
    #[serde(alias = "contents", alias = "file_text")]
    pub content: String,
}

pub fn plan(files: &Files, args: Args) -> Result<Plan, Refusal> {
    let path = files.workspace().resolve_writable(&args.file_path)?;
    let name = files.workspace().display(&path);
    let summary = counted(args.content.lines().count(), "line");
    let file = files.load(&path)?;
    let (verb, after) = match &file {
        None => ("Created", args.content.into_bytes()),
        Some(file) => {
            text::check_is_text(&name, &file.contents)?;
            files.check_known(&path, file)?;
            ("Wrote", in_the_manner_of(&file.contents, &args.content)?)
        }
    };
    let executable = file.as_ref().is_some_and(|file| file.executable);
    let edit = FileEdit {
        path,
        before: file.map(|file| file.contents),
        after: Some(after),
        executable,
        known: true,
    };
    let text = match edit.before == edit.after {
        true => {
            format!("{name} already has this content. Its line endings are kept; change those with bash.")
        }
        false => format!("{verb} {name} ({summary})."),
    };
    Ok(Plan { edits: vec![edit], observation: Observation::new(text, summary) })
}

fn in_the_manner_of(before: &[u8], content: &str) -> Result<Vec<u8>, Refusal> {
    let (bom, body) = text::split_bom(before);
    text::check_no_markers(content, &text::view(body))?;
    let content = content.strip_prefix('\u{feff}').filter(|_| !bom.is_empty()).unwrap_or(content);
    let mut after = bom.to_vec();
    Rewriter::new(body).rewrite(&mut after, body, content, text::last_ending(body).unwrap_or("\n"))?;
    Ok(after)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use serde_json::json;

    use super::*;
    use crate::tools::{edit, read};
    use crate::workspace::fixture::{Fixture, args, assert_refused};

    fn write(fixture: &Fixture, content: &str) -> Result<(), String> {
        fixture.commit(
            plan(&fixture.files, args(json!({"path": "f", "content": content}))).map(|plan| plan.edits),
        )
    }

    fn edit(fixture: &Fixture, old: &str, new: &str) -> Result<(), String> {
        let args = args(json!({"path": "f", "old_string": old, "new_string": new}));
        fixture.commit(edit::plan(&fixture.files, args).map(|plan| plan.edits))
    }

    fn read(fixture: &Fixture, offset: u64, limit: u64) {
        read::run(&fixture.files, args(json!({"path": "f", "offset": offset, "limit": limit}))).unwrap();
    }

    #[test]
    fn a_rewritten_file_keeps_its_conventions() {
        let fixture = Fixture::new(&[]);
        fixture.put("f", b"\xef\xbb\xbfa\r\ncaf\xe9\nb\r\n");
        read(&fixture, 0, 0);
        write(&fixture, "1\ncaf\u{fffd}\nb\nc\n").unwrap();
        assert_eq!(fixture.get("f"), &b"\xef\xbb\xbf1\r\ncaf\xe9\nb\r\nc\r\n"[..]);
    }

    #[test]
    fn only_a_file_read_to_its_end_is_overwritten() {
        let fixture = Fixture::new(&[("f", "a\nb\nc\n")]);
        assert_refused(write(&fixture, ""), "have not read");
        edit(&fixture, "a", "1").unwrap();
        assert_refused(write(&fixture, ""), "have not read");
        read(&fixture, 1, 1);
        read(&fixture, 3, 1);
        assert_refused(write(&fixture, ""), "offset=2");
        read(&fixture, 2, 9);
        edit(&fixture, "b", "2").unwrap();
        write(&fixture, "once").unwrap();
        write(&fixture, "twice").unwrap();
        assert_eq!(fixture.get("f"), "twice");
    }

    #[test]
    fn a_change_by_someone_else_must_be_read_first() {
        let fixture = Fixture::new(&[]);
        write(&fixture, "a\n").unwrap();
        fixture.put("f", "a\ntheirs\n");
        assert_refused(write(&fixture, ""), "has changed");
        assert_refused(edit(&fixture, "a", "b"), "has changed");
        read(&fixture, 2, 1);
        edit(&fixture, "a", "b").unwrap();
        assert_eq!(fixture.get("f"), "b\ntheirs\n");
    }

    #[test]
    fn a_change_by_its_own_command_allows_edits_but_not_a_blind_write() {
        let fixture = Fixture::new(&[]);
        write(&fixture, "a\n").unwrap();
        fixture.put("f", "a\nformatted\n");
        fixture.files.changed_by_own_command("f");
        assert_refused(write(&fixture, ""), "have not read");
        edit(&fixture, "a\n", "b\n").unwrap();
        assert_eq!(fixture.get("f"), "b\nformatted\n");
    }

    #[test]
    fn a_file_shown_whole_by_a_command_counts_as_read() {
        let fixture = Fixture::new(&[("f", "one\r\ntwo\r\n")]);
        fixture.files.shown("none\ntwo\n");
        assert_refused(write(&fixture, ""), "have not read");
        fixture.files.shown("exit 0\none\ntwo");
        write(&fixture, "new\n").unwrap();

        fixture.put("f", "one\n");
        let later = SystemTime::now() + Duration::from_secs(1);
        std::fs::File::open(fixture.root.join("f")).unwrap().set_modified(later).unwrap();
        assert_refused(write(&fixture, ""), "has changed");
    }

    #[test]
    fn what_was_seen_can_be_stored_and_restored() {
        let fixture = Fixture::new(&[]);
        write(&fixture, "a").unwrap();
        let stored = serde_json::to_value(fixture.files.seen()).unwrap();
        fixture.files.forget_all();
        assert_refused(write(&fixture, "b"), "have not read");
        fixture.files.restore(args(stored));
        assert_eq!(write(&fixture, "b"), Ok(()));
    }
}
