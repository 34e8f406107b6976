//! One agent's door to files.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, FileType, OFlags};
use sha2::Sha256;

use super::seen::{self, Extent, Knowledge, Outputs, Seen};
use super::{FileEdit, Workspace, commit};

/// The largest file that is hashed or changed.
pub const MAX_FILE_BYTES: u64 = 32 << 20;

/// Why a call did nothing, as advice that the model can act on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl Refusal {
    pub fn io(name: &str, error: &io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => {
                Self(format!("{name} does not exist. Check the path, or find it with glob."))
            }
            _ => Self(format!("Cannot use {name}: {error}.")),
        }
    }

    pub(super) fn stale(name: &str) -> Self {
        Self(format!("{name} has changed since you last saw it. Read it again, then redo your change."))
    }
}

/// A file as it is on disk, on its way to being changed.
#[derive(Debug)]
pub struct Loaded {
    pub contents: Vec<u8>,
    pub executable: bool,
    modified: SystemTime,
}

/// All paths here are relative to the root, as [`Workspace::resolve`] gives them.
#[derive(Debug)]
pub struct Files {
    workspace: Workspace,
    umask: u32,
    seen: Mutex<Seen>,
    outputs: Mutex<Outputs>,
}

impl Files {
    pub fn new(workspace: Workspace) -> Self {
        Self { workspace, umask: 0o022, seen: Mutex::default(), outputs: Mutex::default() }
    }

    /// New files and folders get their mode from `umask`, whatever the daemon's own is.
    #[must_use]
    pub fn with_umask(self, umask: u32) -> Self {
        Self { umask, ..self }
    }

    /// Another agent's door, which starts from what this one has seen.
    pub fn fork(&self) -> Self {
        let fork = Self::new(self.workspace.clone()).with_umask(self.umask);
        fork.restore(self.seen());
        fork
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn seen(&self) -> Seen {
        self.seen.lock().clone()
    }

    pub fn restore(&self, seen: Seen) {
        *self.seen.lock() = seen;
    }

    pub fn forget_all(&self) {
        self.restore(Seen::default());
        *self.outputs.lock() = Outputs::default();
    }

    /// Notes a command's output, as the model was given it.
    pub fn shown(&self, command_output: &str) {
        self.outputs.lock().push(command_output);
    }

    /// Lets the agent go on editing a file that its command changed. Harmless if it has not changed.
    pub fn changed_by_own_command(&self, path: impl AsRef<Path>) {
        let path = path.as_ref();
        if !self.seen.lock().contains(path) {
            return;
        }
        match self.load(path) {
            Ok(Some(file)) => self.note(path, &file.contents, Extent::FirstLines(0)),
            Ok(None) | Err(_) => self.seen.lock().forget(path),
        }
    }

    /// Notes that the agent was shown `extent` of the hashed contents, apart from the `skipped` first lines.
    /// Tells whether they have replaced a version of the agent's own making.
    pub fn saw(&self, path: &Path, contents: Sha256, skipped: u64, extent: Extent) -> bool {
        self.seen.lock().record(path, seen::hex(contents), skipped, extent)
    }

    /// Notes a version of the agent's own making.
    fn note(&self, path: &Path, contents: &[u8], extent: Extent) {
        self.seen.lock().record_own(path, seen::sha256(contents), extent);
    }

    /// Opens a regular file or a folder for reading. Nothing else is opened, because merely
    /// opening a pipe or a device has effects.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let kind = self.workspace.open(path, OFlags::PATH)?.metadata()?.file_type();
        if !kind.is_file() && !kind.is_dir() {
            return Err(io::Error::other("it is a pipe, socket or device, not a regular file"));
        }
        self.workspace.open(path, OFlags::RDONLY)
    }

    /// A folder's entries, sorted, and the kind of each.
    pub fn list(&self, path: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
        use std::os::unix::ffi::OsStrExt;
        let folder = self.workspace.open(path, OFlags::DIRECTORY)?;
        let absolute = self.workspace.root().join(path);
        let mut entries = Vec::new();
        for entry in rustix::fs::Dir::read_from(&folder)? {
            let entry = entry?;
            let name = std::ffi::OsStr::from_bytes(entry.file_name().to_bytes());
            if name == "." || name == ".." || self.workspace.hides(&absolute.join(name)) {
                continue;
            }
            let kind = match entry.file_type() {
                FileType::Unknown => rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)
                    .map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode)),
                kind => kind,
            };
            entries.push((PathBuf::from(name), kind));
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// The file at `path`, if there is one.
    pub fn load(&self, path: &Path) -> Result<Option<Loaded>, Refusal> {
        match self.open(path).and_then(load) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            loaded => loaded.map(Some).map_err(|error| Refusal::io(&self.workspace.display(path), &error)),
        }
    }

    /// Allows a change that must match the file exactly, unless the agent's picture of the file is
    /// out of date. Returns whether the agent knows the whole file.
    pub fn check_fresh(&self, path: &Path, file: &Loaded) -> Result<bool, Refusal> {
        match self.knowledge(path, file) {
            Knowledge::Stale => Err(Refusal::stale(&self.workspace.display(path))),
            knowledge => Ok(knowledge == Knowledge::Current(Extent::Whole)),
        }
    }

    /// Allows a change that discards the file, if the agent knows all that it discards.
    pub fn check_known(&self, path: &Path, file: &Loaded) -> Result<(), Refusal> {
        let name = self.workspace.display(path);
        match self.knowledge(path, file) {
            Knowledge::Stale => Err(Refusal::stale(&name)),
            Knowledge::Current(Extent::Whole) => Ok(()),
            _ if file.contents.is_empty() => Ok(()),
            Knowledge::Never | Knowledge::Current(Extent::FirstLines(0)) => Err(Refusal(format!(
                "{name} exists, and you have not read it as it is now. Read it first, or change a part with edit."
            ))),
            Knowledge::Current(Extent::FirstLines(lines)) => Err(Refusal(format!(
                "You have read only part of {name}. Read the rest first (offset={}), or change a part with edit.",
                lines + 1
            ))),
        }
    }

    fn knowledge(&self, path: &Path, file: &Loaded) -> Knowledge {
        if self.outputs.lock().show(&file.contents, file.modified) {
            return Knowledge::Current(Extent::Whole);
        }
        let sha256 = seen::sha256(&file.contents);
        self.seen.lock().knowledge(path, &sha256)
    }

    /// Makes all of the edits or none, provided that each file still is as its edit found it.
    pub fn commit(&self, edits: &[FileEdit]) -> Result<(), Refusal> {
        commit::commit(self, edits, self.umask)?;
        for edit in edits {
            match &edit.after {
                Some(after) if edit.known => self.note(&edit.path, after, Extent::Whole),
                Some(after) => self.note(&edit.path, after, Extent::FirstLines(0)),
                None => self.seen.lock().forget(&edit.path),
            }
        }
        Ok(())
    }
}

fn load(file: File) -> io::Result<Loaded> {
    let metadata = file.metadata()?;
    let too_large = || {
        let limit = MAX_FILE_BYTES >> 20;
        io::Error::other(format!("it is larger than {limit} MiB, the most this tool changes. Use bash"))
    };
    if metadata.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut contents = Vec::with_capacity(metadata.len() as usize);
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut contents)? as u64 > MAX_FILE_BYTES {
        return Err(too_large());
    }
    Ok(Loaded { contents, executable: metadata.mode() & 0o100 != 0, modified: metadata.modified()? })
}
