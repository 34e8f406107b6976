//! What an agent is told unasked when it becomes relevant: remembered facts, and a subfolder's instructions.
//! The conversation itself is the record of what was told, so forks, restarts and compactions need no other.

use std::collections::BTreeSet;
use std::path::PathBuf;

use yu_proto::v1::event::Kind;
use yu_proto::v1::{Notice, NoticeKind};

use super::Agent;
use crate::context::prompt;
use crate::deepseek::Message;
use crate::memory::{Memory, wording};
use crate::store;

/// One command can change files in hundreds of folders. Those left out are given when they are next worked in.
const INSTRUCTION_BYTES_A_STEP: usize = 64 << 10;

impl Agent {
    /// The facts for `task` that the conversation does not have yet.
    pub(super) fn new_facts(&self, task: &str) -> store::Result<String> {
        let mut facts = self.memory().recall(task)?;
        facts.retain(|fact| !self.conversation.last_said(&wording::heading(fact), &wording::brief(fact)));
        Ok(wording::recalled(&facts))
    }

    /// What a compaction passes on from memory.
    pub(super) fn memories(&self, task: &str) -> store::Result<String> {
        let state = self.desk.log.store().read(|tables| tables.working_state(self.conversation.session()))?;
        Ok(wording::recalled(&self.memory().recall(task)?) + &wording::state(&state))
    }

    fn memory(&self) -> Memory {
        Memory::of(self.desk.log.store(), &self.desk.approver.project)
    }

    /// Gives the instructions of the folders that hold `places`, which are relative to the root, outermost first.
    pub(super) fn enter(&mut self, places: &[PathBuf]) -> store::Result<()> {
        let (workspace, mut given_bytes) = (self.desk.workspace.clone(), 0);
        let folders: BTreeSet<_> = places.iter().flat_map(|place| place.ancestors()).collect();
        // Those down to the client's directory are in the pool.
        for folder in
            folders.iter().filter(|folder| !workspace.directory().starts_with(workspace.root().join(folder)))
        {
            let Some((path, text)) = prompt::folder_instructions(&workspace, folder) else { continue };
            let content = format!("{text}\n\n[They apply to the files under {}/.]", folder.display());
            // An ignored folder holds other people's code, such as packages, whose words are no instructions.
            if self.changed.contains(&path)
                || self.conversation.last_said(&prompt::heading(&path), &content)
                || workspace.ignores_folder(folder)
            {
                continue;
            }
            given_bytes += content.len();
            let notice = Notice {
                level: NoticeKind::Info.into(),
                text: format!("Gave the agent {}.", path.display()),
            };
            self.record(Kind::Notice(notice), |conversation, tables| {
                conversation.push(tables, &Message::User { content })
            })?;
            if given_bytes > INSTRUCTION_BYTES_A_STEP {
                break;
            }
        }
        Ok(())
    }
}
