//! Changes several files together. All that is likely to fail, such as finding the space, happens
//! in temporary files first; if a later step fails, the earlier ones are taken back.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};
use parking_lot::Mutex;
use rustix::fs::{self as at, AtFlags, Mode, OFlags, XattrFlags};
use yu_proto::v1::FileChange;

use super::paths::{open_without_links, split};
use super::{Files, Refusal, Workspace, diff};

/// Keeps two agents from both finding a file unchanged and then both replacing it.
static COMMITTING: Mutex<()> = Mutex::new(());

/// A change to one file. `None` stands for no file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileEdit {
    /// Relative to the root, with links resolved.
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// Decides the mode of a new file. An existing one keeps its own.
    pub executable: bool,
    /// Whether the agent will know the whole of `after`.
    pub known: bool,
}

impl FileEdit {
    pub fn describe(&self) -> FileChange {
        diff::describe(&self.path, self.before.as_deref(), self.after.as_deref())
    }

    /// The path with the id of its new bytes, if it gets any.
    pub(super) fn aim(&self) -> Option<(&Path, Oid)> {
        Some((&self.path, Oid::hash_object(ObjectType::Blob, self.after.as_ref()?).ok()?))
    }
}

pub(super) fn commit(files: &Files, edits: &[FileEdit], umask: u32) -> Result<(), Refusal> {
    let workspace = files.workspace();
    let protected = workspace.protected();
    let failed = |edit: &FileEdit, error: io::Error| {
        format!("Cannot write {}: {error}.", workspace.display(&edit.path))
    };
    let untouched = |cause: String| Refusal(format!("{cause} No file was changed."));
    for edit in edits {
        workspace.check_writable(&edit.path, &protected)?;
    }

    let _lock = COMMITTING.lock();
    for edit in edits {
        if files.load(&edit.path)?.map(|file| file.contents) != edit.before {
            return Err(Refusal::stale(&workspace.display(&edit.path)));
        }
    }
    let mut transaction = Transaction { workspace, umask, protected: &protected, litter: Vec::new() };
    let mut steps = Vec::new();
    for edit in edits.iter().filter(|edit| edit.before != edit.after) {
        steps.push((edit, transaction.stage(edit).map_err(|error| untouched(failed(edit, error)))?));
    }
    for (index, (edit, step)) in steps.iter().enumerate() {
        let Err(error) = transaction.apply(edit, step) else { continue };
        // Only a write in place can fail halfway.
        let begun = if matches!(step, Step::Overwrite) { index + 1 } else { index };
        let stuck =
            steps[..begun].iter().rev().filter(|(edit, step)| transaction.revert(edit, step).is_err());
        let stuck: Vec<_> = stuck.map(|(edit, _)| workspace.display(&edit.path)).collect();
        return Err(match stuck.as_slice() {
            [] => untouched(failed(edit, error)),
            _ => {
                Refusal(format!("{} These could not be put back: {}.", failed(edit, error), stuck.join(", ")))
            }
        });
    }
    Ok(())
}

enum Step {
    /// Rename this temporary file into place.
    Rename(OsString),
    /// Write into the file itself, because a new one would lose its other names or its owner.
    Overwrite,
    /// Rename the file to this temporary name, which goes with the litter.
    Remove(OsString),
}

struct Transaction<'a> {
    workspace: &'a Workspace,
    umask: u32,
    protected: &'a [PathBuf],
    /// Temporary files and new folders, to remove at the end. A folder that came to hold a file stays.
    litter: Vec<(PathBuf, AtFlags)>,
}

