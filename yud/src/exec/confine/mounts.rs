//! Single mounts. They are made by descriptor, so no path can change between a check and its use.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, StatVfsMountFlags, StatxAttributes, StatxFlags, fstatvfs, statx};
use rustix::io::Errno;
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, fsconfig_create,
    fsconfig_set_flag, fsconfig_set_string, fsmount, fsopen, move_mount, open_tree,
};

use super::tree;
use crate::exec::sys::{self, Depth};
use crate::exec::view::Guard;

pub const WRITABLE: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
pub const READ_ONLY: MountAttrFlags = WRITABLE.union(MountAttrFlags::MOUNT_ATTR_RDONLY);
/// A device can still be written, but its owner and mode, which are the host's, cannot be changed.
pub const DEVICE: MountAttrFlags = READ_ONLY.difference(MountAttrFlags::MOUNT_ATTR_NODEV);

/// A new file system, not yet attached. Options are `key=value` or a bare flag.
pub fn create(kind: &str, options: &[&str], flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for option in options {
        match option.split_once('=') {
            Some((key, value)) => fsconfig_set_string(&context, key, value)?,
            None => fsconfig_set_flag(&context, *option)?,
        }
    }
    fsconfig_create(&context)?;
    Ok(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, flags)?)
}

/// A second mount of a file or folder and all that is mounted below it, not yet attached.
pub fn copy(source: impl AsFd, flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let how = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    let mount = open_tree(source, "", how)?;
    sys::restrict_mount(mount.as_fd(), flags, Depth::Recursive)?;
    Ok(mount)
}

pub fn attach(mount: impl AsFd, target: impl AsFd) -> io::Result<()> {
    let by_descriptor = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(mount, "", target, "", by_descriptor)?)
}

/// Shows the `lower` folders, the first on top, with all changes going to `upper`.
pub fn overlay(lower: &[PathBuf], upper: &Path, work: &Path) -> io::Result<OwnedFd> {
    // `volatile` spares the end of each sandbox a sync of the whole disk, and leaves a mark against reuse.
    let _ = std::fs::remove_dir_all(work.join("work/incompat"));
    // By descriptor, since options are short and give commas and colons a meaning.
    let lower: Vec<_> = lower.iter().map(|layer| tree::open(layer)).collect::<Result<_, _>>()?;
    let layers =
        [("lowerdir", lower), ("upperdir", vec![tree::open(upper)?]), ("workdir", vec![tree::open(work)?])];
    let [lower, upper, work] = layers.each_ref().map(|(key, layers)| {
        let names: Vec<_> = layers.iter().map(|layer| tree::name_of(layer).display().to_string()).collect();
        format!("{key}={}", names.join(":"))
    });
    create("overlay", &[&lower, &upper, &work, "userxattr", "volatile"], WRITABLE)
}

/// Mounts a path on itself, unless that is done already. A mount point cannot be renamed or removed.
pub fn guard(path: &Path, guard: Guard) -> io::Result<()> {
    let file = match tree::open(path) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(()),
        opened => opened?,
    };
    let attributes = statx(&file, "", AtFlags::EMPTY_PATH, StatxFlags::empty())?.stx_attributes;
    let is_mounted = attributes.contains(StatxAttributes::MOUNT_ROOT);
    let (is_done, flags) = match guard {
        Guard::Pinned => (is_mounted, WRITABLE),
        Guard::ReadOnly => (fstatvfs(&file)?.f_flag.contains(StatVfsMountFlags::RDONLY), READ_ONLY),
    };
    if is_done { Ok(()) } else { attach(copy(&file, flags)?, &file) }
}
