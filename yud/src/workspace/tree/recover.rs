//! Finding what the calls that a crash interrupted had changed.

use std::time::{Duration, SystemTime};

use tokio::task::block_in_place;

use super::index::{Index, Scope};
use super::{State, Tree};
use crate::store::{self, Change, OpenTurn, Origin};

/// File times are coarse, so a write just before the end can seem to follow it.
const SLACK: Duration = Duration::from_millis(30);

impl Tree {
    /// Loads the tree, giving what differs from its saved state to the calls that were under way until `death`.
    pub async fn recover(&self, death: SystemTime) -> store::Result<()> {
        let mut slot = self.state.lock().await;
        if slot.is_some() {
            return Ok(());
        }
        block_in_place(|| {
            let mut turns = self.blobs.store().read(|tables| tables.open_turns())?;
            turns.retain(|turn| turn.root == self.workspace.root());
            let mut index = Index::load(self.workspace.clone(), self.blobs.clone(), self.scratch.clone())?;
            let changes = index.refresh(Scope::Everywhere)?;
            let versions = changes.iter().flat_map(|change| [change.before, change.after]).flatten();
            self.blobs.secure(versions.map(|version| version.blob))?;
            let owned: Vec<_> = changes
                .iter()
                .map(|change| (change, owners(&turns, change, self.is_later(&index, change, death))))
                .collect();
            self.blobs.store().write(|tables| {
                for (change, owners) in &owned {
                    owners.iter().try_for_each(|(run, origin)| tables.add_change(run, *origin, change))?;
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
        let exists = |path: &&std::path::Path| self.workspace.root().join(path).symlink_metadata().is_ok();
        change.path.ancestors().find(exists).is_some_and(|path| index.changed_since(path, death + SLACK))
    }
}

fn owners<'a>(turns: &'a [OpenTurn], change: &Change, is_later: bool) -> Vec<(&'a str, Origin)> {
    let writer = turns.iter().find(|turn| turn.path.as_ref() == Some(&change.path));
    let suspects: Vec<_> =
        writer.map_or_else(|| turns.iter().filter(|turn| turn.path.is_none()).collect(), |turn| vec![turn]);
    match suspects.as_slice() {
        [only] if !is_later => vec![(&only.run, only.origin)],
        _ => suspects.iter().map(|turn| (turn.run.as_str(), Origin::Contested)).collect(),
    }
}
