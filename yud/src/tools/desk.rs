//! What an agent's tools work with.

use std::sync::Arc;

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
    pub files: Files,
    pub shell: Arc<Shell>,
    pub changes: Arc<Changes>,
    pub diagnostics: Arc<Diagnostics>,
    pub approver: Arc<Approver>,
    pub log: Arc<Log>,
}

impl Desk {
    /// Models often read with `cat` and edit with `sed`, and the file tools must know of both.
    pub(super) fn note_command(&self, changes: &[Change], output: &str) {
        changes.iter().for_each(|change| self.files.changed_by_own_command(&change.path));
        self.files.shown(output);
    }
}
