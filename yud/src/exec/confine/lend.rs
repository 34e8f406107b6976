//! Giving a copy of the user's tree what it borrows, and making do where nothing can be mounted.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::tree;
use crate::exec::Spec;
use crate::exec::view::project::{self, Loan};

/// A lent file is copied, so a larger one is left out.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// What tools write in `node_modules` as they run.
const NOT_LINKED: &[&str] = &[".cache", ".package-lock.json", ".tmp", ".vite", ".vite-temp"];

/// Copies the lent files, and makes an empty folder for each lent folder.
pub fn prepare(spec: &Spec) -> anyhow::Result<()> {
    each_wanted(spec, |root, loan| {
        let from = tree::open(&loan.from)?;
        let found = fs::metadata(tree::name_of(&from))?;
        if found.is_dir() {
            tree::make_folder(root, &loan.path)?;
        } else if found.is_file() && found.len() <= MAX_FILE_BYTES {
            let made = tree::make_file(root, &loan.path, &fs::read(tree::name_of(&from))?)?;
            let made = File::open(tree::name_of(&made))?;
            made.set_modified(found.modified()?)?;
            made.set_permissions(found.permissions())?;
        }
        Ok(())
    })
}

/// Fills the lent folders of packages with links, and gives the folders that those lead to.
pub fn link(spec: &Spec) -> anyhow::Result<Vec<PathBuf>> {
    each_wanted(
        spec,
        |root, loan| if loan.can_be_linked() { mirror(&loan.from, root, &loan.path) } else { Ok(()) },
    )?;
    Ok(project::loans(spec).into_iter().filter(Loan::can_be_linked).map(|loan| loan.from).collect())
}

/// Lets git find the repository from a stand-in that is not at the workspace's path.
pub fn point_to_repository(spec: &Spec) -> anyhow::Result<()> {
    if let Some((copy, git_dir)) = spec.stand_in.as_ref().zip(spec.git_dirs.first()) {
        let pointer = [b"gitdir: ", git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat();
        tree::make_file(tree::open(&copy.canonicalize()?)?.as_fd(), Path::new(".git"), &pointer)?;
    }
    Ok(())
}

fn each_wanted(spec: &Spec, lend: impl Fn(BorrowedFd<'_>, &Loan) -> io::Result<()>) -> anyhow::Result<()> {
    let Some(root) = project::root(spec) else { return Ok(()) };
    for loan in project::loans(spec).iter().filter(|loan| loan.is_wanted_in(&root)) {
        lend(tree::open(&root)?.as_fd(), loan)
            .with_context(|| format!("cannot lend {}", loan.from.display()))?;
    }
    Ok(())
}

/// Links entry by entry: git ignores `node_modules/` only as a folder, and the relative links in it to a
/// project's own packages must lead into the copy.
fn mirror(from: &Path, root: BorrowedFd<'_>, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, path) = (entry.file_name(), entry.path());
        let holds_links = name == ".bin" || name.as_encoded_bytes().starts_with(b"@");
        if holds_links && entry.file_type()?.is_dir() {
            mirror(&path, root, &to.join(name))?;
        } else if !NOT_LINKED.iter().any(|written| name == *written) {
            tree::make_link(root, &to.join(name), &path.read_link().unwrap_or(path))?;
        }
    }
    Ok(())
}

/// Turns paths of the user's tree into those of its copy, where the copy cannot be mounted in its place.
#[derive(Default)]
pub struct Relocation {
    from: Vec<PathBuf>,
    to: PathBuf,
}

impl Relocation {
    pub fn of(spec: &Spec) -> Self {
        let to = spec.stand_in.as_ref().unwrap_or(&spec.workspace).clone();
        let lender = (!spec.lent.paths.is_empty()).then_some(&spec.lent.from);
        Self { from: [&spec.workspace].into_iter().chain(lender).cloned().collect(), to }
    }

    pub fn path(&self, path: &Path) -> PathBuf {
        match self.from.iter().find_map(|from| path.strip_prefix(from).ok()) {
            Some(rest) if !path.starts_with(&self.to) => self.to.iter().chain(rest).collect(),
            _ => path.into(),
        }
    }

    /// A variable's value, which may be a list of paths.
    pub fn value(&self, value: &OsStr) -> OsString {
        let parts = std::env::split_paths(value).map(|path| self.path(&path).into_os_string().into_vec());
        OsString::from_vec(parts.collect::<Vec<_>>().join(&b':'))
    }
}
