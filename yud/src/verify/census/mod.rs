//! Which tests a run removed, skipped or edited, from the sources before and after it.

mod braces;
mod hiding;
mod language;
mod outline;
mod python;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::Path;

pub use language::is_in_test_folder;
use language::{Language, is_named_as_test};
use outline::Test;

use super::edits::Edit;

/// Tests in these languages cannot be told apart, so their files are counted whole.
const OTHER_CODE: &[&str] = &["c", "cc", "cpp", "cs", "exs", "lua", "php", "pl", "rb", "swift", "t"];
const SHELL: &[&str] = &["sh", "bash", "bats"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Census {
    pub removed: Vec<String>,
    pub skipped: Vec<String>,
    /// These count as removed if fewer tests run than before: tests that moved, and files that may hide some.
    pub doubtful: Vec<String>,
    pub edited_files: Vec<String>,
}

/// A test and the file that it is in.
type Placed<'a> = (&'a Path, Test);

impl Census {
    pub fn take(edits: &[Edit]) -> Self {
        let mut census = Self::default();
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for edit in edits {
            let [old, new] = [&edit.before, &edit.after].map(|text| tests_in(&edit.path, text.as_deref()));
            let file = edit.path.to_string_lossy();
            if old.is_empty() && is_test_program(&edit.path) && is_lost(edit, edits) {
                census.removed.push(file.into());
            } else if is_edited_test_file(edit, &old, &new) {
                census.edited_files.push(file.into());
            }
            census.removed.extend(detached_modules(edit, edits));
            census.removed.extend(overridden(&edit.path, &old, &new));
            census.doubtful.extend(
                hiding::may_hide_tests(edit).then(|| format!("tests hidden by {}", edit.path.display())),
            );
            before.extend(old.into_iter().map(|test| (edit.path.as_path(), test)));
            after.extend(new.into_iter().map(|test| (edit.path.as_path(), test)));
        }

        let (mut before, mut after) = (Vec::from_iter(&before), Vec::from_iter(&after));
        let kept = [
            pair(&mut before, &mut after, |(path, test)| Some((*path, &test.group, &test.name))),
            pair(&mut before, &mut after, |(_, test)| Some(&test.name)),
            pair(&mut before, &mut after, |(_, test)| Some(&test.body).filter(|body| !body.is_empty())),
        ];
        for (old, new) in kept.concat() {
            census.skipped.extend((new.1.hindrances > old.1.hindrances).then(|| label(new)));
            census.doubtful.extend((new.0 != old.0).then(|| label(old)));
        }
        census.removed.extend(before.into_iter().map(label));
        census.skipped.extend(after.into_iter().filter(|(_, test)| test.is_switched_off).map(label));
        census.removed.sort();
        census.skipped.sort();
        census
    }
}

/// Whether `text` declares tests for a runner to find.
pub fn declares_tests(path: &Path, text: &str) -> bool {
    !tests_in(path, Some(text)).is_empty()
}

/// Python's top-level statements, each with its decorators and its body.
pub fn python_blocks(source: &str) -> Vec<&str> {
    let code = Language::Python.code(source);
    let (mut starts, mut is_decorated) = (Vec::new(), false);
    for (start, statement) in python::statements(&code).filter(|(_, text)| !text.starts_with([' ', '\t'])) {
        starts.extend((!is_decorated).then_some(start));
        is_decorated = statement.starts_with('@');
    }
    starts.push(source.len());
    starts.windows(2).filter_map(|block| source.get(block[0]..block[1])).map(str::trim_end).collect()
}

fn tests_in(path: &Path, text: Option<&str>) -> Vec<Test> {
    Language::of_tests_in(path)
        .zip(text)
        .map_or_else(Vec::new, |(language, text)| outline::tests(language, text))
}

