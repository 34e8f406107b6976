//! Paths inside writable folders that commands must leave alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::git::Protected;
use super::original::Original;
use super::{Plan, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// Writable, but cannot be renamed or removed, which would free the paths below it.
    Pinned,
    ReadOnly,
}

#[derive(Default)]
pub struct Guards {
    guards: BTreeMap<PathBuf, Guard>,
    /// Nothing can be mounted on these, so they are dealt with after the fact.
    absent: Vec<PathBuf>,
    /// So are these, where there is no mount on them.
    originals: Vec<(PathBuf, Original)>,
}

impl Guards {
    pub(super) fn new(plan: &Plan, protected: Protected) -> Self {
        let is_writable = |path: &&Path| plan.around(path) == Some(&Source::Writable);
        let paths = protected.paths.iter().map(PathBuf::as_path);
        let hidden = plan.entries().filter(|(_, source)| **source == Source::Hidden).map(|(path, _)| path);
        let above =
            paths.clone().chain(hidden).flat_map(|path| path.ancestors().skip(1).take_while(is_writable));
        let read_only = paths.chain(protected.pointers.iter().map(PathBuf::as_path)).filter(is_writable);
        let guards =
            above.map(|path| (path, Guard::Pinned)).chain(read_only.map(|path| (path, Guard::ReadOnly)));
        Self { guards: guards.map(|(path, guard)| (path.into(), guard)).collect(), ..Self::default() }
    }

    /// Those that can be enforced by a mount, parents first.
    pub fn present(&self) -> impl Iterator<Item = (&Path, Guard)> {
        let guards = self.guards.iter().filter(|(path, _)| !self.absent.contains(path));
        guards.map(|(path, guard)| (path.as_path(), *guard))
    }

    /// Call only while no command has a process, so that whatever exists is known to be the user's.
    pub fn note(&mut self, is_unmounted: fn(&Path) -> bool) {
        self.absent = self.guards.keys().filter(|path| path.symlink_metadata().is_err()).cloned().collect();
        let exposed = self.present().filter(|&(path, guard)| guard == Guard::ReadOnly && is_unmounted(path));
        self.originals = exposed.filter_map(|(path, _)| Some((path.into(), Original::of(path)?))).collect();
    }

    /// Undoes what has happened to guarded paths since [`Self::note`], and names them.
    pub fn sweep(&self) -> Vec<&Path> {
        let mut undone = Vec::new();
        for path in self.absent.iter().filter(|path| set_aside(path)) {
            undone.push(path.as_path());
        }
        for (path, original) in self.originals.iter().filter(|(path, original)| !original.is_still_at(path)) {
            set_aside(path);
            // This fails if the folder has gone too, as that of a removed work tree has.
            undone.extend(original.put_at(path).is_ok().then_some(path.as_path()));
        }
        undone
    }
}

/// Renames rather than removes, in case it was the user who made the change.
fn set_aside(path: &Path) -> bool {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    std::fs::rename(path, path.with_added_extension(format!("refused-by-sandbox-{now:x}"))).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folders_above_a_protected_or_hidden_path_are_pinned() {
        let plan = Plan::new([("/w".into(), Source::Writable), ("/w/state/yu".into(), Source::Hidden)]);
        let protected = Protected {
            paths: vec!["/w/.git/config".into(), "/w".into(), "/elsewhere/hooks".into()],
            pointers: vec!["/w/vendor/lib/.git".into()],
        };
        let expected = [
            ("/w/.git", Guard::Pinned),
            ("/w/.git/config", Guard::ReadOnly),
            ("/w/state", Guard::Pinned),
            ("/w/vendor/lib/.git", Guard::ReadOnly),
        ];
        let guards = Guards::new(&plan, protected);
        assert_eq!(
            guards.present().collect::<Vec<_>>(),
            expected.map(|(path, guard)| (Path::new(path), guard))
        );
    }
}
