//! `skill`: loads a skill's instructions, or another of its files.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use super::{Access, Arguments, Desk, Observation, Tool, ToolError, text_of};
use crate::profile::Skills;

pub struct SkillTool(pub Arc<Skills>);

#[async_trait]
impl Tool for SkillTool {
    fn name(&self) -> &str {
        "skill"
    }

    fn right(&self) -> &str {
        "read"
    }

    fn access(&self) -> Access {
        Access::Reads
    }

    fn help(&self) -> Option<&str> {
        Some("{name, file?}: a skill's instructions, or another file in its folder.")
    }

    fn subject(&self, arguments: &Arguments) -> String {
        text_of(arguments, &["name", "skill"])
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let (name, file) = (self.subject(arguments), arguments.get("file").and_then(|file| file.as_str()));
        if name.is_empty() {
            return Ok(Observation::new(
                format!("The skills:{}", String::from_iter(self.0.lines())),
                "listed",
            ));
        }
        if let Some(file) = file.filter(|file| !file.is_empty()) {
            return Ok(Observation::new(self.0.file(&name, file)?, file));
        }
        let (skill, instructions) = self.0.get(&name)?;
        // In a worktree, commands see the copy of a project's skill.
        let folder = Path::new(&skill.folder);
        let folder = folder
            .strip_prefix(&desk.approver.project)
            .map_or(folder.into(), |inside| desk.workspace.root().join(inside));
        let heading =
            format!("[The skill {name}. Its other files are in {}; `file` gives one.]", folder.display());
        Ok(Observation::new(format!("{heading}\n{instructions}"), "loaded"))
    }
}
