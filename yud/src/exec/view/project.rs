//! The workspace, or the copy that stands in for it, and what either borrows from the user's tree.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Source;
use super::survey::{Resolved, Survey, read_small, resolve};
use crate::exec::homes::subfolders;
use crate::exec::{Mode, Spec};

/// An ignored folder or file of the user's tree, and its place in a copy.
pub struct Loan {
    pub from: PathBuf,
    /// Relative.
    pub path: PathBuf,
}

/// The real path of the folder that holds the files that commands work on.
pub fn root(spec: &Spec) -> Option<PathBuf> {
    spec.stand_in.as_ref().unwrap_or(&spec.workspace).canonicalize().ok()
}

/// The real path of the user's tree, if it lends something to another.
pub(super) fn lender(spec: &Spec) -> Option<PathBuf> {
    let from = spec.lent.from.canonicalize().ok().filter(|_| !spec.lent.paths.is_empty());
    from.filter(|from| Some(from) != root(spec).as_ref())
}

/// Those of the lent paths that exist, lead through no link that a command could have left, and hold
/// nothing hidden.
pub fn loans(spec: &Spec) -> Vec<Loan> {
    let Some((lender, root)) = lender(spec).zip(root(spec)) else { return Vec::new() };
    let hidden: Vec<_> = spec.hidden.iter().filter_map(|folder| Some(resolve(folder)?.real)).collect();
    let is_plain = |path: &Path| path.canonicalize().is_ok_and(|real| real == path);
    let is_lendable = |Loan { from, path }: &Loan| {
        let overlaps = |hidden: &PathBuf| {
            hidden.starts_with(from) || from.starts_with(hidden) && !lender.starts_with(hidden)
        };
        path.file_name().is_some()
            && path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"))
            && is_plain(from)
            && root.join(path).parent().is_some_and(|folder| is_plain(folder) && folder.is_dir())
            && !hidden.iter().any(overlaps)
    };
    let asked = spec.lent.paths.iter().map(|path| Loan { from: lender.join(path), path: path.clone() });
    asked.filter(is_lendable).collect()
}

impl Loan {
    /// Whether the copy has nothing of its own in this place.
    pub fn is_wanted_in(&self, root: &Path) -> bool {
        let place = root.join(&self.path);
        match place.symlink_metadata() {
            Ok(found) => {
                found.is_dir() && fs::read_dir(place).is_ok_and(|mut entries| entries.next().is_none())
            }
            Err(_) => true,
        }
    }

    /// Whether it is of use read-only, and at its own path does not lead back to the user's code.
    pub fn can_be_linked(&self) -> bool {
        let Some(lender) = self.from.ancestors().nth(self.path.components().count()) else { return false };
        holds_packages(&self.from) && !has_editable_install(&self.from, lender)
    }
}

/// Whether a folder holds installed packages, which a build reads and need not write.
pub fn holds_packages(folder: &Path) -> bool {
    folder.ends_with("node_modules") && folder.is_dir() || folder.join("pyvenv.cfg").is_file()
}

fn has_editable_install(venv: &Path, of: &Path) -> bool {
    let sites = subfolders(&venv.join("lib")).filter_map(|lib| fs::read_dir(lib.join("site-packages")).ok());
    let redirects = |name: &str| name.ends_with(".pth") || name.starts_with("__editable__");
    sites
        .flatten()
        .flatten()
        .filter(|entry| redirects(&entry.file_name().to_string_lossy()))
        .any(|entry| read_small(&entry.path()).is_some_and(|text| text.contains(&*of.to_string_lossy())))
}

pub(super) fn add(
    survey: &mut Survey<'_>,
    spec: &Spec,
    workspace: Resolved,
    git_dirs: &[PathBuf],
    root: &Path,
) {
    let (at, loans) = (workspace.real.clone(), loans(spec));
    let access = match spec.mode {
        _ if spec.stand_in.is_some() => Source::ReadOnly,
        Mode::ReadOnly => Source::ReadOnly,
        Mode::Workspace | Mode::Container | Mode::Off => Source::Writable,
    };
    if let Some(lender) = lender(spec).filter(|lender| *lender != at) {
        redirect(survey, &lender, root, &loans);
    }
    if spec.stand_in.is_some() {
        close_real_tree(survey, git_dirs);
        survey.place(workspace, Source::StandIn(root.into()));
    } else {
        survey.place(workspace, access.clone());
    }
    for dir in git_dirs.iter().filter(|dir| **dir != at) {
        survey.wish(dir, access.clone());
    }
    if let Some(objects) = &spec.lent.objects {
        survey.wish(objects, Source::ReadOnly);
    }
    if let Some(quarters) = &spec.lent.quarters {
        survey.wish(quarters, Source::Writable);
    }
    for loan in loans.iter().filter(|loan| loan.from.is_dir() && loan.is_wanted_in(root)) {
        survey.wish(at.join(&loan.path), Source::Lent(loan.from.clone()));
    }
}

/// Leaves a stand-in's commands no way to write the files or the repository that it stands in for.
fn close_real_tree(survey: &mut Survey<'_>, git_dirs: &[PathBuf]) {
    let workspace = survey.workspace.clone();
    survey.wishes.retain(|(path, _)| !path.starts_with(&workspace));
    for (path, source) in &mut survey.wishes {
        let overlaps = |real: &PathBuf| real.starts_with(&*path) || path.starts_with(real);
        if *source == Source::Writable && git_dirs.iter().chain([&workspace]).any(overlaps) {
            *source = Source::ReadOnly;
        }
    }
    let pointer = workspace.join(".git");
    if pointer.symlink_metadata().is_ok_and(|found| found.is_file()) {
        survey.wish(pointer, Source::ReadOnly);
    }
}

/// Scripts and editable installs in what is lent name the user's tree, so its paths lead to the workspace.
fn redirect(survey: &mut Survey<'_>, lender: &Path, root: &Path, loans: &[Loan]) {
    let workspace = survey.workspace.clone();
    survey.wishes.retain(|(path, _)| !path.starts_with(lender));
    survey.wish(lender, Source::Hidden);
    let present = fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.file_name());
    for name in present.chain(loans.iter().filter_map(|loan| Some(loan.path.iter().next()?.into()))) {
        if name != ".git" && !workspace.starts_with(lender.join(&name)) {
            survey.wish(lender.join(&name), Source::Link(workspace.join(name)));
        }
    }
}
