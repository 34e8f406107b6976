//! `apply_patch`: applies a unified diff to all of its files or none.

mod apply;
mod parse;

use std::path::PathBuf;

use parse::{Action, FilePatch, Side};
use serde::Deserialize;

use super::text::{self, counted};
use super::{Observation, Plan};
use crate::workspace::{FileEdit, Files, Refusal};

/// The most files that the answer names.
const NAMED_FILES: usize = 50;

#[derive(Debug, Deserialize)]
pub struct Args {
    #[serde(alias = "diff", alias = "input")]
    pub patch: String,
}

pub fn plan(files: &Files, args: Args) -> Result<Plan, Refusal> {
    let workspace = files.workspace();
    let mut edits = Vec::<FileEdit>::new();
    for patch in parse::parse(&args.patch)? {
        let path = workspace.resolve_writable(&patch.path)?;
        if patch.action == Action::Delete && workspace.directory().join(&patch.path).is_symlink() {
            return Err(Refusal(format!("{} is a link. Remove it with bash.", patch.path)));
        }
        let name = workspace.display(&path);
        let index = match edits.iter().position(|edit| edit.path == path) {
            Some(index) => index,
            None => {
                edits.push(unchanged(files, path, &patch)?);
                edits.len() - 1
            }
        };
        advance(&mut edits[index], &name, patch)?;
    }
    edits.retain(|edit| edit.before != edit.after);
    if edits.is_empty() {
        return Err(Refusal(
            "The patch changes nothing. Mark removed lines with - and added ones with +.".to_owned(),
        ));
    }
    let observation = Observation::new(describe(files, &edits), counted(edits.len(), "file"));
    Ok(Plan { edits, observation })
}

/// The file as it is now, if the agent may apply `patch` to it.
fn unchanged(files: &Files, path: PathBuf, patch: &FilePatch) -> Result<FileEdit, Refusal> {
    let Some(file) = files.load(&path)? else {
        return Ok(FileEdit { path, before: None, after: None, executable: patch.executable, known: true });
    };
    text::check_is_text(&files.workspace().display(&path), &file.contents)?;
    if patch.action == Action::Delete && patch.hunks.is_empty() {
        files.check_known(&path, &file)?;
    }
    let known = files.check_fresh(&path, &file)?;
    let before = Some(file.contents);
    Ok(FileEdit { path, after: before.clone(), before, executable: file.executable, known })
}

fn advance(edit: &mut FileEdit, name: &str, mut patch: FilePatch) -> Result<(), Refusal> {
    let refuse = |why: &str| Err(Refusal(format!("No file was changed. {name} {why}")));
    edit.after = match (patch.action, edit.after.as_deref()) {
        (Action::Create, None | Some([])) => {
            // A new file has no context, so a blank line is one that lost its plus.
            let lines = patch.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines);
            lines.filter(|line| **line == (Side::Both, "")).for_each(|line| line.0 = Side::New);
            Some(apply::apply(name, b"", &patch.hunks)?)
        }
        (Action::Create, Some(_)) => return refuse("already exists. Patch its contents, or use write."),
        (Action::Change | Action::Delete, None) => {
            return refuse("does not exist. Check the path; to create it, start from --- /dev/null.");
        }
        (Action::Change, Some(contents)) => Some(apply::apply(name, contents, &patch.hunks)?),
        (Action::Delete, Some(contents)) => {
            if !patch.hunks.is_empty()
                && !text::split_bom(&apply::apply(name, contents, &patch.hunks)?).1.is_empty()
            {
                return refuse("has more lines than the patch deletes. Read it again.");
            }
            None
        }
    };
    Ok(())
}

