//! The check that a project's files imply.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::config::Environment;

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// The command that tests the project in `folder`. Where several languages have tests, all must pass.
pub fn implied_check(folder: &Path, environment: &Environment) -> Option<String> {
    let project = Project { folder, environment };
    // A `test` target is the project's own word on how it is tested.
    project.make().or_else(|| {
        let found = [project.cargo(), project.node(), project.pytest(), project.go(), project.jvm()];
        Some(found.into_iter().flatten().collect::<Vec<_>>().join(" && ")).filter(|check| !check.is_empty())
    })
}

struct Project<'a> {
    folder: &'a Path,
    environment: &'a Environment,
}

impl Project<'_> {
    fn make(&self) -> Option<String> {
        let makefile =
            ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(|name| self.text(name))?;
        let is_test_rule = |line: &str| {
            line.split_once(':').is_some_and(|(targets, rest)| {
                !line.starts_with('\t')
                    && !targets.contains(['#', '='])
                    && !rest.trim_start_matches(':').starts_with('=')
                    && targets.split_whitespace().any(|target| target == "test")
            })
        };
        makefile.lines().any(is_test_rule).then(|| "make test".into())
    }

    fn cargo(&self) -> Option<String> {
        let manifest: toml::Table = self.text("Cargo.toml")?.parse().unwrap_or_default();
        let has_members =
            manifest.get("workspace").is_some_and(|workspace| workspace.get("members").is_some());
        Some(if has_members { "cargo test --workspace" } else { "cargo test" }.into())
    }

    fn node(&self) -> Option<String> {
        let package: Value = serde_json::from_str(&self.text("package.json")?).ok()?;
        let declared = package["packageManager"].as_str().and_then(|manager| manager.split('@').next());
        let locks =
            [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock"), ("bun", "bun.lockb")];
        let manager = declared
            .or_else(|| locks.into_iter().find(|(_, lock)| self.has(lock)).map(|(manager, _)| manager));
        // `npm init` writes a script that only says there are no tests.
        let script =
            package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"));
        let command = match (manager, script.filter(|script| !script.trim().is_empty())) {
            (Some("bun"), None) => "bun test",
            (_, None) => return None,
            (Some("bun"), _) => "bun run test",
            (Some("pnpm"), _) => "pnpm test",
            (Some("yarn"), _) => "yarn test",
            _ => "npm test",
        };
        // Without this it would wait for changes for ever.
        let watches = script.is_some_and(|script| script.contains("react-scripts test"));
        Some(format!("{}{command}", if watches { "CI=true " } else { "" }))
    }

    fn pytest(&self) -> Option<String> {
        let mentions = |name| self.text(name).is_some_and(|text| text.contains("pytest"));
        let configured = ["pytest.ini", "pytest.toml", "conftest.py"].into_iter().any(|name| self.has(name))
            || ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().any(mentions);
        let is_test =
            |name: &str| name.ends_with("_test.py") || (name.ends_with(".py") && name.starts_with("test_"));
        let holds_tests = |folder| {
            let mut entries = fs::read_dir(self.folder.join(folder)).into_iter().flatten().flatten();
            entries.any(|entry| {
                entry.file_name().to_str().is_some_and(|name| is_test(name) || name == "conftest.py")
            })
        };
        if !configured && ![".", "tests", "test", "tests/unit"].into_iter().any(holds_tests) {
            return None;
        }
        if self.has("uv.lock") && self.on_path("uv").is_some() {
            return Some("uv run pytest".into());
        }
        if let Some(venv) = [".venv", "venv"].into_iter().find(|venv| self.has(&format!("{venv}/bin/python")))
        {
            return Some(format!("{venv}/bin/python -m pytest"));
        }
        // As a module it finds the project's own code, but one installed on its own is no module of python3.
        let stands_alone =
            self.on_path("pytest").is_some_and(|folder| Some(folder) != self.on_path("python3"));
        Some(if stands_alone { "pytest" } else { "python3 -m pytest" }.into())
    }

    fn go(&self) -> Option<String> {
        self.has("go.mod").then(|| "go test ./...".into())
    }

    fn jvm(&self) -> Option<String> {
        let gradle = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
        let command = if self.has("pom.xml") {
            if self.has("mvnw") { "./mvnw test" } else { "mvn test" }
        } else if gradle.into_iter().any(|name| self.has(name)) {
            if self.has("gradlew") { "./gradlew test" } else { "gradle test" }
        } else {
            return None;
        };
        Some(command.into())
    }

    fn has(&self, name: &str) -> bool {
        self.folder.join(name).is_file()
    }

    fn text(&self, name: &str) -> Option<String> {
        let mut bytes = Vec::new();
        let file = self.has(name).then(|| File::open(self.folder.join(name)))?.ok()?;
        file.take(MAX_MANIFEST_BYTES).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
    }

    /// The position of the first folder on `PATH` that has `program`.
    fn on_path(&self, program: &str) -> Option<usize> {
        self.environment.path().position(|folder| folder.join(program).is_file())
    }
}

#[cfg(test)]
mod tests {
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
        assert_eq!(implied_check(folder.path(), &environment).as_deref(), expected);
    }

    #[test]
    fn only_a_real_test_target_implies_make() {
        check(
            &[("Makefile", "\u{feff}lint test:: all\r\n\ttrue\r\n"), ("Cargo.toml", "")],
            Some("make test"),
        );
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
}
