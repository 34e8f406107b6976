//! Opening and making paths without following links, which a command may have left anywhere.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, mkdirat, openat, openat2, symlinkat};
use rustix::io::Errno;

const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// A link at the very end is opened as itself.
pub fn open(path: &Path) -> rustix::io::Result<OwnedFd> {
    openat2(CWD, path, HANDLE, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

/// Like [`open`], with `root` standing for `/`.
pub fn open_in(root: BorrowedFd<'_>, path: &Path) -> rustix::io::Result<OwnedFd> {
    openat2(root, path.strip_prefix("/").unwrap_or(path), HANDLE, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

pub fn kind(file: impl AsFd) -> io::Result<FileType> {
    Ok(FileType::from_raw_mode(fstat(file)?.st_mode))
}

/// A name for an open file, for calls that take no descriptor.
pub fn name_of(file: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_fd().as_raw_fd()).into()
}

/// This and the other `make` functions remove what is in their way, so they are for private folders only.
pub fn make_folder(root: BorrowedFd<'_>, path: &Path) -> io::Result<OwnedFd> {
    let mut folder = root.try_clone_to_owned()?;
    for component in path.components() {
        let Component::Normal(name) = component else { continue };
        let enter = || openat(&folder, name, HANDLE | OFlags::DIRECTORY, Mode::empty());
        folder = match enter() {
            Err(Errno::NOENT | Errno::NOTDIR) => {
                remove(&folder, name)?;
                match mkdirat(&folder, name, Mode::from_raw_mode(0o755)) {
                    // Two sandboxes of one run share their temporary folder.
                    Ok(()) | Err(Errno::EXIST) => enter()?,
                    Err(error) => return Err(error.into()),
                }
            }
            entered => entered?,
        };
    }
    Ok(folder)
}

pub fn make_file(root: BorrowedFd<'_>, path: &Path, contents: &[u8]) -> io::Result<OwnedFd> {
    let (folder, name) = make_room(root, path)?;
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    File::from(openat(&folder, name, flags, Mode::from_raw_mode(0o644))?).write_all(contents)?;
    // A descriptor that is open for writing would keep its mount from becoming read-only.
    Ok(openat(&folder, name, HANDLE, Mode::empty())?)
}

pub fn make_link(root: BorrowedFd<'_>, path: &Path, target: &Path) -> io::Result<()> {
    let (folder, name) = make_room(root, path)?;
    Ok(symlinkat(target, folder, name)?)
}

fn make_room<'a>(root: BorrowedFd<'_>, path: &'a Path) -> io::Result<(OwnedFd, &'a OsStr)> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let folder = make_folder(root, parent)?;
    remove(&folder, name)?;
    Ok((folder, name))
}

fn remove(folder: &OwnedFd, name: &OsStr) -> io::Result<()> {
    let path = name_of(folder).join(name);
    match fs::remove_file(&path) {
        Err(error) if error.kind() == io::ErrorKind::IsADirectory => fs::remove_dir_all(path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
