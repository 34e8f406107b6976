//! What a protected path held, for where no mount can keep it from changing.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

/// Hooks and settings are small, and are read again for every command.
const MAX_BYTES: u64 = 4 << 20;
/// What an entry counts for, whatever it holds.
const ENTRY_BYTES: u64 = 4096;

#[derive(PartialEq, Eq)]
pub enum Original {
    File { mode: u32, bytes: Vec<u8> },
    Link(PathBuf),
    Folder(BTreeMap<OsString, Self>),
}

impl Original {
    /// `None` for what is absent, too large, or holds more than files, links and folders.
    pub fn of(path: &Path) -> Option<Self> {
        let mut left = MAX_BYTES;
        Self::read(path, &mut left)
    }

    fn read(path: &Path, left: &mut u64) -> Option<Self> {
        let found = path.symlink_metadata().ok()?;
        *left = left.checked_sub(ENTRY_BYTES + if found.is_file() { found.len() } else { 0 })?;
        if found.is_symlink() {
            return path.read_link().ok().map(Self::Link);
        }
        if found.is_dir() {
            let entry = |entry: io::Result<fs::DirEntry>| {
                let entry = entry.ok()?;
                Some((entry.file_name(), Self::read(&entry.path(), left)?))
            };
            return fs::read_dir(path).ok()?.map(entry).collect::<Option<_>>().map(Self::Folder);
        }
        let mut bytes = Vec::new();
        let file =
            found.is_file().then(|| File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path))?;
        file.ok()?.take(found.len()).read_to_end(&mut bytes).ok()?;
        Some(Self::File { mode: found.permissions().mode(), bytes })
    }

    /// The user's editor and `git push` keep writing settings for branches, so those may differ.
    pub fn is_still_at(&self, path: &Path) -> bool {
        match (self, &Self::of(path)) {
            (Self::File { bytes: then, .. }, Some(Self::File { bytes: now, .. }))
                if path.ends_with("config") =>
            {
                without_branches(then).eq(without_branches(now))
            }
            (then, now) => Some(then) == now.as_ref(),
        }
    }

    /// The path must be free.
    pub fn put_at(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::File { mode, bytes } => {
                let mut file = File::create_new(path)?;
                file.set_permissions(fs::Permissions::from_mode(*mode))?;
                file.write_all(bytes)
            }
            Self::Link(target) => symlink(target, path),
            Self::Folder(entries) => {
                fs::create_dir(path)?;
                entries.iter().try_for_each(|(name, entry)| entry.put_at(&path.join(name)))
            }
        }
    }
}

/// The lines of git's settings, each with whether it is in a branch's section, apart from the plainest
/// lines of those sections. Anything that could start another section or continue a line stays.
fn without_branches(settings: &[u8]) -> impl Iterator<Item = (bool, &[u8])> {
    let is_plain = |text: &[u8]| text.find_byteset(b"[]\"\\\r").is_none();
    let mut in_branch = false;
    let mut is_continued = false;
    settings.lines().filter_map(move |line| {
        let branch = line.strip_prefix(b"[branch \"").and_then(|rest| rest.strip_suffix(b"\"]"));
        let starts_branch = branch.is_some_and(is_plain) && !is_continued;
        let is_dropped = starts_branch || in_branch && is_plain(line) && !is_continued;
        let kept = (!is_dropped).then_some((in_branch && !line.starts_with(b"["), line));
        in_branch = starts_branch || in_branch && !line.contains(&b'[');
        is_continued = line.ends_with(b"\\");
        kept
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_for_branches_may_change() {
        let before = "[core]\n\tbare = false\n[branch \"a\"]\n\tremote = origin\n[user]\n\tname = Ada\n";
        let cases = [
            (format!("{before}[branch \"b\"]\n\tmerge = refs/heads/b\n"), true),
            (before.replace("[branch \"a\"]\n\tremote = origin\n", ""), true),
            (before.replace("[branch \"a\"]\n", ""), false),
            (format!("{before}[core]\n\tpager = x\n"), false),
            (format!("{before}[branch \"b\"] [core]\n\tpager = x\n"), false),
            (format!("{before}[branch \"b\"]\n\t[core] pager = x\n"), false),
            (before.replace("\tname", "[branch \"b\"]\n\tname"), false),
        ];
        for (after, is_same) in cases {
            assert_eq!(
                without_branches(before.as_bytes()).eq(without_branches(after.as_bytes())),
                is_same,
                "{after}"
            );
        }
    }

    #[test]
    fn what_is_larger_than_the_limit_is_not_kept() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let is_kept = |bytes| {
            file.as_file().set_len(bytes).unwrap();
            Original::of(file.path()).is_some()
        };
        assert_eq!([MAX_BYTES - ENTRY_BYTES, MAX_BYTES + 1].map(is_kept), [true, false]);
    }
}