impl Transaction<'_> {
    fn stage(&mut self, edit: &FileEdit) -> io::Result<Step> {
        let parent = split(&edit.path)?.0;
        let old = match edit.before {
            Some(_) => Some(self.writable(&edit.path)?),
            None => None,
        };
        let Some(after) = &edit.after else { return Ok(Step::Remove(self.temporary_name(parent))) };
        let Some((old, metadata)) = old else {
            self.make_folders(parent)?;
            let (name, new) = self.temporary_file(parent, after)?;
            set_mode(&new, if edit.executable { 0o777 } else { 0o666 } & !self.umask)?;
            return Ok(Step::Rename(name));
        };
        if metadata.nlink() > 1 {
            self.check_other_names(&metadata)?;
            return Ok(Step::Overwrite);
        }
        let replacement = self.temporary_file(parent, after).and_then(|(name, new)| {
            std::os::unix::fs::fchown(&new, Some(metadata.uid()), Some(metadata.gid()))?;
            copy_attributes(&old, &new);
            set_mode(&new, metadata.mode()).map(|()| Step::Rename(name))
        });
        match replacement {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(Step::Overwrite),
            replacement => replacement,
        }
    }

    fn apply(&self, edit: &FileEdit, step: &Step) -> io::Result<()> {
        let (folder, name) = self.workspace.locate(&edit.path)?;
        match step {
            Step::Rename(temporary) => Ok(at::renameat(&folder, temporary, &folder, name)?),
            Step::Remove(temporary) => Ok(at::renameat(&folder, name, &folder, temporary)?),
            Step::Overwrite => {
                let after = edit.after.as_deref().unwrap_or_default();
                let file = open_without_links(&folder, name.as_ref(), OFlags::WRONLY)?;
                file.write_all_at(after, 0)?;
                file.set_len(after.len() as u64)
            }
        }
    }

    fn revert(&mut self, edit: &FileEdit, step: &Step) -> io::Result<()> {
        let inverse = FileEdit { before: edit.after.clone(), after: edit.before.clone(), ..edit.clone() };
        let step = match step {
            Step::Remove(temporary) => Step::Rename(temporary.clone()),
            Step::Overwrite => Step::Overwrite,
            Step::Rename(_) => self.stage(&inverse)?,
        };
        self.apply(&inverse, &step)
    }

    /// A rename would get around the file's permissions, and so would root.
    fn writable(&self, path: &Path) -> io::Result<(File, Metadata)> {
        let file = self.workspace.open(path, OFlags::RDONLY)?;
        let metadata = file.metadata()?;
        let access = at::access(self.workspace.root().join(path), at::Access::WRITE_OK);
        if metadata.permissions().readonly() || access.is_err() {
            return Err(io::Error::other(
                "it is read-only. If it is meant to change, make it writable first",
            ));
        }
        Ok((file, metadata))
    }

    /// A write reaches every name of a file, so each must be one that may be written.
    fn check_other_names(&self, file: &Metadata) -> io::Result<()> {
        let root = self.workspace.root();
        let is_same = |entry: &ignore::DirEntry| {
            entry.metadata().is_ok_and(|other| (other.dev(), other.ino()) == (file.dev(), file.ino()))
        };
        let may_write = |entry: &ignore::DirEntry| {
            let path = entry.path().strip_prefix(root);
            path.is_ok_and(|path| self.workspace.check_writable(path, self.protected).is_ok())
        };
        let entries = super::walker(root).standard_filters(false).build().flatten();
        if entries.filter(is_same).filter(may_write).nth(file.nlink() as usize - 1).is_some() {
            return Ok(());
        }
        Err(io::Error::other(
            "it is a hard link to a file that you may not write. To change it here alone, \
             first replace it with a copy: cp -p FILE FILE.new && mv FILE.new FILE",
        ))
    }

    fn make_folders(&mut self, path: &Path) -> io::Result<()> {
        match self.workspace.open(path, OFlags::PATH | OFlags::DIRECTORY) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.make_folders(split(path)?.0)?,
            opened => return opened.map(drop),
        }
        let (parent, name) = self.workspace.locate(path)?;
        match at::mkdirat(&parent, name, Mode::RWXU) {
            Err(rustix::io::Errno::EXIST) => return Ok(()),
            made => made?,
        }
        self.litter.push((path.to_owned(), AtFlags::REMOVEDIR));
        let folder = self.workspace.open(path, OFlags::DIRECTORY)?;
        set_mode(&folder, (folder.metadata()?.mode() & Mode::SGID.bits()) | (0o777 & !self.umask))
    }

    fn temporary_name(&mut self, folder: &Path) -> OsString {
        let name = new_temporary_name();
        self.litter.push((folder.join(&name), AtFlags::empty()));
        name
    }

    fn temporary_file(&mut self, folder: &Path, contents: &[u8]) -> io::Result<(OsString, File)> {
        let name = self.temporary_name(folder);
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let folder = self.workspace.open(folder, OFlags::PATH)?;
        let mut file = File::from(at::openat(folder, &name, flags, Mode::RUSR | Mode::WUSR)?);
        file.write_all(contents)?;
        Ok((name, file))
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        for (path, flags) in self.litter.iter().rev() {
            if let Ok((folder, name)) = self.workspace.locate(path) {
                _ = at::unlinkat(folder, name, *flags);
            }
        }
    }
}

pub(super) fn new_temporary_name() -> OsString {
    format!(".yu-{:016x}.tmp", fastrand::u64(..)).into()
}

