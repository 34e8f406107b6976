//! Changes that leave every test in its place, and may yet keep some from running. Only counting can tell.

use super::language::{Language, is_in_test_folder};
use crate::verify::edits::Edit;

/// With these, the code under test can end its runner with success.
const EXITS: &[&str] = &["exit(0", "exit()", "Exit(0", "._exit(", "SystemExit", "quit()"];
/// At the top level of a Python module, these can take tests away after they were declared.
const UNDECLARING: &[&str] = &["del ", "setattr(", "delattr(", "load_tests", ".test"];

pub fn may_hide_tests(edit: &Edit) -> bool {
    let Some(language) = Language::of(&edit.path) else { return false };
    let [before, after] = [&edit.before, &edit.after].map(|text| text.as_deref().unwrap_or_default());
    if EXITS.iter().any(|exit| after.matches(exit).count() > before.matches(exit).count()) {
        return true;
    }
    let is_package = edit.name() == "__init__.py";
    let is_of_tests = is_in_test_folder(&edit.path) || Language::of_tests_in(&edit.path).is_some();
    if language != Language::Python || !is_of_tests || (edit.before.is_none() && !is_package) {
        return false;
    }
    let undeclares = |line: &str| {
        !line.starts_with([' ', '\t', '#'])
            && UNDECLARING.iter().any(|sign| line.contains(sign))
            && !before.contains(line)
    };
    // unittest enters only packages, and takes only classes with the right base.
    if edit.after.is_none() {
        return is_package;
    }
    before.lines().any(|line| line.starts_with("class ") && !after.contains(line))
        || after.lines().any(undeclares)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_few_kinds_of_change_are_worth_a_count() {
        let class = "class T(TestCase):\n    def test_a(self): pass\n";
        for (edit, expected) in [
            (("app.js", "a", "process.exit(0)"), true),
            (("app.py", "exit(0)", "a; exit(0); exit(1)"), false),
            (("tests/__init__.py", "#", ""), true),
            (("tests/__init__.py", "", "def load_tests(*_): pass"), true),
            (("app/__init__.py", "#", ""), false),
            (("test_a.py", class, &class.replace("TestCase", "object")), true),
            (("test_a.py", class, &format!("{class}del T.test_a")), true),
            (("test_a.py", class, &format!("import a\n{class}    def test_b(self): del a.b")), false),
        ] {
            assert_eq!(may_hide_tests(&Edit::new(&edit)), expected, "{edit:?}");
        }
    }
}
