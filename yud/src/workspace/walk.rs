//! Which files count, and the quick way to visit them.

use std::fs::{File, FileType};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ignore::{DirEntry, WalkBuilder, WalkState};
use rustix::fs::OFlags;

use super::paths::open_without_links;
use super::{Workspace, git_dirs};

/// Starting and stopping threads takes longer than visiting this many entries.
const SMALL_TREE: usize = 256;

/// Walks the workspace at `root`: hidden files count; ignored files and `.git` do not. Ignore files
/// above the root have no say. A later `filter_entry` replaces the rule on `.git`, and must repeat it.
pub fn walker(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).parents(false).current_dir(root).filter_entry(is_not_git);
    // Only when git is required do a repository's rules stop at a repository nested in it.
    builder.require_git(git_dirs::is_work_tree(root));
    builder
}

fn is_not_git(entry: &DirEntry) -> bool {
    entry.file_name() != ".git"
}

/// Anything but a folder, met by [`Workspace::visit`].
pub struct Found<'a> {
    /// Relative to the root.
    pub path: &'a Path,
    pub kind: FileType,
    root: &'a File,
}

impl Found<'_> {
    pub fn open(&self) -> io::Result<File> {
        open_without_links(self.root, self.path, OFlags::RDONLY)
    }
}

impl Workspace {
    /// Visits the files that count at or under the resolved path `start`, in no order, with one
    /// visitor for each thread. A `start` that is itself ignored is visited, as it was asked for.
    pub fn visit<V>(&self, start: &Path, visitor: impl Fn() -> V) -> io::Result<()>
    where
        V: FnMut(Found) + Send,
    {
        let root = &self.open(Path::new(""), OFlags::PATH)?;
        let prefix = self.root().as_os_str().len() + 1;
        let offer = |visitor: &mut V, entry: &DirEntry| {
            if let Some(kind) = entry.file_type().filter(|kind| !kind.is_dir()) {
                let path = std::ffi::OsStr::from_bytes(&entry.path().as_os_str().as_bytes()[prefix..]);
                visitor(Found { path: path.as_ref(), kind, root });
            }
        };
        let walk = self.walker_to(start, self.open(start, OFlags::PATH)?.metadata()?.is_dir());
        let first: Vec<_> = walk.build().flatten().take(SMALL_TREE).collect();
        if first.len() < SMALL_TREE {
            let mut visitor = visitor();
            first.iter().for_each(|entry| offer(&mut visitor, entry));
            return Ok(());
        }
        walk.build_parallel().run(|| {
            let (mut visitor, offer) = (visitor(), &offer);
            Box::new(move |entry| {
                entry.iter().for_each(|entry| offer(&mut visitor, entry));
                WalkState::Continue
            })
        });
        Ok(())
    }

    pub fn ignores_folder(&self, folder: &Path) -> bool {
        walker(self.root()).build_matchers().iter_mut().any(|rules| rules.matched(folder, true).is_ignore())
    }

    /// Tells whether a walk would pass over the file at a resolved path. Each folder's rules are read once.
    pub fn ignores(&self) -> impl FnMut(&Path) -> bool + use<> {
        let mut matchers = walker(self.root()).build_matchers();
        move |path| matchers.iter_mut().any(|rules| rules.matched(path, false).is_ignore())
    }

    /// Comes down from the root where it can, so that the ignore files on the way apply.
    fn walker_to(&self, start: &Path, is_dir: bool) -> WalkBuilder {
        let target = self.root().join(start);
        let mut depth = start.iter().count();
        let mut walk = walker(self.root());
        if !is_dir || (depth > 0 && self.ignores_folder(start)) {
            (walk, depth) = (walker(&target), 0);
            walk.require_git(false);
        }
        let workspace = self.clone();
        walk.filter_entry(move |entry| {
            let on_the_way = entry.depth() > depth || target.starts_with(entry.path());
            on_the_way && is_not_git(entry) && !workspace.hides(entry.path())
        });
        walk
    }
}

#[cfg(test)]
mod tests {
    use crate::workspace::fixture::Fixture;

    #[test]
    fn ignore_files_apply_with_or_without_git_but_not_from_above_the_root() {
        let fixture =
            Fixture::new(&[("../.gitignore", "*"), (".gitignore", "*.log"), ("a.log", ""), ("b", "")]);
        assert_eq!(fixture.listing(), [".gitignore", "b"]);
        std::fs::remove_dir_all(fixture.root.join(".git")).unwrap();
        assert_eq!(fixture.listing(), [".gitignore", "b"]);
    }
}
