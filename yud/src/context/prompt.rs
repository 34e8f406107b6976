//! The messages that a conversation starts with.

use std::fmt::Write;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::deepseek::Message;
use crate::workspace::Workspace;

const SYSTEM: &str = include_str!("system.md");
const INSTRUCTION_FILES: &[&str] = &["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTION_BYTES: usize = 128 << 10;

/// A part of a pool that changes by itself.
pub(super) struct Section {
    /// What a message about a change calls it, in the plural.
    pub subject: &'static str,
    pub text: Option<String>,
}

/// The messages of a pool.
pub(super) fn prefix(sections: &[Section]) -> Vec<Message> {
    let texts = sections.iter().filter_map(|section| Some(Message::User { content: section.text.clone()? }));
    [Message::System { content: SYSTEM.trim_end().into() }].into_iter().chain(texts).collect()
}

/// A change is appended, because editing the earlier text would lose the cache.
pub(super) fn changed(Section { subject, text }: &Section) -> Message {
    let content = match text {
        Some(text) => {
            format!("The {subject} have changed. These replace the earlier ones.\n\n{text}")
        }
        None => format!("The {subject} have been removed, and no longer apply."),
    };
    Message::User { content }
}

/// The instruction files from the workspace's root down to the client's directory.
pub fn instructions(workspace: &Workspace) -> Option<String> {
    let mut folders: Vec<_> =
        workspace.directory().strip_prefix(workspace.root()).ok()?.ancestors().collect();
    folders.reverse();
    let texts = folders.iter().filter_map(|folder| Some(folder_instructions(workspace, folder)?.1));
    Some(texts.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}

/// The file that holds one folder's instructions, and its text under its heading.
pub fn folder_instructions(workspace: &Workspace, folder: &Path) -> Option<(PathBuf, String)> {
    let mut paths = INSTRUCTION_FILES.iter().map(|name| folder.join(name));
    paths.find_map(|path| instruction_file(workspace, &path).map(|text| (path, text)))
}

pub fn heading(path: &Path) -> String {
    format!("Project instructions from {}:\n\n", path.display())
}

fn instruction_file(workspace: &Workspace, path: &Path) -> Option<String> {
    let real = workspace.own_file(path)?;
    let mut bytes = Vec::new();
    File::open(real).ok()?.take(MAX_INSTRUCTION_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    let cut =
        if bytes.len() > MAX_INSTRUCTION_BYTES { "\n[Cut here. Read the file for the rest.]" } else { "" };
    bytes.truncate(MAX_INSTRUCTION_BYTES);
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    (!text.trim().is_empty()).then(|| format!("{}{}{cut}", heading(path), text.trim()))
}

/// An agent's opening message, up to its task.
pub struct Opening(String);

impl Opening {
    /// `check` is as it would be typed in the client's directory.
    pub fn new(
        role: &str,
        instructions: &str,
        workspace: &Workspace,
        capabilities: &[&str],
        check: Option<&str>,
    ) -> Self {
        let mut text = format!("Role: {role}\n");
        if !instructions.is_empty() {
            let _ = writeln!(text, "{instructions}\n");
        }
        let _ = writeln!(text, "Directory: {}", workspace.directory().display());
        if workspace.root() != workspace.directory() {
            let _ = writeln!(text, "Workspace: {}", workspace.root().display());
        }
        if let Some(check) = check {
            let _ = writeln!(text, "Check: {check}");
        }
        if !capabilities.is_empty() {
            let _ = writeln!(text, "Capabilities: {}", capabilities.join(", "));
        }
        Self(text)
    }

    pub fn with_task(&self, task: &str) -> Message {
        Message::User { content: format!("{}\n{task}", self.0) }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn agents_md_outranks_claude_md_and_a_link_out_of_the_workspace_is_not_followed() {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().join("project");
        fs::create_dir(&root).unwrap();
        let given = || instructions(&Workspace::discover(&root, None).unwrap());

        fs::write(outside.path().join("private"), "secret").unwrap();
        std::os::unix::fs::symlink("../private", root.join("AGENTS.md")).unwrap();
        assert_eq!(given(), None);

        fs::write(root.join("CLAUDE.md"), "\u{feff}Use\r\ntabs.\r\n").unwrap();
        assert_eq!(given().unwrap(), "Project instructions from CLAUDE.md:\n\nUse\ntabs.");

        fs::remove_file(root.join("AGENTS.md")).unwrap();
        fs::write(root.join("AGENTS.md"), "Use spaces.").unwrap();
        assert_eq!(given().unwrap(), "Project instructions from AGENTS.md:\n\nUse spaces.");
    }
}
