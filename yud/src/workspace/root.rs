//! Where a run may work.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use yu_proto::Problem;

use super::git_dirs::{self, GitDirs};
use super::paths::real_path;

/// The git work tree around a client's directory, or that directory. All its paths are canonical.
#[derive(Debug, Clone)]
pub struct Workspace(Arc<Places>);

#[derive(Debug, Clone)]
struct Places {
    root: PathBuf,
    directory: PathBuf,
    home: Option<PathBuf>,
    git: Option<GitDirs>,
    hidden: Vec<PathBuf>,
}

impl Workspace {
    pub fn discover(directory: &Path, home: Option<&Path>) -> Result<Self, Problem> {
        const HINT: &str = "Change to a project's folder, or name one with --workspace.";
        let unusable = |path: &Path, why: &str| {
            Problem::invalid(format!("cannot use {} as the workspace: {why}", path.display())).hint(HINT)
        };
        if directory.as_os_str().is_empty() {
            return Err(Problem::invalid("the request names no folder")
                .hint("Set `directory` in its `caller` or `project`."));
        }
        if !directory.is_absolute() {
            return Err(unusable(directory, "the path is not absolute"));
        }
        let directory = directory.canonicalize().map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => unusable(directory, "it does not exist"),
            _ => unusable(directory, &error.to_string()),
        })?;
        if !directory.is_dir() {
            return Err(unusable(&directory, "it is not a folder"));
        }
        let home = home.filter(|home| home.is_absolute()).and_then(|home| real_path(home).ok());
        let holds_home = |folder: &Path| home.as_deref().unwrap_or(Path::new("/")).starts_with(folder);
        if holds_home(&directory) {
            return Err(unusable(&directory, "it is your home folder, or lies above it"));
        }
        // Stopping below the home keeps a repository of dotfiles from claiming every folder.
        let mut candidates = directory.ancestors().take_while(|folder| !holds_home(folder));
        let root = candidates.find(|folder| git_dirs::is_work_tree(folder)).unwrap_or(&directory).to_owned();
        let git = GitDirs::of(&root);
        Ok(Self(Arc::new(Places { root, directory, home, git, hidden: Vec::new() })))
    }

    /// The workspace that was once discovered at `root`, whatever has become a repository around it since.
    pub fn at(root: &Path) -> Self {
        let (directory, git) = (root.to_owned(), GitDirs::of(root));
        Self(Arc::new(Places { root: root.into(), directory, home: None, git, hidden: Vec::new() }))
    }

    /// The same workspace in a copy at `root`, with the client in `directory`.
    pub fn moved(&self, root: &Path, directory: PathBuf) -> Self {
        let (home, git) = (self.0.home.clone(), GitDirs::of(root));
        Self(Arc::new(Places { root: root.into(), directory, home, git, hidden: Vec::new() }))
    }

    /// Puts `folders` out of every file tool's reach. One that the workspace lies inside is
    /// passed over: the rest of it is out of reach already.
    #[must_use]
    pub fn hiding(mut self, folders: Vec<PathBuf>) -> Self {
        let Places { root, hidden, .. } = Arc::make_mut(&mut self.0);
        let real = folders.iter().filter_map(|folder| real_path(folder).ok());
        hidden.extend(real.filter(|folder| folder.starts_with(&root)));
        self
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// The client's directory, where relative paths resolve.
    pub fn directory(&self) -> &Path {
        &self.0.directory
    }

    /// The work tree's git folder, then the one it shares with other work trees if that differs.
    /// Empty outside git, and when the folder that `.git` names does not name this work tree in turn.
    pub fn git_dirs(&self) -> Vec<PathBuf> {
        let mut folders: Vec<_> =
            self.0.git.iter().flat_map(|git| [&git.own, &git.common]).cloned().collect();
        folders.dedup();
        folders
    }

    /// Where git and yu find their settings and hooks, with links resolved. Some may not exist yet.
    pub fn protected(&self) -> Vec<PathBuf> {
        let Places { root, home, git, .. } = &*self.0;
        let mut places = vec![root.join(".git"), root.join(".yu")];
        places.extend(self.git_dirs());
        places.extend(git.iter().flat_map(|git| git.hook_folders(root, home.as_deref())));
        let real = places.iter().filter_map(|place| real_path(place).ok());
        let mut places: Vec<_> = real.filter(|place| !root.starts_with(place)).collect();
        places.sort();
        places.dedup();
        places
    }

    /// The real path of a file that the project offers the model, such as its instructions.
    /// `None` unless it is the project's own: a repository could link that name to any of the user's files.
    pub fn own_file(&self, path: &Path) -> Option<PathBuf> {
        let real = self.root().join(path).canonicalize().ok()?;
        let is_gits = real.strip_prefix(self.root()).ok()?.iter().any(|part| part == ".git");
        (real.is_file() && !is_gits && !self.hides(&real)).then_some(real)
    }

    /// Whether the canonical, absolute `path` lies in one of the folders given to [`Self::hiding`].
    pub fn hides(&self, path: &Path) -> bool {
        self.0.hidden.iter().any(|folder| path.starts_with(folder))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::workspace::fixture::{Fixture, assert_refused};

    /// Runs `script` in an empty folder, and discovers from `start`, with `home` as the home.
    #[track_caller]
    fn check(script: &str, start: &str, root: &str, git_dirs: &[&str]) {
        let scratch = tempfile::TempDir::new().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let prelude =
            "git() { command git -c user.name=a -c user.email=a@b -c protocol.file.allow=always \"$@\"; }
            repo() { git init -q \"$@\"; git -C \"$1\" commit -q --allow-empty -m first; }";
        let mut bash = Command::new("bash");
        bash.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&top);
        let output = bash.args(["-ec", &format!("{prelude}\n{script}")]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let workspace = Workspace::discover(&top.join(start), Some(&top.join("home"))).unwrap();
        let git_dirs: Vec<_> = git_dirs.iter().map(|folder| top.join(folder)).collect();
        assert_eq!((workspace.root(), workspace.git_dirs()), (&*top.join(root), git_dirs));
    }

    #[test]
    fn the_root_is_the_work_tree_around_the_directory() {
        check("repo r; mkdir -p r/a/.git; ln -s r/a link", "link", "r", &["r/.git"]);
        check("repo r --object-format=sha256", "r", "r", &["r/.git"]);
        check("repo r; git -C r worktree add -q ../w", "w", "w", &["r/.git/worktrees/w", "r/.git"]);
        check("repo r; repo s; git -C r submodule -q add ../s", "r/s", "r/s", &["r/.git/modules/s"]);
    }

    #[test]
    fn a_plain_folder_is_its_own_root_even_under_a_home_in_git() {
        check("mkdir -p a/b", "a/b", "a/b", &[]);
        check("repo home; mkdir home/notes", "home/notes", "home/notes", &[]);
    }

    #[test]
    fn a_git_folder_that_belongs_to_another_work_tree_is_not_ours() {
        check("repo r; mkdir w; echo 'gitdir: ../r/.git' > w/.git", "w", "w", &[]);
        check("repo r; mkdir w; ln -s ../r/.git w/.git", "w", "w", &[]);
        check("repo r; git -C r worktree add -q ../w; cp -r w copy", "copy", "copy", &[]);
        check("repo r; repo w; echo ../../r/.git > w/.git/commondir", "w", "w", &["w/.git"]);
    }

    #[test]
    fn unusable_directories_are_refused_with_the_cause() {
        let Fixture { root, .. } = &Fixture::new(&[("home/file", "")]);
        let discover = |path| Workspace::discover(&root.join(path), Some(&root.join("home")));
        assert_refused(discover("home"), "home folder");
        assert_refused(discover(""), "home folder");
        assert_refused(discover("missing"), "does not exist");
        assert_refused(discover("home/file"), "not a folder");
        assert_refused(Workspace::discover(Path::new("/"), None), "home folder");
    }
}
