//! The files through which a command could make the user's git run a program.

use std::path::{Path, PathBuf};

use super::survey::{Place, Survey, read_small, resolve};
use crate::exec::homes::subfolders;

/// In every git folder, whether they exist yet or not.
const STEERING: &[&str] = &["commondir", "config", "config.worktree", "gitdir", "hooks"];

#[derive(Default)]
pub struct Protected {
    /// May be neither changed nor created, and the folders above them may not be renamed.
    pub paths: Vec<PathBuf>,
    /// The `.git` files of submodules and linked work trees. The folders above them stay ordinary.
    pub pointers: Vec<PathBuf>,
}

/// The real paths of those git folders that belong to the workspace.
///
/// A command can write a `.git` file that names any repository, so one outside must name the workspace too.
pub fn own_dirs(workspace: &Path, claimed: &[PathBuf]) -> Vec<PathBuf> {
    let mut dirs: Vec<_> = claimed.iter().filter_map(|dir| dir.canonicalize().ok()).collect();
    let outside = dirs.iter().filter(|dir| !dir.starts_with(workspace));
    let proven: Vec<_> =
        outside.filter(|dir| work_tree(dir).as_deref() == Some(workspace)).cloned().collect();
    dirs.retain(|dir| {
        let is_common = |linked: &PathBuf| linked.parent() == Some(&dir.join("worktrees"));
        dir.starts_with(workspace) || proven.contains(dir) || proven.iter().any(is_common)
    });
    // A repository that a command has damaged until git no longer knows it keeps its protection.
    let usual = workspace.join(".git");
    if !usual.is_symlink() && usual.join("config").exists() {
        dirs.push(usual);
    }
    dirs.sort();
    dirs.dedup();
    dirs
}

pub fn protected(survey: &Survey<'_>, git_dirs: &[PathBuf]) -> Protected {
    let workspace = &survey.workspace;
    let mut protected = Protected::default();
    protected.add(&workspace.join(".yu"));
    if git_dirs.is_empty() {
        return protected;
    }
    if !git_dirs.contains(&workspace.join(".git")) {
        protected.paths.push(workspace.join(".git"));
    }
    let personal = [survey.home.join(".gitconfig"), survey.locate(Place::CONFIG).join("git/config")];
    for config in personal {
        protected.add_named_in(&config, workspace, &survey.home);
    }

    let mut pending = git_dirs.to_vec();
    while let Some(dir) = pending.pop() {
        if !dir.join("HEAD").exists() && !dir.join("config").exists() {
            // Part of a submodule's name, which may hold slashes.
            pending.extend(subfolders(&dir));
            continue;
        }
        let tree = work_tree(&dir);
        for name in STEERING {
            protected.add(&dir.join(name));
        }
        // A common folder's settings also apply to this workspace.
        for tree in tree.iter().chain(git_dirs.contains(&dir).then_some(workspace)) {
            for config in ["config", "config.worktree"] {
                protected.add_named_in(&dir.join(config), tree, &survey.home);
            }
        }
        protected.pointers.extend(tree.map(|tree| tree.join(".git")).filter(|pointer| pointer.is_file()));
        pending.extend(["modules", "worktrees"].iter().flat_map(|name| subfolders(&dir.join(name))));
    }
    protected
}

impl Protected {
    /// Adds a path, and what it leads to if it is or passes through a link.
    fn add(&mut self, path: &Path) {
        if let Some(found) = resolve(path) {
            self.paths.extend(found.links().map(Path::to_owned));
            self.paths.push(found.real);
        }
    }

    /// Adds the hooks and the further settings that a settings file names.
    fn add_named_in(&mut self, config: &Path, tree: &Path, home: &Path) {
        for (key, value) in settings(config) {
            let value = value.strip_prefix("~").map_or(value.clone(), |rest| home.join(rest));
            if key == "core.hookspath" {
                self.add(&tree.join(value));
            } else if key.starts_with("include") && key.ends_with(".path") {
                self.add(&config.with_file_name(value));
            }
        }
    }
}

/// The work tree that a linked work tree's or a submodule's git folder names.
fn work_tree(dir: &Path) -> Option<PathBuf> {
    let named = match read_small(&dir.join("gitdir")) {
        Some(pointer) => Path::new(pointer.trim_end()).parent()?.to_owned(),
        None => settings(&dir.join("config")).into_iter().find(|(key, _)| key == "core.worktree")?.1,
    };
    dir.join(named).canonicalize().ok()
}

/// The settings in a file, as `section.key` in lower case. Unlike git, this opens no included file,
/// which a command could have made a pipe.
fn settings(config: &Path) -> Vec<(String, PathBuf)> {
    parse(&read_small(config).unwrap_or_default())
}

fn parse(text: &str) -> Vec<(String, PathBuf)> {
    let mut section = "";
    let mut settings = Vec::new();
    for mut line in text.lines().map(str::trim) {
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|line| line.rsplit_once(']')) {
            (section, line) = (header.split(' ').next().unwrap_or_default(), rest);
        }
        if let Some((key, value)) = line.split_once('=') {
            let value = match value.trim().strip_prefix('"') {
                Some(quoted) => quoted.split('"').next(),
                None => value.split(['#', ';']).next().map(str::trim),
            };
            settings
                .push((format!("{section}.{}", key.trim()).to_lowercase(), value.unwrap_or_default().into()));
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_read_from_git_s_settings() {
        let text = "[Core]\n\thooksPath = .husky/_ # why\n[includeIf \"gitdir:~/[w]/\"] path = \"a #b\"\n";
        assert_eq!(
            parse(text),
            [("core.hookspath".into(), ".husky/_".into()), ("includeif.path".into(), "a #b".into())]
        );
    }
}