pub(super) fn is_temporary_name(name: &OsStr) -> bool {
    let digits = name.to_str().and_then(|name| name.strip_prefix(".yu-")?.strip_suffix(".tmp"));
    digits.is_some_and(|digits| digits.len() == 16 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

pub(super) fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    match file.set_permissions(Permissions::from_mode(mode)) {
        // The file is our own, so this is a file system without modes.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => Ok(()),
        set => set,
    }
}

/// Access lists and labels are extended attributes. Not all of them are ours to set.
pub(super) fn copy_attributes(from: &File, to: &File) {
    let (mut names, mut value) = ([0; 4096], [0; 4096]);
    let length = at::flistxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = at::fgetxattr(from, name, &mut value[..]) {
            _ = at::fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::workspace::fixture::{Fixture, assert_refused};

    fn edit(path: &str, before: Option<&str>, after: Option<&str>) -> FileEdit {
        let (before, after) = (before.map(Vec::from), after.map(Vec::from));
        FileEdit { path: path.into(), before, after, executable: false, known: true }
    }

    fn mode(fixture: &Fixture, path: &str) -> u32 {
        fixture.root.join(path).metadata().unwrap().mode() & 0o7777
    }

    #[test]
    fn an_old_file_keeps_its_mode_and_new_ones_follow_the_umask() {
        let fixture = Fixture::new(&[("old", "1"), ("gone", "1")]);
        fs::set_permissions(fixture.root.join("old"), Permissions::from_mode(0o751)).unwrap();
        let script = FileEdit { executable: true, ..edit("a/b/run", None, Some("")) };
        let edits = [
            edit("old", Some("1"), Some("2")),
            edit("a/new", None, Some("")),
            script,
            edit("gone", Some("1"), None),
        ];
        fixture.files_in("").with_umask(0o002).commit(&edits).unwrap();
        assert_eq!(fixture.listing(), ["a", "a/b", "a/b/run", "a/new", "old"]);
        assert_eq!(["old", "a", "a/new", "a/b/run"].map(|p| mode(&fixture, p)), [0o751, 0o775, 0o664, 0o775]);
    }

    #[test]
    fn a_late_failure_takes_back_what_was_done() {
        let fixture = Fixture::new(&[("changed", "1"), ("removed", "1")]);
        let edits = [
            edit("changed", Some("1"), Some("2")),
            edit("removed", Some("1"), None),
            edit("new/file", None, Some("2")),
            edit("new", None, Some("a file where the folder is")),
        ];
        assert_refused(fixture.files.commit(&edits), "Cannot write new: Is a directory");
        assert_eq!(fixture.listing(), ["changed", "removed"]);
        assert_eq!([fixture.get("changed"), fixture.get("removed")], ["1", "1"]);
    }

    #[test]
    fn edits_that_no_longer_hold_are_refused() {
        let fixture = Fixture::new(&[("a", "theirs"), ("locked", "1"), ("../outside/a", "1")]);
        fs::set_permissions(fixture.root.join("locked"), Permissions::from_mode(0o444)).unwrap();
        fixture.link("swapped", "../outside");
        for (bad, reason) in [
            (edit("a", Some("ours"), Some("2")), "has changed"),
            (edit("a", None, Some("2")), "has changed"),
            (edit("missing", Some("1"), Some("2")), "has changed"),
            (edit("locked", Some("1"), Some("2")), "read-only"),
            (edit("swapped/a", Some("1"), Some("2")), "outside the workspace"),
            (edit(".git/config", None, Some("2")), "may not write"),
        ] {
            assert_refused(fixture.files.commit(&[edit("new/file", None, Some("")), bad]), reason);
            assert_eq!(fixture.listing(), ["a", "locked", "swapped"]);
        }
    }

    #[test]
    fn hard_links_stay_linked_unless_one_is_out_of_bounds() {
        let fixture = Fixture::new(&[("a", "long"), ("../outside", "1"), (".git/config", "")]);
        for (original, link) in [("a", "b"), ("../outside", "out"), (".git/config", "config")] {
            fs::hard_link(fixture.root.join(original), fixture.root.join(link)).unwrap();
        }
        fixture.files.commit(&[edit("a", Some("long"), Some("2"))]).unwrap();
        assert_refused(fixture.files.commit(&[edit("out", Some("1"), Some("2"))]), "hard link");
        assert_refused(fixture.files.commit(&[edit("config", Some(""), Some("2"))]), "hard link");
        assert_eq!(["b", "../outside", ".git/config"].map(|path| fixture.get(path)), ["2", "1", ""]);
    }

    #[test]
    fn of_agents_racing_for_a_file_one_wins() {
        let fixture = Fixture::new(&[("a", "start")]);
        let race = |name| fixture.files_in("").commit(&[edit("a", Some("start"), Some(name))]).map(|()| name);
        let results = std::thread::scope(|scope| {
            ["1", "2", "3", "4"]
                .map(|name| scope.spawn(move || race(name)))
                .map(|agent| agent.join().unwrap())
        });
        assert_eq!(results.into_iter().flatten().collect::<Vec<_>>(), [fixture.get("a")]);
    }
}
