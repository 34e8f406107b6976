//! Telling the errors that a change introduced from those that were there. Nothing here does I/O.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::Diagnostic;

/// After this, a diff settles for larger hunks.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// A file's text before and after a change; `None` is no file.
pub struct Edit {
    pub before: Option<String>,
    pub after: Option<String>,
}

pub type Edits = BTreeMap<PathBuf, Edit>;

/// The errors of `after` that have no counterpart in `before`.
pub fn introduced(edits: &Edits, before: &[Diagnostic], after: &[Diagnostic]) -> Vec<Diagnostic> {
    let files: HashMap<_, _> = edits.iter().map(|(path, edit)| (path.as_path(), Lines::of(edit))).collect();
    let place = |errors, side| Placed::all(errors, &files, side);
    let (mut old, mut new) = (place(before, Side::Before), place(after, Side::After));
    // From the surest likeness to the loosest, so that of two equal messages the new one is blamed.
    cancel(&mut old, &mut new, |it| Some((&it.error.path, it.origin, it.text, wording(it.error))));
    cancel(&mut old, &mut new, |it| Some((it.text?, wording(it.error))));
    cancel(&mut old, &mut new, |it| Some((&it.error.path, it.origin, &it.error.message)));
    new.into_iter().map(|it| it.error.clone()).collect()
}

/// Removes from both lists the pairs that have the same key.
pub fn cancel<T, K: Eq + Hash>(old: &mut Vec<T>, new: &mut Vec<T>, key: impl Fn(&T) -> Option<K>) {
    let mut unpaired = HashMap::<K, Vec<T>>::new();
    for item in std::mem::take(old) {
        match key(&item) {
            Some(key) => unpaired.entry(key).or_default().push(item),
            None => old.push(item),
        }
    }
    new.retain(|item| key(item).and_then(|key| unpaired.get_mut(&key)?.pop()).is_none());
    old.extend(unpaired.into_values().flatten());
}

/// A message without its numbers, since some name a line.
pub fn wording(error: &Diagnostic) -> String {
    error.message.replace(|letter: char| letter.is_ascii_digit(), "")
}

#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

struct Placed<'a> {
    error: &'a Diagnostic,
    /// The line's number before the change. All lines of a hunk have that of its start.
    origin: usize,
    /// The line's text, in a file that changed.
    text: Option<&'a str>,
}

impl<'a> Placed<'a> {
    fn all(errors: &'a [Diagnostic], files: &HashMap<&Path, Lines<'a>>, side: Side) -> Vec<Self> {
        let place = |error: &'a Diagnostic| {
            let line = error.line as usize;
            match files.get(error.path.as_path()) {
                Some(lines) => lines.place(error, line, side),
                None => Self { error, origin: line, text: None },
            }
        };
        errors.iter().map(place).collect()
    }
}

struct Lines<'a> {
    before: Vec<&'a str>,
    after: Vec<&'a str>,
    diff: Vec<DiffOp>,
}

impl<'a> Lines<'a> {
    fn of(edit: &'a Edit) -> Self {
        let [before, after] = [&edit.before, &edit.after]
            .map(|text| text.iter().flat_map(|text| text.lines()).map(str::trim).collect::<Vec<_>>());
        let deadline = Some(Instant::now() + DIFF_TIME);
        let diff = similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, deadline);
        Self { before, after, diff }
    }

    fn place(&self, error: &'a Diagnostic, line: usize, side: Side) -> Placed<'a> {
        let (lines, range): (_, fn(&DiffOp) -> _) = match side {
            Side::Before => (&self.before, DiffOp::old_range),
            Side::After => (&self.after, DiffOp::new_range),
        };
        let origin = match self.diff.get(self.diff.partition_point(|part| range(part).end <= line)) {
            Some(part @ DiffOp::Equal { old_index, .. }) => old_index + line - range(part).start,
            Some(hunk) => hunk.old_range().start,
            None => self.before.len(),
        };
        Placed { error, origin, text: Some(lines.get(line).copied().unwrap_or_default()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Files are a name and the texts before and after, in which `code !message` is a line with an error.
    #[track_caller]
    fn check(files: &[(&str, &str, &str)], expected: &[&str]) {
        let (mut edits, mut errors) = (Edits::new(), [Vec::new(), Vec::new()]);
        for &(path, before, after) in files {
            let mut texts = [String::new(), String::new()];
            for (side, marked) in [before, after].into_iter().enumerate() {
                for (line, text) in (0..).zip(marked.lines()) {
                    let mut parts = text.split(" !");
                    texts[side].extend([parts.next().unwrap(), "\n"]);
                    let error = |message: &str| Diagnostic {
                        path: path.into(),
                        line,
                        column: 0,
                        message: message.into(),
                    };
                    errors[side].extend(parts.map(error));
                }
            }
            if texts[0] != texts[1] {
                let [before, after] = texts.map(Some);
                edits.insert(path.into(), Edit { before, after });
            }
        }
        let found = introduced(&edits, &errors[0], &errors[1]);
        assert_eq!(found.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn an_old_error_is_not_blamed_when_its_line_shifts_moves_or_is_edited() {
        check(&[("f", "a\nb !old", "new !fresh\na\nb !old")], &["f:1:1: fresh"]);
        check(&[("f", "b !old\nc\nd", "c\nd\n  b !old")], &[]);
        check(&[("f", "a\nb(1) !old\nc", "z\na\nb(2) !old\nc")], &[]);
        check(&[("f", "a\nb !twin of line 1", "z\na\nb !twin of line 2")], &[]);
    }

    #[test]
    fn an_old_error_is_not_blamed_when_its_code_moves_to_another_file() {
        check(&[("from", "a\nb !old", ""), ("to", "", "a\nb !old\nc !fresh")], &["to:3:1: fresh"]);
    }

    #[test]
    fn of_two_equal_errors_the_added_one_is_blamed() {
        check(&[("f", "a\nb !same", "b !same\na\nb !same")], &["f:1:1: same"]);
        check(&[("f", "a\nb !same", "a\nb !same !same")], &["f:2:1: same"]);
    }

    #[test]
    fn fixing_an_error_does_not_excuse_the_same_one_elsewhere() {
        check(&[("f", "a !same\nb\nc", "fixed\nb\nc\nd !same")], &["f:4:1: same"]);
    }

    #[test]
    fn new_errors_in_an_unchanged_file_are_blamed() {
        check(&[("lib", "a", "b"), ("user", "x !old\ny", "x !old\ny !fresh")], &["user:2:1: fresh"]);
    }
}
