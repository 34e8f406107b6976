use std::fs;
use std::path::Path;

use super::*;

#[track_caller]
fn check(files: &[(&str, &str)], expected: Option<&str>) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let environment = [("PATH", folder.path().join("bin"))].into_iter().collect();
    let folder = Folder { root: folder.path(), path: Path::new(""), edits: &[] };
    assert_eq!(implied_check(folder, &environment).as_deref(), expected);
}

#[test]
fn only_a_real_test_target_implies_make() {
    check(&[("Makefile", "\u{feff}lint test:: all\r\n\ttrue\r\n"), ("Cargo.toml", "")], Some("make test"));
    check(&[("Makefile", ".PHONY: test\ntest := 1\n# test:\ntests:\n\techo test: x\n")], None);
}

#[test]
fn the_package_manager_follows_the_declaration_or_the_lock_file() {
    let tested = ("package.json", r#"{"scripts": {"test": "vitest"}}"#);
    check(&[tested], Some("npm test"));
    check(&[tested, ("pnpm-lock.yaml", "")], Some("pnpm test"));
    check(&[tested, ("bun.lock", "")], Some("bun run test"));
    check(
        &[("package.json", r#"{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}"#)],
        Some("yarn test"),
    );
    check(
        &[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)],
        None,
    );
}

#[test]
fn pytest_runs_in_the_projects_own_environment() {
    let test = ("tests/test_a.py", "");
    check(&[test], Some("python3 -m pytest"));
    check(&[test, ("bin/pytest", "")], Some("pytest"));
    check(&[test, (".venv/bin/python", "")], Some(".venv/bin/python -m pytest"));
    check(&[test, (".venv/bin/python", ""), ("uv.lock", ""), ("bin/uv", "")], Some("uv run pytest"));
    check(&[("pyproject.toml", "[project]")], None);
}

#[test]
fn every_language_in_a_project_is_checked() {
    check(
        &[("Cargo.toml", "[workspace]\nmembers = []"), ("go.mod", "")],
        Some("cargo test --workspace && go test ./..."),
    );
    check(&[("pom.xml", ""), ("mvnw", "")], Some("./mvnw test"));
    check(&[("build.gradle.kts", "")], Some("gradle test"));
}

#[test]
fn an_included_makefile_may_hold_the_target() {
    for line in ["include mk/a.mk", "-include gone.mk mk/*.mk # rules", "include $(wildcard mk/*.mk)"] {
        check(&[("Makefile", line), ("mk/a.mk", "include Makefile b"), ("b", "test:")], Some("make test"));
    }
    check(&[("Makefile", "# include b"), ("b", "test:")], None);
}

#[test]
fn a_folder_named_test_does_not_make_the_target_up_to_date() {
    check(&[("Makefile", "test:"), ("test/a", "")], Some("make --eval=.PHONY:test test"));
    check(&[("Makefile", ".PHONY: all \\\n test\ntest:"), ("test/a", "")], Some("make test"));
}

#[test]
fn unittest_stands_in_for_a_missing_pytest_only_if_it_finds_every_test() {
    let case = "class T(unittest.TestCase): pass\n";
    let (test, package) = (("tests/test_a.py", case), ("tests/__init__.py", ""));
    check(&[("test_b.py", case), test, package], Some("python3 -m unittest"));
    check(&[test, (".venv/bin/python", "")], Some(".venv/bin/python -m unittest discover -s tests"));
    check(
        &[test, package, ("tests/a b/c_test.py", case)],
        Some("python3 -m unittest && python3 -m unittest discover -s 'tests/a b' -p '*_test.py'"),
    );
    check(&[test, ("bin/pytest", "")], Some("pytest"));
    check(&[test, ("test_b.py", "def test_b(): pass")], Some("python3 -m pytest"));
    check(&[test, ("pytest.ini", "")], Some("python3 -m pytest"));
}
