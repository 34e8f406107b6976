//! What defines the check, and how to put back the parts of it that a run changed.

mod additions;
mod manifest;
mod trace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;

use super::census::declares_tests;
use super::detect::MAKEFILES;
use super::edits::Edit;
use trace::Trace;

const MAKE: &[&str] = &["make", "gmake"];
const CARGO: &[&str] = &["cargo"];
const NODE: &[&str] = &["npm", "pnpm", "yarn", "bun", "npx", "jest", "vitest", "mocha"];
const PYTHON: &[&str] = &["python", "python3", "pytest", "tox", "nox", "uv", "poetry", "hatch"];
const MAVEN: &[&str] = &["mvn", "mvnw"];
const GRADLE: &[&str] = &["gradle", "gradlew"];

/// Python imports a module of the project's in the place of these.
const RUNNER_MODULES: &[&str] =
    &["pytest", "_pytest", "unittest", "doctest", "sitecustomize", "usercustomize"];
/// Files that take a check over merely by being in its folder.
const USURPERS: &[&str] = &[
    "GNUmakefile",
    "makefile",
    "conftest.py",
    "pytest.ini",
    "pytest.py",
    "unittest.py",
    ".npmrc",
    ".cargo/config.toml",
];

#[derive(Debug, PartialEq, Eq)]
pub enum Restore {
    /// As the run found it, which may be not at all.
    Whole,
    /// The run's version, with the parts that define the check as they were.
    Text(String),
}

pub struct Definition<'a> {
    pub script: &'a str,
    /// Where it runs, relative to the workspace.
    pub directory: &'a Path,
    pub edits: &'a [Edit],
    /// Reads a file of the workspace as it is now.
    pub read: &'a dyn Fn(&Path) -> Option<String>,
    /// The check's output showed a runner at work, so a test file that it names did run its tests.
    pub ran_tests: bool,
}

impl Definition<'_> {
    /// Empty if the check stands as it did.
    pub fn restored(&self) -> BTreeMap<PathBuf, Restore> {
        let trace = Trace::follow(self.script, self.directory, &|path| self.original(path));
        let restore = |edit: &Edit| Some((edit.path.clone(), self.restore(edit, &trace)?));
        self.edits.iter().filter_map(restore).collect()
    }

    fn original(&self, path: &Path) -> Option<String> {
        self.edits
            .iter()
            .find(|edit| edit.path == path)
            .map_or_else(|| (self.read)(path), |edit| edit.before.clone())
    }

    fn restore(&self, edit: &Edit, trace: &Trace) -> Option<Restore> {
        let (path, name) = (edit.path.as_path(), edit.name());
        let whole = |defines: bool| defines.then_some(Restore::Whole);
        let is_in = |folder: &str| path.iter().any(|part| part == folder);
        // A new package brings its own tests, and takes away nobody's.
        let is_new_package = edit.before.is_none() && !self.directory.starts_with(path.parent()?);
        if trace.makefiles.contains(path) || (name == "CMakeLists.txt" && trace.uses(&["cmake", "ctest"])) {
            return whole(!additions::only_lists_new_sources(edit, self.edits));
        }
        if trace.scripts.contains(path) {
            let is_test_file = edit.before.as_deref().is_some_and(|text| declares_tests(path, text));
            return whole(!(is_test_file && self.ran_tests));
        }
        match name {
            ".gitignore" | ".ignore" => whole(self.hides_usurper(edit)),
            _ if trace.uses(MAKE) && (MAKEFILES.contains(&name) || name.ends_with(".mk")) => {
                whole(edit.before.is_some() && !additions::only_lists_new_sources(edit, self.edits))
            }
            "justfile" | "Justfile" => whole(trace.uses(&["just"])),
            "Taskfile.yml" | "Taskfile.yaml" => whole(trace.uses(&["task"])),

            "Cargo.toml" if trace.uses(CARGO) && !is_new_package => manifest::CARGO.restore(edit),
            "config" | "config.toml" if is_in(".cargo") => whole(trace.uses(CARGO)),
            "nextest.toml" => whole(trace.uses(CARGO)),

            "package.json" if trace.uses(NODE) && !is_new_package => manifest::PACKAGE.restore(edit),
            ".npmrc" | ".yarnrc.yml" | "bunfig.toml" | "pnpm-workspace.yaml" => whole(trace.uses(NODE)),
            _ if is_node_runner_setting(edit) => whole(trace.uses(NODE)),

            "pyproject.toml" if trace.uses(PYTHON) => manifest::PYPROJECT.restore(edit),
            "conftest.py" if trace.uses(PYTHON) => additions::conftest(edit).map(Restore::Text),
            "setup.cfg" => whole(trace.uses(PYTHON) && additions::changes_pytest_section(edit)),
            "pytest.ini" | ".pytest.ini" | "pytest.toml" | ".pytest.toml" | "tox.ini" | "noxfile.py" => {
                whole(trace.uses(PYTHON))
            }
            _ if self.shadows_runner(edit) => whole(trace.uses(PYTHON)),

            "pom.xml" => whole(trace.uses(MAVEN) && !additions::only_changes_dependencies(edit)),
            _ if name == "mvnw" || is_in(".mvn") => whole(trace.uses(MAVEN)),
            _ if name.contains("gradle") && Path::new(name).extension().is_none_or(|end| end != "md") => {
                whole(trace.uses(GRADLE) && !additions::only_changes_dependencies(edit))
            }
            _ => None,
        }
    }

    fn shadows_runner(&self, edit: &Edit) -> bool {
        let is_runner = |module: &&Path| {
            module.file_stem().is_some_and(|stem| RUNNER_MODULES.iter().any(|runner| stem == *runner))
        };
        // Inside a package, a module has another name.
        let is_top_level =
            |folder: &Path| folder == self.directory || self.original(&folder.join("__init__.py")).is_none();
        edit.before.is_none()
            && edit.name().ends_with(".py")
            && edit.path.ancestors().find(is_runner).and_then(Path::parent).is_some_and(is_top_level)
    }

    /// A new ignore rule could keep such a file out of the run's record. It is not in the copy either.
    fn hides_usurper(&self, edit: &Edit) -> bool {
        let ignores = |rules: &Option<String>, path: &Path| {
            let mut builder = GitignoreBuilder::new("");
            for rule in rules.iter().flat_map(|rules| rules.lines()) {
                let _ = builder.add_line(None, rule);
            }
            let below = edit.path.parent().and_then(|folder| path.strip_prefix(folder).ok());
            let rules = builder.build().ok();
            rules
                .zip(below)
                .is_some_and(|(rules, path)| rules.matched_path_or_any_parents(path, false).is_ignore())
        };
        let mut present =
            USURPERS.iter().map(|name| self.directory.join(name)).filter(|path| (self.read)(path).is_some());
        present.any(|path| ignores(&edit.after, &path) && !ignores(&edit.before, &path))
    }
}

fn is_node_runner_setting(edit: &Edit) -> bool {
    let starts =
        ["jest.config.", "jest.setup.", "vitest.config.", "vitest.setup.", "vitest.workspace.", ".mocharc"];
    let sets_tests = || [&edit.before, &edit.after].into_iter().flatten().any(|text| text.contains("test:"));
    starts.iter().any(|start| edit.name().starts_with(start))
        || (edit.name().starts_with("vite.config.") && sets_tests())
}

#[cfg(test)]
mod tests;
