//! What passes from a conversation to the shorter one that replaces it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use super::shown::Excerpt;
use crate::deepseek::Message;
use crate::shorten::abridged;

const QUESTION: &str = include_str!("compact.md");
const LISTED_FILES: usize = 500;

pub fn question() -> Message {
    Message::User { content: QUESTION.trim_end().into() }
}

/// The model writes only the summary. The rest is the daemon's own record, word for word.
pub struct Handover {
    pub summary: Option<String>,
    pub files: BTreeSet<PathBuf>,
    /// Each command with its output.
    pub failures: Vec<(String, String)>,
    /// The facts that bear on the task, and the working state.
    pub memories: String,
    /// All that the user has said, and the present run's mail, oldest first.
    pub words: Vec<String>,
}

impl Handover {
    /// The text that takes the task's place in a new opening message.
    pub fn text(&self) -> String {
        let mut text =
            "This conversation grew long and was shortened. Read a file again before you rely on it.\n"
                .to_owned();
        if let Some(summary) = &self.summary {
            let _ = write!(text, "\n# Your summary of it\n\n{}\n", summary.trim());
        }
        if !self.memories.is_empty() {
            let _ = write!(text, "\n# From memory\n\n{}", self.memories);
        }
        if !self.files.is_empty() {
            text += "\n# Files changed so far\n\n";
            for line in abridged(self.files.iter().map(|path| path.display()), LISTED_FILES) {
                let _ = writeln!(text, "{line}");
            }
        }
        for (command, output) in &self.failures {
            let _ = write!(text, "\n# Failed when last run: {command}\n\n{output}\n");
        }
        let _ = write!(text, "\n# The user's messages, oldest first\n\n{}", self.words.join("\n\n---\n\n"));
        text
    }
}

/// How many of the last messages must go so that about `share` of the bytes remain, and no call lacks its result.
pub fn to_drop(messages: &[Message], share: f64) -> usize {
    let total: usize = messages.iter().map(Message::size).sum();
    // The opening message stays whatever its size: it holds the task.
    let (mut bytes, mut kept) = (0, messages.len().min(1));
    for (index, message) in messages.iter().enumerate() {
        if bytes as f64 > total as f64 * share {
            break;
        }
        if matches!(message, Message::Assistant { .. }) {
            kept = index;
        }
        bytes += message.size();
    }
    messages.len() - kept
}

/// The last reply and what followed it, if the model has yet to act on its results and they are at most `max_bytes`.
/// Results that point to earlier ones would lead nowhere.
pub fn last_step(messages: &[Message], max_bytes: usize) -> &[Message] {
    let reply = messages.iter().rposition(|message| matches!(message, Message::Assistant { .. }));
    match reply.map(|reply| &messages[reply..]) {
        Some(step @ [_, Message::Tool { .. }, ..])
            if step.iter().map(Message::size).sum::<usize>() <= max_bytes
                && !step.iter().any(points_back) =>
        {
            step
        }
        _ => &[],
    }
}

fn points_back(message: &Message) -> bool {
    matches!(message, Message::Tool { content, .. } if Excerpt::parse(content).is_some_and(|lines| lines.has_pointers()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A task, then steps whose results have these sizes.
    fn steps(sizes: &[usize]) -> Vec<Message> {
        let step = |size: &usize| {
            let reply = Message::Assistant {
                content: String::new(),
                reasoning_content: String::new(),
                tool_calls: vec![],
            };
            [reply, Message::Tool { tool_call_id: String::new(), content: "x".repeat(*size) }]
        };
        [Message::User { content: "task".into() }].into_iter().chain(sizes.iter().flat_map(step)).collect()
    }

    #[test]
    fn a_conversation_is_cut_only_before_a_reply() {
        assert_eq!(to_drop(&steps(&[100, 100, 100, 100]), 0.6), 4);
        assert_eq!(to_drop(&steps(&[10, 10, 9000]), 0.6), 2);
        assert_eq!(to_drop(&steps(&[9000]), 0.6), 2);
        assert_eq!(to_drop(&steps(&[1]), 0.01), 2);
    }

    #[test]
    fn the_last_step_is_carried_over_only_if_it_is_small() {
        let messages = steps(&[9000, 100]);
        assert_eq!((last_step(&messages, 500), last_step(&messages, 50)), (&messages[3..], &[][..]));
    }
}