fn describe(files: &Files, edits: &[FileEdit]) -> String {
    let line = |edit: &FileEdit| {
        let verb = match (&edit.before, &edit.after) {
            (None, _) => "Created",
            (_, None) => "Deleted",
            (Some(_), Some(_)) => "Patched",
        };
        format!("{verb} {}.", text::excerpt(&files.workspace().display(&edit.path)))
    };
    let more = (edits.len() > NAMED_FILES).then(|| format!("And {} more.", edits.len() - NAMED_FILES));
    edits.iter().take(NAMED_FILES).map(line).chain(more).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use bstr::BString;

    use super::*;
    use crate::workspace::fixture::{Fixture, assert_refused};

    fn patch(fixture: &Fixture, patch: &str) -> Result<(), String> {
        fixture.commit(plan(&fixture.files, Args { patch: patch.to_owned() }).map(|plan| plan.edits))
    }

    fn patched(before: &[u8], hunks: &str) -> Result<BString, Refusal> {
        let patch = format!("--- a/f\n+++ b/f\n{hunks}");
        apply::apply("f", before, &parse::parse(&patch)?[0].hunks).map(BString::from)
    }

    #[track_caller]
    fn check(before: &[u8], hunks: &str, after: &[u8]) {
        assert_eq!(patched(before, hunks), Ok(after.into()), "{hunks}");
    }

    #[test]
    fn hunks_are_placed_by_their_text() {
        check(b"a\nb\nc\n", "@@ -70,9 +70,1 @@ fn x()\n a\n-b\n+2\n", b"a\n2\nc\n");
        check(b"a\n\nb\n", "@@\n a\n\n-b\n+2\n\n\n```\n", b"a\n\n2\n");
        check(b"a\nb\nc\n", "@@\n b\n-c\n+3\n@@\n-a\n+1\n b", b"1\nb\n3\n");
        check(b"x\nx\nx\n", "@@ -2 +2 @@\n-x\n+y\n", b"x\ny\nx\n");
        check(b"x\na\nx\n", "@@\n-a\n+b\n@@\n-x\n+y\n", b"x\nb\ny\n");
        check(b"a\nb\n", "@@ -1,0 +2 @@\n+new\n", b"a\nnew\nb\n");
        check(b"-- x\nb\n", "@@\n--- x\n+++ y\n b\n", b"++ y\nb\n");
    }

    #[test]
    fn the_files_conventions_are_kept() {
        check(b"\xef\xbb\xbfa\r\nb\nc", "@@\n-a\n+1\n b\n+new\n-c\n+3\n", b"\xef\xbb\xbf1\r\nb\nnew\n3");
        check(b"\xef\xbb\xbfa\r\n", "@@\n-\u{feff}a\r\n+\u{feff}1\r\n+2\r\n", b"\xef\xbb\xbf1\r\n2\r\n");
        check(b"a\n", "@@\r\n-a\r\n+1\r\n", b"1\n");
        check(b"\xe9\nx \xe8\n", "@@\n \u{fffd}\n-x \u{fffd}\n+y \u{fffd}\n", b"\xe9\ny \xe8\n");
    }

    #[test]
    fn doubtful_hunks_are_refused() {
        for (hunks, reason) in [
            ("@@ -2 +2 @@\n-x\n+y\n", "fits at lines 1, 3. "),
            ("@@\n-  one\n+two\n", "(line 2 differs in whitespace):\none"),
            ("@@\n-on\n+two\n", "do not match"),
            ("@@\n+y\n", "no context"),
            ("@@\n-one\n+1\n@@\n-one\n+2\n", "Two hunks change line 2"),
            ("@@\n-one\nstray\n+1\n", "\"stray\" does not start"),
            ("-one\n+1\n", "No @@ line"),
        ] {
            assert_refused(patched(b"x\none\nx\n", hunks), reason);
        }
    }

    #[test]
    fn one_patch_creates_changes_and_deletes() {
        let fixture = Fixture::new(&[("f", "a\n"), ("gone", "x\n"), ("é b", "a\n")]);
        let text = "Here it is:\n--- f\t2020-01-01\n+++ f\t2020-01-02\n@@\n-a\n+b\n\
            --- a/f\n+++ b/f\n@@\n-b\n+c\n\
            --- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n\
            --- \"a/\\303\\251 b\"\n+++ \"b/\\303\\251 b\"\n@@\n-a\n+b\n\
            diff --git a/empty b/empty\nnew file mode 100644\nindex 0000000..e69de29\n\
            diff --git a/d/run b/d/run\nnew file mode 100755\n--- /dev/null\n+++ b/d/run\n@@ -0,0 +1 @@\n+1\n\n+2\n";
        patch(&fixture, text).unwrap();
        assert_eq!(fixture.listing(), ["d", "d/run", "empty", "f", "é b"]);
        assert_eq!(["f", "é b", "d/run"].map(|path| fixture.get(path)), ["c\n", "b\n", "1\n\n2\n"]);
        assert!(fixture.files.load("d/run".as_ref()).unwrap().unwrap().executable);
    }

    #[test]
    fn one_bad_part_leaves_every_file_alone() {
        let fixture = Fixture::new(&[("f", "a\n"), ("g", "1\n2\n")]);
        fixture.link("link", "g");
        for (bad, reason) in [
            ("diff --git a/g b/h\nsimilarity index 100%\nrename from g\nrename to h\n", "renames"),
            ("--- a/g\n+++ b/h\n@@\n-1\n+2\n", "renames"),
            ("diff --git a/g b/g\nold mode 100644\nnew mode 100755\n", "mode"),
            ("diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@\n+g\n", "link"),
            ("diff --git a/g b/g\nindex 1..2 100644\nGIT binary patch\n", "binary"),
            ("--- a/link\n+++ /dev/null\n@@\n-1\n-2\n", "is a link"),
            ("--- a/g\n+++ /dev/null\n@@\n-1\n", "more lines"),
            ("--- a/g\n+++ /dev/null\n", "have not read"),
            ("--- /dev/null\n+++ b/g\n@@\n+1\n", "already exists"),
            ("--- /dev/null\n+++ b/../x\n@@\n+1\n", "outside the workspace"),
            ("--- /dev/null\n+++ b/.git/hooks/x\n@@\n+1\n", "may not write"),
            ("--- a/h\n+++ b/h\n@@\n-1\n", "does not exist"),
            ("*** Begin Patch\n*** Update File: g\n", "Send a unified diff"),
        ] {
            assert_refused(patch(&fixture, &format!("--- a/f\n+++ b/f\n@@\n-a\n+b\n{bad}")), reason);
            assert_eq!([fixture.get("f"), fixture.get("g")], ["a\n", "1\n2\n"]);
        }
    }

    #[test]
    fn a_diff_from_one_text_to_another_turns_it_into_the_other() {
        const LINES: [&str; 9] = ["a", "b", "", " ", "-- x", "+y", "@@ z", "\\ w", "汉"];
        let mut rng = fastrand::Rng::with_seed(2);
        for round in 0..3000 {
            let ending = if round % 4 == 0 { "\r\n" } else { "\n" };
            let mut text =
                || (0..rng.usize(..14)).map(|_| LINES[rng.usize(..9)]).collect::<Vec<_>>().join(ending);
            let (a, b) = (text(), text());
            if a != b {
                let hunks = similar::TextDiff::from_lines(&a, &b)
                    .unified_diff()
                    .context_radius(round % 3)
                    .to_string();
                check(a.as_bytes(), &hunks, b.as_bytes());
            }
        }
    }

    #[test]
    fn a_patch_keeps_the_lines_that_it_does_not_name_when_fuzzed() {
        let hunks = [
            "@@ -1,3 +1,3 @@\n a\n-b\n+2\n c\n",
            "@@ -3,0 +4 @@\n+d\n\\ No newline at end of file\n",
            "@@\n-a\ndiff --git a/f \"b/\\346\"\nrename from f\nrename to g\n--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
        ];
        crate::fuzz::run(|fuzz| {
            if let Ok(after) = patched(b"a\nb\nc\nunnamed\n", &fuzz.text(&hunks)) {
                assert!(bstr::ByteSlice::contains_str(after.as_slice(), "unnamed"), "{after}");
            }
        });
    }
}
