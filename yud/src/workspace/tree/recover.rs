//! Finding what the calls that a crash interrupted had changed.

use std::path::Path;
use std::time::{Duration, SystemTime};

use tokio::task::block_in_place;

use super::index::{Index, Scope};
use super::{State, Tree};
use crate::store::{self, Change, FolderChange, Keep, OpenTurn, Origin, Tables};

/// File times are coarse, so a write just before the end can seem to follow it.
const SLACK: Duration = Duration::from_millis(30);
/// How far the clock of file times can lag.
const TICK: Duration = Duration::from_millis(10);

impl Tree {
    /// Loads the tree. The writes among `turns` are taken back, and the commands get what changed until `death`.
    /// If that time is unknown, so is whose the changes are.
    pub async fn recover(&self, turns: &[OpenTurn], death: Option<SystemTime>) -> store::Result<()> {
        let mut slot = self.state.lock().await;
        block_in_place(|| {
            let mut index = self.load(Keep::Bytes)?;
            if let Err(problem) = self.roll_back(turns, |path| index.version(path)) {
                tracing::warn!(%problem, "cannot take back an interrupted write");
            }
            let changes = index.refresh(Scope::Everywhere)?;
            let versions = changes.iter().flat_map(|change| [change.before, change.after]).flatten();
            self.blobs.secure(versions.map(|version| version.blob))?;

            let commands: Vec<_> = turns.iter().filter(|turn| turn.path.is_none()).collect();
            let sole = <[_; 1]>::try_from(commands.as_slice()).ok().zip(death);
            self.blobs.store().write(|tables| {
                for change in &changes {
                    let writer = turns.iter().find(|turn| turn.path.as_ref() == Some(&change.path));
                    match (writer, sole) {
                        (Some(writer), _) => tables.add_change(&writer.run, Origin::Contested, change)?,
                        (None, Some(([command], death))) if !self.is_later(&index, change, death) => {
                            tables.add_change(&command.run, command.origin, change)?;
                        }
                        (None, _) => commands.iter().try_for_each(|command| {
                            tables.add_change(&command.run, Origin::Contested, change)
                        })?,
                    }
                }
                if let Some(([command], death)) = sole {
                    self.add_new_folders(tables, &index, command, death)?;
                }
                index.save(tables)
            })?;
            index.take_folder_changes();
            *slot = Some(State { index, turns: Vec::new() });
            Ok(())
        })
    }

    /// A deletion has no time of its own, and shows only in the nearest folder that is left.
    fn is_later(&self, index: &Index, change: &Change, death: SystemTime) -> bool {
        let exists = |path: &&Path| self.workspace.root().join(path).symlink_metadata().is_ok();
        change.path.ancestors().find(exists).is_some_and(|path| index.changed_since(path, death + SLACK))
    }

    fn add_new_folders(
        &self,
        tables: &Tables,
        index: &Index,
        command: &OpenTurn,
        death: SystemTime,
    ) -> store::Result<()> {
        for (path, &mode) in index.folders.modes() {
            if self.is_born_in(path, command) && self.birth(path).is_some_and(|birth| birth <= death) {
                let change = FolderChange { path: path.clone(), before: None, after: Some(mode) };
                tables.add_folder_change(&command.run, &change)?;
            }
        }
        Ok(())
    }

    /// The saved index holds no folders, so only its time of birth shows that one is new.
    pub(in crate::workspace) fn is_born_in(&self, folder: &Path, turn: &OpenTurn) -> bool {
        folder.parent().is_some() && self.birth(folder).is_some_and(|birth| birth + TICK >= turn.began)
    }

    fn birth(&self, path: &Path) -> Option<SystemTime> {
        self.workspace.root().join(path).symlink_metadata().and_then(|found| found.created()).ok()
    }
}
