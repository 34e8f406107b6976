//! A view as the mounts of a container.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use rustix::fs::{FileType, fstat};

use super::HOME;
use crate::exec::confine::folders::Layer;
use crate::exec::confine::{Folders, tree};
use crate::exec::homes::Span;
use crate::exec::view::project::holds_packages;
use crate::exec::view::{Guard, Source, View};

#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
}

pub struct Volume {
    source: PathBuf,
    target: PathBuf,
    access: Access,
    /// Held open, so that no later file can take its number.
    file: OwnedFd,
}

impl Volume {
    pub fn option(&self) -> OsString {
        let access = match self.access {
            Access::Read => ":ro",
            Access::Write => "",
        };
        [
            "--volume=".as_ref(),
            self.source.as_os_str(),
            ":".as_ref(),
            self.target.as_os_str(),
            access.as_ref(),
        ]
        .into_iter()
        .collect()
    }

    pub fn is_replaced(&self) -> bool {
        let identity = |file: &OwnedFd| fstat(file).map(|stat| (stat.st_dev, stat.st_ino));
        tree::open(&self.source).and_then(|now| identity(&now)) != identity(&self.file)
    }
}

pub fn of(view: &View, folders: &Folders) -> anyhow::Result<Vec<Volume>> {
    let mut wanted = BTreeMap::from([(PathBuf::from(HOME), (folders.home.clone(), Access::Write))]);
    for cache in &view.moved_home.caches {
        tree::make_folder(tree::open(&folders.home)?.as_fd(), cache)?;
        wanted.insert(Path::new(HOME).join(cache), (folders.cache(cache)?, Access::Write));
    }
    for (path, source) in view.plan.entries() {
        let is_covering = view.plan.around(path).is_some_and(Source::shows_host);
        let blank = || folders.layer(path, Span::Run, Layer::Whole);
        let volume = match source {
            Source::ReadOnly => (path.into(), Access::Read),
            Source::Writable => (path.into(), Access::Write),
            Source::Private(folder) | Source::StandIn(folder) => (folder.clone(), Access::Write),
            Source::Lent(from) if holds_packages(from) => (from.clone(), Access::Read),
            Source::Lent(_) => (blank()?, Access::Write),
            Source::Hidden if path.is_dir() => (blank()?, Access::Write),
            Source::Hidden | Source::Text(_) if is_covering && path.exists() => {
                ("/dev/null".into(), Access::Read)
            }
            Source::Hidden
            | Source::Text(_)
            | Source::Link(_)
            | Source::Blank
            | Source::Cache
            | Source::NewCache => continue,
        };
        // An engine that runs as root would make mount points that the user cannot remove.
        if let Some((above, Source::Private(folder) | Source::StandIn(folder))) = view.plan.entry_around(path)
            && volume.0.is_dir()
        {
            tree::make_folder(tree::open(folder)?.as_fd(), path.strip_prefix(above)?)?;
        }
        wanted.insert(path.into(), volume);
    }
    for (path, guard) in view.guards.present() {
        match guard {
            Guard::Pinned => drop(wanted.entry(path.into()).or_insert((path.into(), Access::Write))),
            Guard::ReadOnly => drop(wanted.insert(path.into(), (path.into(), Access::Read))),
        }
    }

    let mut volumes = Vec::new();
    for (target, (source, access)) in wanted {
        let has_colon = |path: &Path| path.as_os_str().as_encoded_bytes().contains(&b':');
        ensure!(
            !has_colon(&source) && !has_colon(&target),
            "a container cannot mount {}: its path holds a colon",
            source.display()
        );
        let file = tree::open(&source)?;
        // The engine would mount whatever a link leads to.
        if tree::kind(&file)? != FileType::Symlink {
            volumes.push(Volume { source, target, access, file });
        }
    }
    Ok(volumes)
}
