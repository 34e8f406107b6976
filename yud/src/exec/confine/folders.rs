//! The folders on the host that hold a sandbox's private files.

use std::collections::BTreeSet;
use std::os::fd::AsFd;
use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use sha2::{Digest, Sha256};

use super::tree;
use crate::exec::Spec;
use crate::exec::homes::{Slot, Span, private_folder};
use crate::exec::view::PrivateFolders;

/// Commands can write inside `tmp`, `home` and the layers, but never in the folders that hold them.
pub struct Folders {
    pub tmp: PathBuf,
    pub home: PathBuf,
    slot: Slot,
}

/// What a folder in a slot is for.
#[derive(Clone, Copy)]
pub enum Layer {
    /// All that is found at its path.
    Whole,
    /// The changes to a folder of the host.
    Changes,
    /// An overlay's own.
    Work,
}

impl Folders {
    pub fn claim(spec: &Spec) -> anyhow::Result<Self> {
        let tmp = Self::tmp_of(spec)?;
        let slot = if spec.stand_in.is_some() { Slot::throw_away(spec)? } else { Slot::claim(spec)? };
        Ok(Self { tmp, home: private_folder(&slot.folder(Span::Run).join("home"))?, slot })
    }

    pub fn tmp_of(spec: &Spec) -> anyhow::Result<PathBuf> {
        private_folder(&spec.scratch.join("tmp"))
    }

    pub fn private(&self) -> PrivateFolders<'_> {
        PrivateFolders { home: &self.home, tmp: &self.tmp }
    }

    /// This sandbox's layer of what commands find at `path`.
    pub fn layer(&self, path: &Path, span: Span, layer: Layer) -> anyhow::Result<PathBuf> {
        private_folder(&self.slot.folder(span).join(layer.name(path)))
    }

    /// For a stand-in, the same layer of its run's sandbox.
    pub fn inherited(&self, path: &Path, span: Span, layer: Layer) -> Option<PathBuf> {
        self.slot.inherited(span)?.join(layer.name(path)).canonicalize().ok()
    }

    /// The project's cache for `path` where there are no overlays, so that a stand-in must share it.
    pub fn cache(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let inherited = self.inherited(path, Span::Project, Layer::Whole);
        inherited.map_or_else(|| self.layer(path, Span::Project, Layer::Whole), Ok)
    }

    /// Writes files into the home, apart from those whose paths lead out of it.
    pub fn furnish_home(&self, files: &[(PathBuf, Vec<u8>)]) -> anyhow::Result<()> {
        let home = tree::open(&self.home)?;
        for (path, text) in files {
            if path.components().all(|part| matches!(part, Component::Normal(_))) {
                tree::make_file(home.as_fd(), path, text)
                    .with_context(|| format!("cannot write {}", self.home.join(path).display()))?;
            }
        }
        Ok(())
    }

    /// Links the project's caches into the home, and gives their folders.
    pub fn link_caches(&self, in_home: &BTreeSet<PathBuf>) -> anyhow::Result<Vec<PathBuf>> {
        let home = tree::open(&self.home)?;
        let link = |path: &PathBuf| {
            let cache = self.cache(path)?;
            tree::make_link(home.as_fd(), path, &cache)?;
            Ok(cache)
        };
        in_home.iter().map(link).collect()
    }
}

impl Layer {
    fn name(self, path: &Path) -> String {
        let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
        let kind = match self {
            Self::Whole => "whole",
            Self::Changes => "changes",
            Self::Work => "work",
        };
        format!("{digest:.16x}-{kind}")
    }
}
