//! Finding the toolchains that the client's `PATH` and variables lead to.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::project::Loan;
use super::survey::{Place, Resolved, Survey, read_small, resolve};
use super::{SYSTEM, Source, caches, is_system};

/// Version managers' data, which their shims reach by no link: the variable, and the default place.
const MANAGERS: &[(&str, Place, &str)] = &[
    ("ASDF_DATA_DIR", Place::HOME, ".asdf"),
    ("FNM_DIR", Place::DATA, "fnm"),
    ("MISE_DATA_DIR", Place::DATA, "mise"),
    ("NVM_DIR", Place::HOME, ".nvm"),
    ("PYENV_ROOT", Place::HOME, ".pyenv"),
    ("RBENV_ROOT", Place::HOME, ".rbenv"),
    ("RUSTUP_HOME", Place::HOME, ".rustup"),
    ("SDKMAN_DIR", Place::HOME, ".sdkman"),
    ("UV_PYTHON_INSTALL_DIR", Place::DATA, "uv/python"),
    ("VOLTA_HOME", Place::HOME, ".volta"),
];

/// Variables that name a toolchain, or the certificates that its downloads need.
const POINTERS: &[&str] = &[
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GOROOT",
    "JAVA_HOME",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "RUST_SRC_PATH",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// Shows the toolchains, and gives their folders.
pub fn add(survey: &mut Survey<'_>, loans: &[Loan]) -> Vec<PathBuf> {
    let mut finder =
        Finder { tool_homes: caches::tool_homes(survey).collect(), survey, roots: BTreeSet::new() };
    for &(variable, place, name) in MANAGERS {
        let data = finder.survey.variable(variable).unwrap_or_else(|| finder.survey.locate(place).join(name));
        if finder.add_named(&data) {
            finder.survey.moved_home.variables.push((variable, Some(data)));
        }
    }
    for path in POINTERS.iter().filter_map(|name| finder.survey.variable(name)).collect::<Vec<_>>() {
        finder.add_named(&path);
    }
    // Where `pip install --user` puts the code of the programs in `~/.local/bin`.
    finder.add_named(&finder.survey.home.join(".local/lib"));
    let environment = finder.survey.environment;
    for folder in environment.path().collect::<BTreeSet<_>>() {
        finder.add_programs(&folder);
    }
    let venvs = [".venv", "venv"].map(|name| finder.survey.workspace.join(name));
    let lent = loans.iter().map(|loan| loan.from.clone());
    for venv in venvs.into_iter().chain(lent).chain(finder.survey.variable("VIRTUAL_ENV")) {
        finder.add_python_of(&venv);
    }
    finder.roots.into_iter().collect()
}

struct Finder<'a, 'b> {
    survey: &'a mut Survey<'b>,
    /// Folders such as `~/.cargo`, which hold credentials and state beside their `bin`.
    tool_homes: Vec<PathBuf>,
    roots: BTreeSet<PathBuf>,
}

impl Finder<'_, '_> {
    fn add_named(&mut self, path: &Path) -> bool {
        let found = self.survey.trace(path).filter(|found| found.real.exists());
        found.is_some_and(|found| self.add_first(&found, &[&found.real]).is_some())
    }

    /// Adds a folder of `PATH`, and whatever its links lead to.
    fn add_programs(&mut self, folder: &Path) {
        let Some(found) = self.survey.trace(folder).filter(|found| found.real.is_dir()) else { return };
        let folder = found.real.as_path();
        let root = self.add_first(&found, &[prefix(folder), folder]);
        // A distribution's own programs lead nowhere else, and there are thousands.
        if root.is_none() || is_system(folder) && !folder.starts_with("/usr/local") {
            return;
        }
        let depth = usize::from(root.as_deref() != Some(folder));
        let links = fs::read_dir(folder).into_iter().flatten().flatten();
        for link in links.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let climbs =
                |target: &Path| target.components().filter(|part| *part == Component::ParentDir).count();
            if link.path().read_link().is_ok_and(|target| target.is_absolute() || climbs(&target) > depth) {
                self.add_program(&link.path());
            }
        }
    }

    fn add_program(&mut self, link: &Path) {
        let Some(found) = self.survey.trace(link).filter(|found| found.real.is_file()) else { return };
        let program = found.real.as_path();
        let packages = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        let installation = program.parent().filter(|folder| folder.ends_with("bin")).map(prefix);
        self.add_first(&found, &[packages.or(installation).unwrap_or(program), program]);
    }

    /// A command can write anything in a venv, so only a real installation of Python is accepted.
    fn add_python_of(&mut self, venv: &Path) {
        let Some(settings) = read_small(&venv.join("pyvenv.cfg")) else { return };
        let home =
            settings.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "home");
        let by_settings = home.and_then(|(_, folder)| resolve(Path::new(folder.trim())));
        for found in by_settings.into_iter().chain(resolve(&venv.join("bin/python"))) {
            if let Some(root) = found.real.ancestors().skip(1).take(2).find(|root| is_python(root)) {
                self.add_first(&found, &[root]);
            }
        }
    }

    /// Shows the first of the candidates that is narrow enough, with the links that led to it.
    fn add_first(&mut self, found: &Resolved, candidates: &[&Path]) -> Option<PathBuf> {
        let survey = &*self.survey;
        let root = candidates.iter().find(|&&root| {
            !survey.is_too_wide(root)
                && !survey.is_hidden(root)
                && !survey.is_tainted(root)
                && !survey.workspace.starts_with(root)
                && !self.tool_homes.iter().any(|home| home == root)
        })?;
        self.survey.keep_links(found);
        if !SYSTEM.iter().any(|folder| Path::new(folder) == *root) && self.roots.insert(root.into()) {
            self.survey.wish(root, Source::ReadOnly);
            self.add_python_of(root);
        }
        Some(root.into())
    }
}

/// The installation that a folder of programs belongs to.
fn prefix(folder: &Path) -> &Path {
    let conventional = ["bin", "sbin", "shims", "condabin"].iter().any(|name| folder.ends_with(name));
    folder.parent().filter(|_| conventional).unwrap_or(folder)
}

/// Python itself finds its installation by this file.
fn is_python(root: &Path) -> bool {
    let libraries = fs::read_dir(root.join("lib")).into_iter().flatten().flatten();
    libraries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"py"))
        .any(|entry| entry.path().join("os.py").is_file())
}
