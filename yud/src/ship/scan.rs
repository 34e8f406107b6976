//! Looking through all that a push would publish: every new commit, its message, and the pull request's text.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use git2::{Commit, DiffFindOptions, FileMode, Repository};
use sha2::{Digest, Sha256};
use tokio::task::block_in_place;
use yu_proto::v1::{Obstacle, ShipmentState};

use super::git::failure;
use super::mirror::id;
use super::{Ship, blocked, text};
use crate::events::Stop;
use crate::secrets::{self, Finding};

/// One mended, the next shows: a dump of keys must not make a result of megabytes.
const MAX_OBSTACLES: usize = 100;
const A_NAME: &str = "a file's name";

impl Ship {
    pub(super) fn scan(&mut self) -> Result<(), Stop> {
        let mut obstacles = block_in_place(|| {
            if self.docket.shipment.direct { self.in_given_files() } else { self.in_commits() }
        })?;
        let (shipment, progress) = (&self.docket.shipment, &self.docket.progress);
        if !shipment.no_pr && shipment.pull_request == 0 {
            obstacles.extend(self.secrets_in("the pull request's title", &shipment.title));
            obstacles
                .extend(self.secrets_in("the pull request's text", text::as_read(&progress.description)));
        }
        let mut seen = HashSet::new();
        obstacles.retain(|it| !progress.allowed.contains(&it.id) && seen.insert(it.id.clone()));
        self.docket.progress.secrets = secrets_by_file(&obstacles);
        obstacles.truncate(MAX_OBSTACLES);
        let lines: Vec<_> = obstacles.iter().map(ToString::to_string).collect();
        self.docket.shipment.obstacles = obstacles;
        if lines.is_empty() {
            return Ok(self.enter(ShipmentState::Pushing)?);
        }
        self.enter(ShipmentState::Blocked)?;
        let mend = if self.docket.shipment.direct {
            "Ship other files, or `yuctl resume RUN` tries again"
        } else {
            "`yuctl resume RUN` has the agent mend that"
        };
        let hint = format!("{mend}. To let one through, first run `yuctl ship allow {} ID`.", self.log.run());
        Err(blocked(format!("the scan blocks the push:\n{}", lines.join("\n")), hint))
    }

    /// Those of `paths` that are protected, and that the user has not allowed.
    pub(super) fn trespasses(&self, paths: Vec<PathBuf>) -> Vec<String> {
        let obstacles = paths.iter().filter_map(|path| self.trespass(path));
        obstacles.filter(|it| !self.docket.progress.allowed.contains(&it.id)).map(|it| it.file).collect()
    }

    fn trespass(&self, path: &Path) -> Option<Obstacle> {
        self.protected
            .matched_path_or_any_parents(path, false)
            .is_ignore()
            .then(|| about_file(path, "protected-path"))
    }

    fn secrets_in(&self, name: &str, text: impl AsRef<[u8]>) -> impl Iterator<Item = Obstacle> {
        secrets::scan(name, text, &self.secrets).into_iter().map(
            |Finding { path, line, rule, masked, fingerprint }| {
                let line = u32::try_from(line).unwrap_or(u32::MAX);
                Obstacle {
                    id: fingerprint,
                    file: path,
                    line,
                    rule: rule.into(),
                    value: masked,
                    commit: String::new(),
                }
            },
        )
    }

    fn in_given_files(&self) -> Result<Vec<Obstacle>, Stop> {
        let mut obstacles: Vec<_> =
            self.secrets_in("the commit message", &self.docket.shipment.title).collect();
        for file in self.given_files()? {
            obstacles.extend(self.trespass(Path::new(&file.path)));
            obstacles.extend(self.secrets_in(A_NAME, &file.path));
            obstacles.extend(self.secrets_in(&file.path, file.content()));
        }
        Ok(obstacles)
    }

