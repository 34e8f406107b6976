//! The folder in which a shipment works. One that is free again is cleaned and moved to the next
//! shipment's commit, which costs a look at each file where a new one would write them all.
//!
//! Commands can write its `.git`, so the daemon's git never reads that: it uses the mirror, and an index of its own.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tokio::task::block_in_place;

use super::git::{Call, failure};
use super::mirror::Mirror;
use crate::events::Stop;
use crate::exec::remove_folder;
use crate::store::{self, Docket, Tables};

/// How many of a repository's checkouts stay on disk while they are free.
const KEPT: u32 = 4;
const FOLDER_MODE: u32 = 0o755;

pub struct Checkout {
    pub root: PathBuf,
    index: PathBuf,
}

impl Checkout {
    pub fn at(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self { index: root.with_file_name(".index"), root }
    }

    /// The first folder that no shipment has.
    pub fn free_folder(tables: &Tables, mirror: &Mirror) -> store::Result<String> {
        let mut number = 0;
        loop {
            let folder = mirror.checkout_folder(number).to_string_lossy().into_owned();
            if !tables.is_checkout_taken(&folder)? {
                return Ok(folder);
            }
            number += 1;
        }
    }

    /// Leaves exactly the files that the run starts with, in a new repository.
    pub(super) async fn reset(&self, mirror: &Mirror, docket: &Docket) -> Result<(), Stop> {
        if block_in_place(|| self.clean()).is_err() {
            self.delete();
            fs::create_dir_all(&self.root).map_err(failure)?;
        }
        let call = Call {
            repository: Some(&mirror.git_dir),
            files: Some((&self.root, &self.index)),
            ..Call::default()
        };
        mirror.git.run(call, &["read-tree", "--reset", "-u", &docket.progress.start]).await?.success()?;
        block_in_place(|| self.make_repository(mirror, docket)).map_err(failure)
    }

    pub fn is_worth_keeping(&self) -> bool {
        let number = self.root.parent().and_then(Path::file_name).and_then(OsStr::to_str);
        number.and_then(|number| number.parse::<u32>().ok()).is_some_and(|number| number < KEPT)
    }

    pub fn delete(&self) {
        if let Some(Err(error)) = self.root.parent().map(|folder| block_in_place(|| remove_folder(folder))) {
            tracing::warn!(%error, folder = %self.root.display(), "cannot remove a checkout");
        }
    }

    /// Removes all that the index does not name. `git clean` would leave pipes, and any `.git` in a tracked folder.
    fn clean(&self) -> anyhow::Result<()> {
        // Left by a git that was killed.
        let _ = fs::remove_file(self.index.with_extension("lock"));
        let files: Vec<_> = git2::Index::open(&self.index)?.iter().map(|entry| entry.path).collect();
        let folders = files.iter().flat_map(|path| path.find_iter("/").map(|slash| &path[..slash])).collect();
        let tracked = Tracked { files: files.iter().map(Vec::as_slice).collect(), folders };
        Ok(tracked.sweep(&self.root, &mut Vec::new())?)
    }

    /// Gives commands a repository with the mirror's history, on the shipment's branch.
    fn make_repository(
        &self,
        mirror: &Mirror,
        Docket { shipment, progress, .. }: &Docket,
    ) -> anyhow::Result<()> {
        let mut refs = format!("{} refs/heads/{}\n", progress.tip, shipment.branch).into_bytes();
        for reference in git2::Repository::open_bare(&mirror.git_dir)?.references()?.flatten() {
            if let Some(target) = reference.target() {
                refs.extend([format!("{target} ").as_bytes(), reference.name_bytes(), b"\n"].concat());
            }
        }
        let own = self.root.join(".git");
        ["objects/info", "refs/heads", "info"]
            .iter()
            .try_for_each(|folder| fs::create_dir_all(own.join(folder)))?;
        fs::write(
            own.join("objects/info/alternates"),
            [mirror.objects().as_os_str().as_bytes(), b"\n"].concat(),
        )?;
        fs::write(own.join("config"), "[core]\n\trepositoryformatversion = 0\n[gc]\n\tauto = 0\n")?;
        fs::write(own.join("packed-refs"), refs)?;
        fs::write(own.join("HEAD"), format!("ref: refs/heads/{}\n", shipment.branch))?;
        progress
            .merging
            .iter()
            .try_for_each(|base| fs::write(own.join("MERGE_HEAD"), format!("{base}\n")))?;
        fs::copy(&self.index, own.join("index"))?;
        Ok(())
    }
}

struct Tracked<'a> {
    files: HashSet<&'a [u8]>,
    folders: HashSet<&'a [u8]>,
}

impl Tracked<'_> {
    /// `path` is that of `folder` within the checkout, with a slash at its end.
    fn sweep(&self, folder: &Path, path: &mut Vec<u8>) -> io::Result<()> {
        if folder.metadata()?.permissions().mode() & 0o777 != FOLDER_MODE {
            fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE))?;
        }
        let length = path.len();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            path.truncate(length);
            path.extend(entry.file_name().as_bytes());
            match entry.file_type()?.is_dir() {
                true if self.folders.contains(&path[..]) => {
                    path.push(b'/');
                    self.sweep(&entry.path(), path)?;
                }
                true => remove_folder(&entry.path())?,
                false if self.files.contains(&path[..]) => {}
                false => fs::remove_file(entry.path())?,
            }
        }
        Ok(())
    }
}
