//! Building the root file system that a plan describes.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use anyhow::Context;
use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;
use rustix::mount::{MountAttrFlags, MountPropagationFlags, UnmountFlags};

use super::folders::Layer;
use super::mounts::{self, DEVICE, READ_ONLY, WRITABLE};
use super::{Folders, tree};
use crate::exec::homes::Span;
use crate::exec::sys::{self, Depth};
use crate::exec::view::project::holds_packages;
use crate::exec::view::{Plan, Source};

pub const DEVICES: &[&str] =
    &["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

const DEVICE_LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
];

/// Root can steer the host's kernel through these, with no capability.
const KERNEL_CONTROLS: &[&str] = &["acpi", "bus", "driver", "fs", "irq", "scsi", "sys", "sysrq-trigger"];

/// Until it is entered, absolute paths still mean the host's.
pub struct Root(OwnedFd);

impl Root {
    /// An empty root with `/dev` and `/proc`.
    pub fn new() -> io::Result<Self> {
        rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        let root = Self(mounts::create("tmpfs", &["mode=755"], WRITABLE)?);
        mounts::attach(&root.0, tree::open(Path::new("/"))?)?;

        for device in DEVICES.iter().map(Path::new).filter(|device| device.exists()) {
            root.mount_on_new(device, mounts::copy(tree::open(device)?, DEVICE)?)?;
        }
        for (link, target) in DEVICE_LINKS {
            tree::make_link(root.0.as_fd(), Path::new(link), Path::new(target))?;
        }
        let terminals = mounts::create("devpts", &["ptmxmode=666"], MountAttrFlags::MOUNT_ATTR_NOSUID)?;
        root.mount_on_new(Path::new("/dev/pts"), terminals)?;
        root.mount_on_new(Path::new("/dev/shm"), mounts::create("tmpfs", &[], WRITABLE)?)?;

        let processes = mounts::create("proc", &[], WRITABLE | MountAttrFlags::MOUNT_ATTR_NOEXEC)?;
        root.mount_on_new(Path::new("/proc"), &processes)?;
        for name in KERNEL_CONTROLS {
            if let Ok(control) = tree::open_in(processes.as_fd(), Path::new(name)) {
                mounts::attach(mounts::copy(&control, READ_ONLY)?, &control)?;
            }
        }
        Ok(root)
    }

    pub fn fill(&self, plan: &Plan, folders: &Folders) -> anyhow::Result<()> {
        // These stay writable until the mount points inside them have been made.
        let mut covers = Vec::new();
        let mut absent = None;
        for (path, source) in plan.entries() {
            if absent.is_some_and(|folder| path.starts_with(folder)) {
                continue;
            }
            let added = if plan.around(path).is_some_and(Source::shows_host) {
                match tree::open_in(self.0.as_fd(), path) {
                    Ok(target) => self.add_over_host(&target, path, source, folders, &mut covers),
                    // What we cannot reach, neither can a command.
                    Err(Errno::NOENT | Errno::ACCESS) => {
                        absent = Some(path);
                        continue;
                    }
                    Err(error) => Err(error.into()),
                }
            } else {
                self.add_to_private(path, source, folders)
            };
            added.with_context(|| format!("cannot provide {}", path.display()))?;
        }
        for cover in covers.iter().chain([&self.0]) {
            sys::restrict_mount(cover.as_fd(), READ_ONLY, Depth::Top)?;
        }
        Ok(())
    }

    /// Makes this the root, and lets go of the host's.
    pub fn enter(self) -> io::Result<()> {
        rustix::process::fchdir(&self.0)?;
        rustix::process::pivot_root(".", ".")?;
        rustix::mount::unmount(".", UnmountFlags::DETACH)?;
        std::env::set_current_dir("/")
    }

    fn add_to_private(&self, path: &Path, source: &Source, folders: &Folders) -> anyhow::Result<()> {
        match source {
            Source::Link(target) => tree::make_link(self.0.as_fd(), path, target)?,
            Source::Text(text) => drop(tree::make_file(self.0.as_fd(), path, text)?),
            _ => self.mount_on_new(path, self.mount_for(path, source, folders)?)?,
        }
        Ok(())
    }

    /// Nothing is made or removed here: the files are the host's.
    fn add_over_host(
        &self,
        target: &OwnedFd,
        path: &Path,
        source: &Source,
        folders: &Folders,
        covers: &mut Vec<OwnedFd>,
    ) -> anyhow::Result<()> {
        match source {
            Source::Text(text) => self.cover_file(target, text)?,
            Source::Hidden if tree::kind(target)? != FileType::Directory => self.cover_file(target, b"")?,
            _ => {
                let mount = self.mount_for(path, source, folders)?;
                mounts::attach(&mount, target)?;
                covers.extend((*source == Source::Hidden).then_some(mount));
            }
        }
        Ok(())
    }

    fn mount_for(&self, path: &Path, source: &Source, folders: &Folders) -> anyhow::Result<OwnedFd> {
        // Some file systems cannot carry an overlay. A cold cache still works.
        let cold =
            || layered(path, None, Span::Project, folders).or_else(|_| bind(&folders.cache(path)?, WRITABLE));
        Ok(match source {
            Source::ReadOnly => bind(path, READ_ONLY)?,
            Source::Writable => bind(path, WRITABLE)?,
            Source::Private(folder) | Source::StandIn(folder) => bind(folder, WRITABLE)?,
            Source::Blank => bind(&folders.layer(path, Span::Run, Layer::Whole)?, WRITABLE)?,
            Source::Cache => layered(path, Some(path), Span::Project, folders).or_else(|_| cold())?,
            Source::NewCache => cold()?,
            Source::Lent(from) => match layered(path, Some(from), Span::Run, folders) {
                Ok(overlay) => overlay,
                Err(_) if holds_packages(from) => bind(from, READ_ONLY)?,
                Err(_) => self.mount_for(path, &Source::Blank, folders)?,
            },
            Source::Hidden => mounts::create("tmpfs", &["mode=755"], WRITABLE)?,
            Source::Link(_) | Source::Text(_) => anyhow::bail!("it is not a mount"),
        })
    }

    fn mount_on_new(&self, path: &Path, mount: impl AsFd) -> io::Result<()> {
        let target = match tree::kind(&mount)? {
            FileType::Directory => tree::make_folder(self.0.as_fd(), path)?,
            _ => tree::make_file(self.0.as_fd(), path, b"")?,
        };
        mounts::attach(mount, target)
    }

    fn cover_file(&self, target: &OwnedFd, text: &[u8]) -> io::Result<()> {
        let name = Path::new(".cover");
        mounts::attach(mounts::copy(tree::make_file(self.0.as_fd(), name, text)?, READ_ONLY)?, target)?;
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }
}

fn bind(path: &Path, flags: MountAttrFlags) -> anyhow::Result<OwnedFd> {
    Ok(mounts::copy(tree::open(path)?, flags)?)
}

/// This sandbox's layer for `path`, over the one that it inherits and the host's folder, if there are any.
fn layered(path: &Path, host: Option<&Path>, span: Span, folders: &Folders) -> anyhow::Result<OwnedFd> {
    let layer = if host.is_some() { Layer::Changes } else { Layer::Whole };
    let own = folders.layer(path, span, layer)?;
    let lower: Vec<_> =
        folders.inherited(path, span, layer).into_iter().chain(host.map(Into::into)).collect();
    if lower.is_empty() {
        return bind(&own, WRITABLE);
    }
    Ok(mounts::overlay(&lower, &own, &folders.layer(path, span, Layer::Work)?)?)
}
