//! What an agent's tools work with.

use std::sync::Arc;

use super::Rights;
use crate::code::Diagnostics;
use crate::config::Settings;
use crate::events::Log;
use crate::policy::Approver;
use crate::shell::Shell;
use crate::store::Change;
use crate::workspace::{Changes, Files, Workspace};

pub struct Desk {
    pub workspace: Workspace,
    pub settings: Arc<Settings>,
    pub rights: Rights,
    pub files: Files,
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
            shell: Arc::new(self.shell.for_child(Arc::clone(&approver), Arc::clone(&changes))),
            diagnostics: Arc::clone(&self.diagnostics),
            changes,
            approver,
            log,
        }
    }

    /// Models often read with `cat` and edit with `sed`, and the file tools must know of both.
    pub(super) fn note_command(&self, changes: &[Change], output: &str) {
        changes.iter().for_each(|change| self.files.changed_by_own_command(&change.path));
        self.files.shown(output);
    }
}
