//! What an agent's tools work with.

use std::sync::Arc;

use tokio::task::block_in_place;

use super::{Lender, Rights, ToolError};
use crate::code::Diagnostics;
use crate::config::{SandboxMode, Settings};
use crate::events::Log;
use crate::policy::{Action, Approver, Permission};
use crate::shell::Shell;
use crate::store::Change;
use crate::workspace::{Changes, FileEdit, Files, Workspace};

pub struct Desk {
    pub workspace: Workspace,
    pub settings: Arc<Settings>,
    pub rights: Rights,
    pub files: Files,
    /// In a worktree.
    pub lender: Option<Arc<Lender>>,
    pub shell: Arc<Shell>,
    pub changes: Arc<Changes>,
    pub diagnostics: Arc<Diagnostics>,
    pub approver: Arc<Approver>,
    pub log: Arc<Log>,
}

impl Desk {
    /// A sub-agent has seen what its parent has, and never has more rights.
    pub fn for_child(&self, number: u32, rights: &Rights) -> Self {
        let log = Arc::new(self.log.for_child(number));
        let approver = Arc::new(Approver { log: Arc::clone(&log), ..Approver::clone(&self.approver) });
        let changes = Arc::new(self.changes.for_child(Arc::clone(&log)));
        Self {
            workspace: self.workspace.clone(),
            settings: Arc::clone(&self.settings),
            rights: rights.within(&self.rights),
            files: self.files.fork(),
            lender: self.lender.clone(),
            shell: Arc::new(self.shell.for_child(Arc::clone(&approver), Arc::clone(&changes))),
            diagnostics: Arc::clone(&self.diagnostics),
            changes,
            approver,
            log,
        }
    }

    pub(super) fn expect_writable(&self) -> Result<(), ToolError> {
        if self.settings.sandbox == SandboxMode::ReadOnly {
            return Err(ToolError::refused("This run is read-only. Say what you would change instead."));
        }
        Ok(())
    }

    /// Makes all of the edits or none, after an approval where the user wants to be asked.
    pub(super) async fn commit(&self, edits: &[FileEdit]) -> Result<(), ToolError> {
        if self.approver.asks_always() && !edits.is_empty() {
            let action = Action::Edit(block_in_place(|| edits.iter().map(FileEdit::describe).collect()));
            self.approver.require(action, vec![Permission::Edit]).await?.map_err(ToolError::refused)?;
        }
        Ok(self.changes.commit(&self.files, edits).await??)
    }

    /// Models often read with `cat` and edit with `sed`, and the file tools must know of both.
    pub(super) fn note_command(&self, changes: &[Change], output: &str) {
        changes.iter().for_each(|change| self.files.changed_by_own_command(&change.path));
        self.files.shown(output);
    }
}