    fn in_commits(&self) -> Result<Vec<Obstacle>, Stop> {
        let (repository, progress) = (self.mirror.open()?, &self.docket.progress);
        let (mut obstacles, last) = (Vec::new(), id(&progress.commit)?);
        let mut commits = repository.revwalk().map_err(failure)?;
        commits.push(last).map_err(failure)?;
        for published in self.mirror.tip(&self.docket.shipment.base)?.iter().chain([&progress.tip]) {
            commits.hide(id(published)?).map_err(failure)?;
        }
        for commit in commits {
            let commit = commit.and_then(|id| repository.find_commit(id)).map_err(failure)?;
            let is_agents = commit.id() != last || progress.agents_head.as_ref() == Some(&progress.commit);
            let name = if is_agents { commit.id().to_string() } else { String::new() };
            let found = self.in_commit(&repository, &commit).map_err(failure)?;
            obstacles.extend(found.into_iter().map(|it| Obstacle { commit: name.clone(), ..it }));
        }
        let last = repository.find_commit(last).map_err(failure)?;
        let has_markers = |path: &&Path| {
            content(&repository, &last, path).lines().any(|line| line.starts_with(b"<<<<<<< "))
        };
        let unresolved = progress.conflicts.iter().map(Path::new).filter(has_markers);
        Ok(obstacles.into_iter().chain(unresolved.map(|path| about_file(path, "conflict-marker"))).collect())
    }

    /// What a commit brings that none of its parents had. Whole files are scanned, since a key has many lines.
    fn in_commit(&self, repository: &Repository, commit: &Commit) -> Result<Vec<Obstacle>, git2::Error> {
        let mut obstacles: Vec<_> = self.secrets_in("the commit message", commit.message_bytes()).collect();
        obstacles.extend(self.secrets_in("the commit's header", commit.raw_header_bytes()));
        let parents: Vec<_> = commit.parents().collect();
        let before = parents.first().map(Commit::tree).transpose()?;
        let mut diff = repository.diff_tree_to_tree(before.as_ref(), Some(&commit.tree()?), None)?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
        for delta in diff.deltas() {
            let Some((old, new)) = delta.old_file().path().zip(delta.new_file().path()) else { continue };
            let entry = |commit: &Commit| Some(commit.tree().ok()?.get_path(new).ok()?.id());
            // A merged commit vouches only for what it changed, or merging an old one could revert any file.
            let has_brought = |merged: &Commit| {
                let fork = repository
                    .merge_base(parents[0].id(), merged.id())
                    .and_then(|id| repository.find_commit(id));
                entry(merged) == entry(commit) && fork.is_ok_and(|fork| entry(&fork) != entry(commit))
            };
            if parents.iter().skip(1).any(has_brought) {
                continue;
            }
            obstacles.extend([old, new].into_iter().filter_map(|path| self.trespass(path)));
            let name = new.to_string_lossy();
            if old != new || !delta.old_file().exists() {
                obstacles.extend(self.secrets_in(A_NAME, &*name));
            }
            let mut found = Vec::new();
            if delta.new_file().exists() && delta.new_file().mode() != FileMode::Commit {
                found.extend(self.secrets_in(&name, repository.find_blob(delta.new_file().id())?.content()));
            }
            for parent in &parents {
                if !found.is_empty() {
                    let known: HashSet<_> =
                        self.secrets_in(&name, content(repository, parent, old)).map(|it| it.id).collect();
                    found.retain(|it| !known.contains(&it.id));
                }
            }
            obstacles.extend(found);
        }
        Ok(obstacles)
    }
}

/// Empty if the commit has no such file.
fn content(repository: &Repository, commit: &Commit, path: &Path) -> Vec<u8> {
    let blob = commit.tree().and_then(|tree| repository.find_blob(tree.get_path(path)?.id()));
    blob.map(|blob| blob.content().into()).unwrap_or_default()
}

/// One more for each file than can be shown, and so allowed.
fn secrets_by_file(obstacles: &[Obstacle]) -> BTreeMap<String, Vec<String>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for secret in obstacles.iter().filter(|it| !it.value.is_empty()) {
        let ids = files.entry(secret.file.clone()).or_default();
        ids.extend((ids.len() <= MAX_OBSTACLES).then(|| secret.id.clone()));
    }
    files
}

fn about_file(path: &Path, rule: &str) -> Obstacle {
    let file = path.to_string_lossy().into_owned();
    let id = format!("{:.16x}", Sha256::digest(format!("{rule}\0{file}")));
    Obstacle { id, file, rule: rule.into(), ..Obstacle::default() }
}
