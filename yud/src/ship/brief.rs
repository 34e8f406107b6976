//! All that a worker is told, whichever it is.

use super::Ship;
use crate::context::prompt;
use crate::store;
use crate::workspace::Workspace;

const STANDARDS: &str = "You work unattended, in a checkout of your own. Keep to the repository's conventions, change only \
    what the task needs, and test what you change; never weaken or skip a test. Write no secret into a file. Do not push: \
    your changes are checked, committed and pushed for you. Your last reply describes the change to its reviewers.";
const AFRESH: &str = "The checkout now holds exactly what is on the branch, whatever you did in it before.";

/// The repository's own rules come with the workspace: see `context::prompt`.
pub struct Brief {
    /// The standards, the path restrictions, the issue, and what earlier runs were asked.
    pub background: String,
    /// Whether an earlier run's conversation holds the background already.
    pub is_sequel: bool,
    pub task: String,
}

impl Brief {
    /// For a backend's context file.
    pub fn in_full(&self, workspace: &Workspace) -> String {
        let rules = prompt::instructions(workspace).unwrap_or_default();
        format!("{rules}\n\n# This shipment\n\n{}\n\n# The task\n\n{}\n", self.background, self.task)
    }
}

impl Ship {
    pub(super) fn brief(&self) -> store::Result<Brief> {
        let mut parts = vec![STANDARDS.to_owned()];
        if !self.repo.protected.is_empty() {
            parts.push(format!("You may not change these paths: {}", self.repo.protected.join(" ")));
        }
        parts.extend(self.docket.progress.history.iter().cloned());
        let (is_sequel, task) = (self.docket.shipment.reactions > 0, self.log.task()?);
        let task = if is_sequel { format!("{AFRESH}\n\n{task}") } else { task };
        Ok(Brief { background: parts.join("\n\n"), is_sequel, task })
    }
}