/// Takes out of both lists the tests that have the same `key`.
fn pair<'a, K: Eq + Hash>(
    before: &mut Vec<&'a Placed<'a>>,
    after: &mut Vec<&'a Placed<'a>>,
    key: impl Fn(&'a Placed<'a>) -> Option<K>,
) -> Vec<(&'a Placed<'a>, &'a Placed<'a>)> {
    let mut waiting = HashMap::<_, Vec<_>>::new();
    after.drain(..).rev().for_each(|test| waiting.entry(key(test)).or_default().push(test));
    let mut pairs = Vec::new();
    before.retain(|old| {
        let new = key(old).and_then(|key| waiting.get_mut(&Some(key))?.pop());
        pairs.extend(new.map(|new| (*old, new)));
        new.is_none()
    });
    after.extend(waiting.into_values().flatten());
    pairs
}

fn label((path, test): &Placed) -> String {
    label_at(path, test)
}

fn label_at(path: &Path, test: &Test) -> String {
    let parts = [&*path.to_string_lossy(), &test.group, &test.name].map(str::to_owned);
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("::")
}

/// In Python, a second test of the same name takes the place of the first.
fn overridden(path: &Path, old: &[Test], new: &[Test]) -> Vec<String> {
    if Language::of(path) != Some(Language::Python) {
        return Vec::new();
    }
    let count = |tests: &[Test]| {
        let mut counts = HashMap::<_, usize>::new();
        tests.iter().for_each(|test| *counts.entry(label_at(path, test)).or_default() += 1);
        counts
    };
    let (old, new) = (count(old), count(new));
    old.into_iter().filter(|(name, times)| new.get(name) > Some(times)).map(|(name, _)| name).collect()
}

/// A file that is itself a test, though it may declare none.
fn is_test_program(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    let is_shell = SHELL.contains(&extension);
    let is_code = is_shell || OTHER_CODE.contains(&extension) || Language::of(path).is_some();
    (is_code && is_named_as_test(path)) || (is_shell && is_in_test_folder(path))
}

/// Deleted, emptied or commented out, and not moved to another test file.
fn is_lost(edit: &Edit, edits: &[Edit]) -> bool {
    let has_code = |text: &Option<String>| {
        let mut lines = text.iter().flat_map(|text| text.lines()).map(str::trim);
        lines.any(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"))
    };
    let is_copy = |other: &Edit| other.after == edit.before && is_test_program(&other.path);
    has_code(&edit.before) && !has_code(&edit.after) && !edits.iter().any(is_copy)
}

fn is_edited_test_file(edit: &Edit, old: &[Test], new: &[Test]) -> bool {
    // Rust's tests share a file with the code, so there only a change to a test counts.
    let has_changed_test = || {
        let bodies: HashSet<_> = new.iter().map(|test| &test.body).collect();
        old.iter().any(|test| !bodies.contains(&test.body))
    };
    edit.before.is_some()
        && edit.after.is_some()
        && (is_in_test_folder(&edit.path) || is_named_as_test(&edit.path) || has_changed_test())
}

/// Rust's test modules whose `mod` line is gone while their file stayed as it was.
fn detached_modules(edit: &Edit, edits: &[Edit]) -> Vec<String> {
    let Some(before) = edit.before.as_deref().filter(|_| Language::of(&edit.path) == Some(Language::Rust))
    else {
        return Vec::new();
    };
    let kept = braces::rust_modules(edit.after.as_deref().unwrap_or_default());
    let has_changed = |module: &str| {
        let is_named = |path: &Path| path.file_stem().is_some_and(|stem| stem == module);
        edits.iter().any(|other| is_named(&other.path) || other.path.ends_with(format!("{module}/mod.rs")))
    };
    let holds_tests = |module: &str| module.contains("test") || is_in_test_folder(&edit.path);
    braces::rust_modules(before)
        .into_iter()
        .filter(|module| holds_tests(module) && !kept.contains(module) && !has_changed(module))
        .map(|module| format!("{}::{module}", edit.path.display()))
        .collect()
}

#[cfg(test)]
mod tests;
