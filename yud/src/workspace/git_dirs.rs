//! Finds a work tree's git folders from their layout alone, which holds for every format and owner.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

#[derive(Debug, Clone)]
pub struct GitDirs {
    pub own: PathBuf,
    pub common: PathBuf,
}

pub fn is_work_tree(folder: &Path) -> bool {
    let dot_git = folder.join(".git");
    is_git_dir(&dot_git) || path_in(&dot_git, "gitdir: ").is_some()
}

impl GitDirs {
    /// Anyone can write a `.git` file, so a folder outside `root` counts only if it points back.
    pub fn of(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let named = path_in(&dot_git, "gitdir: ").map_or_else(|| dot_git.clone(), |path| root.join(path));
        let own = named.canonicalize().ok().filter(|own| is_git_dir(own) && !root.starts_with(own))?;
        let leads_to = |path: Option<PathBuf>, wanted: &Path| {
            path.and_then(|path| own.join(path).canonicalize().ok()).is_some_and(|path| path == wanted)
        };
        // The shared folder is taken from the layout, not from `commondir`, which could name any.
        let worktrees = own.parent().filter(|parent| parent.ends_with("worktrees"));
        if let Some(common) = worktrees.and_then(Path::parent)
            && is_git_dir(common)
            && leads_to(path_in(&own.join("gitdir"), ""), &dot_git)
        {
            return Some(Self { common: common.to_owned(), own });
        }
        let is_submodule = || leads_to(setting(&own.join("config"), "core.worktree"), root);
        (own.starts_with(root) || is_submodule()).then(|| Self { common: own.clone(), own })
    }

    /// The default folder of hooks, and each that a settings file names.
    pub fn hook_folders(&self, root: &Path, home: Option<&Path>) -> Vec<PathBuf> {
        let mut files =
            vec![self.common.join("config"), self.own.join("config.worktree"), "/etc/gitconfig".into()];
        files.extend(home.iter().flat_map(|home| [home.join(".gitconfig"), home.join(".config/git/config")]));
        let named = files.iter().filter_map(|file| setting(file, "core.hooksPath"));
        let absolute = named.map(|path| match (path.strip_prefix("~"), home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => root.join(path),
        });
        absolute.chain([self.common.join("hooks")]).collect()
    }
}

fn is_git_dir(folder: &Path) -> bool {
    fs::symlink_metadata(folder.join("HEAD")).is_ok()
}

/// The path that follows `prefix` in one of git's one-line files.
fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let mut line = Vec::new();
    File::open(regular(file)?).ok()?.take(8192).read_to_end(&mut line).ok()?;
    Some(OsStr::from_bytes(line.lines().next()?.strip_prefix(prefix.as_bytes())?).into())
}

fn setting(file: &Path, name: &str) -> Option<PathBuf> {
    git2::Config::open(regular(file)?).and_then(|config| config.get_string(name)).ok().map(PathBuf::from)
}

/// Opening a pipe would block.
fn regular(file: &Path) -> Option<&Path> {
    file.is_file().then_some(file)
}
