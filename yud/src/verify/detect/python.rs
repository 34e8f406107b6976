//! Which of Python's runners a project needs, and which interpreter has it.

use std::collections::BTreeSet;

use super::Folder;
use crate::config::Environment;

const TEST_FOLDERS: &[&str] = &["tests/", "test/"];

/// A subfolder, with a `/` at its end unless it is the project's own, and a name.
type TestFile = (String, String);

pub fn check(folder: Folder, environment: &Environment) -> Option<String> {
    let mentions = |name| folder.text(name).is_some_and(|text| text.contains("pytest"));
    let is_configured = ["pytest.ini", "pytest.toml"].into_iter().any(|name| folder.has(name))
        || ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().any(mentions);
    let tests = test_files(folder);
    if !is_configured && tests.is_empty() {
        return None;
    }

    let on_path = |program| environment.path().position(|folder| folder.join(program).is_file());
    let venv = [".venv", "venv"].into_iter().find(|venv| folder.has_now(&format!("{venv}/bin/python")));
    let (python, pytest, has_pytest) = match (on_path("uv").and_then(|_| folder.text_now("uv.lock")), venv) {
        (Some(lock), _) => ("uv run python".into(), Some("uv run pytest"), lock.contains("\"pytest\"")),
        (None, Some(venv)) => {
            (format!("{venv}/bin/python"), None, folder.has_now(&format!("{venv}/bin/pytest")))
        }
        (None, None) => {
            // As a module it finds the project's own code, but one installed on its own is no module of python3.
            let stands_alone = on_path("pytest").is_some_and(|place| Some(place) != on_path("python3"));
            ("python3".into(), stands_alone.then_some("pytest"), on_path("pytest").is_some())
        }
    };
    if is_configured || has_pytest || !are_for_unittest(folder, &tests) {
        return Some(pytest.map_or_else(|| format!("{python} -m pytest"), Into::into));
    }
    let searches: BTreeSet<_> = tests.iter().map(|test| search_for(folder, test)).collect();
    let commands: Vec<_> = searches.iter().map(|search| format!("{python} -m unittest{search}")).collect();
    Some(commands.join(" && "))
}

fn test_files(folder: Folder) -> Vec<TestFile> {
    let below = |tests: &&'static str| {
        let (tests, names) = (*tests, folder.names(tests).into_iter().filter(|name| !name.contains('.')));
        names.map(move |name| format!("{tests}{name}/")).chain([tests.into()])
    };
    let is_test = |name: &String| {
        name.ends_with("_test.py")
            || (name.starts_with("test_") && name.ends_with(".py"))
            || name == "conftest.py"
    };
    let in_place = |place: String| {
        folder.names(&place).into_iter().filter(is_test).map(move |name| (place.clone(), name))
    };
    let found = TEST_FOLDERS.iter().flat_map(below).chain([String::new()]).flat_map(in_place);
    found.filter(|(place, name)| folder.has(&format!("{place}{name}"))).collect()
}

/// unittest passes over plain test functions in silence, so one of them rules it out.
fn are_for_unittest(folder: Folder, tests: &[TestFile]) -> bool {
    tests.iter().all(|(place, name)| {
        let text = folder.text(&format!("{place}{name}")).unwrap_or_default();
        let needs_pytest =
            ["pytest", "\ndef test", "\nasync def test"].iter().any(|sign| text.contains(sign));
        text.contains("TestCase") && !needs_pytest && name != "conftest.py"
    })
}

/// The arguments with which unittest finds a file. On its own it enters only packages, and looks only for `test*.py`.
fn search_for(folder: Folder, (place, name): &TestFile) -> String {
    let mut start = place.as_str();
    while !start.is_empty() && folder.has(&format!("{start}__init__.py")) {
        start = &start[..start.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1)];
    }
    let start = shlex::try_quote(start.trim_end_matches('/')).ok().filter(|_| !start.is_empty());
    let start = start.map_or_else(String::new, |start| format!(" -s {start}"));
    let pattern = if name.starts_with("test") { "" } else { " -p '*_test.py'" };
    if start.is_empty() && pattern.is_empty() { start } else { format!(" discover{start}{pattern}") }
}
