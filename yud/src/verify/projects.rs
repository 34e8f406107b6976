//! The projects in a workspace that a run has to do with. Each brings its own check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Recipe;
use super::census::is_in_test_folder;
use super::detect::{Folder, MAKE_TEST, Makefiles, implied_check, stands_apart};
use super::edits::Edit;
use crate::config::{Environment, Settings};
use crate::workspace::Workspace;

const DEFAULT_LIMIT: Duration = Duration::from_secs(1800);
/// A project in one of these is material for the project around it.
const SAMPLES: &[&str] = &["examples", "fixtures", "templates", "third_party", "vendor"];

/// Folders, relative to the workspace, and their checks.
pub type Projects = BTreeMap<PathBuf, String>;

pub struct Finder {
    workspace: Workspace,
    environment: Environment,
    pub(super) limit: Duration,
}

impl Finder {
    pub fn new(workspace: &Workspace, settings: &Settings, environment: &Environment) -> Self {
        let limit = settings.command_limit().unwrap_or(DEFAULT_LIMIT);
        Self { workspace: workspace.clone(), environment: environment.clone(), limit }
    }

    /// The `fixed` check, with those of the other projects around the client's directory and the `edits`.
    /// Only the files that the run started with can imply one.
    pub(super) fn recipe(&self, fixed: Option<&Recipe>, edits: &[Edit]) -> Option<Recipe> {
        if fixed.is_some_and(Recipe::is_given) {
            return fixed.cloned();
        }
        let root = self.workspace.root();
        let here = self.workspace.directory().strip_prefix(root).ok()?;
        let at = |path| Folder { root, path, edits };
        let mut projects = fixed.map(|fixed| fixed.projects.clone()).unwrap_or_default();
        for (path, check) in projects.iter_mut().filter(|(_, check)| *check == MAKE_TEST) {
            // The run may have made something named `test`.
            *check = Makefiles::of(Folder { root, path, edits }).check().unwrap_or(MAKE_TEST).into();
        }
        let edited = edits.iter().flat_map(|edit| edit.path.ancestors().skip(1));
        // In this order, a folder comes before those in it.
        for path in BTreeSet::from_iter(edited.chain(here.ancestors())) {
            let outer: Vec<_> = path.ancestors().filter(|outer| projects.contains_key(*outer)).collect();
            let is_left_out =
                |outer: &&Path| *outer == path || (!here.starts_with(path) && is_sample(path, outer));
            if !outer.first().is_some_and(is_left_out)
                && let Some(check) = implied_check(at(path), &self.environment)
                && outer.iter().all(|outer| stands_apart(at(path), at(outer)))
            {
                projects.insert(path.into(), check);
            }
        }
        self.join(projects, here)
    }

    fn join(&self, projects: Projects, here: &Path) -> Option<Recipe> {
        let (first, only) = projects.first_key_value()?;
        let (folder, script) = if projects.len() == 1 {
            (first.as_path(), only.clone())
        } else {
            let part = |(folder, check): (&PathBuf, &String)| match from(Path::new(""), folder, check)? {
                part if part == *check => Some(part),
                part => Some(format!("({part})")),
            };
            (Path::new(""), projects.iter().map(part).collect::<Option<Vec<_>>>()?.join(" && "))
        };
        let directory = self.workspace.root().components().chain(folder.components()).collect();
        Some(Recipe { typed: from(here, folder, &script)?, script, directory, projects, limit: self.limit })
    }
}

fn is_sample(project: &Path, outer: &Path) -> bool {
    let below = project.strip_prefix(outer).unwrap_or(project);
    is_in_test_folder(&below.join("any")) || SAMPLES.iter().any(|name| below.iter().any(|part| part == *name))
}

/// What to type in `here` to run `script` in `folder`.
fn from(here: &Path, folder: &Path, script: &str) -> Option<String> {
    let shared = here.iter().zip(folder).take_while(|(left, right)| left == right).count();
    let up = here.iter().skip(shared).map(|_| "..".as_ref());
    let way = PathBuf::from_iter(up.chain(folder.iter().skip(shared)));
    let way = way.to_string_lossy();
    if way.is_empty() {
        return Some(script.into());
    }
    let not_an_option = if way.starts_with('-') { "./" } else { "" };
    Some(format!("cd {not_an_option}{} && {script}", shlex::try_quote(&way).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::fixture::Fixture;

    const MAKE: &str = "test:\n\ttrue\n";

    /// The check as typed in `here`, once the run has made `edit`.
    #[track_caller]
    fn check(files: &[(&str, &str)], here: &str, edit: (&str, &str, &str), expected: Option<&str>) {
        let fixture = Fixture::new(files);
        let workspace = Workspace::at(&fixture.root).moved(&fixture.root, fixture.root.join(here));
        let finder = Finder { workspace, environment: Environment::default(), limit: DEFAULT_LIMIT };
        let recipe = finder.recipe(None, &[Edit::new(&edit)]);
        assert_eq!(recipe.map(|recipe| recipe.typed).as_deref(), expected);
    }

    #[test]
    fn the_projects_around_the_client_and_the_changes_are_all_checked() {
        let (root, app, change) = (("Makefile", MAKE), ("my app/Makefile", MAKE), ("my app/a", "1", "2"));
        check(&[root, app], "", ("a", "1", "2"), Some("make test"));
        check(&[app], "", change, Some("cd 'my app' && make test"));
        check(&[root, app], "", change, Some("make test && (cd 'my app' && make test)"));
        check(
            &[root, app],
            "my app",
            ("a", "1", "2"),
            Some("cd .. && make test && (cd 'my app' && make test)"),
        );
        check(&[app, ("lib/a", "")], "lib", change, Some("cd '../my app' && make test"));
    }

    #[test]
    fn a_member_or_a_sample_is_left_to_the_project_around_it() {
        let change = ("app/a", "1", "2");
        let cargo = [("Cargo.toml", "[workspace]\nmembers = ['app']"), ("app/Cargo.toml", "")];
        check(&cargo, "app", change, Some("cd .. && cargo test --workspace"));
        check(
            &[("Makefile", "test:\n\tmake -C app test"), ("app/Makefile", MAKE)],
            "",
            change,
            Some("make test"),
        );
        check(&[("Makefile", MAKE), ("app/test_a.py", "")], "", change, Some("make test"));
        check(&[("Makefile", MAKE), ("tests/a/go.mod", "")], "", ("tests/a/b", "1", "2"), Some("make test"));
    }

    #[test]
    fn a_run_can_neither_add_a_check_nor_take_one_away() {
        check(&[("app/Makefile", MAKE)], "", ("app/Makefile", "", MAKE), None);
        check(&[], "", ("app/Makefile", MAKE, ""), Some("cd app && make test"));
    }
}
