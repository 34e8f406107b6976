//! A change as an editor wants it: the text before and after.

use std::path::Path;

use agent_client_protocol::v1::schema::{Diff, ToolCallContent};
use yu_proto::v1::{ChangeKind, FileChange};

/// One diff for each hunk, with its context.
pub fn of(change: &FileChange, root: &Path) -> Vec<ToolCallContent> {
    let diff = |[before, after]: [String; 2]| {
        let before = (change.change() != ChangeKind::Created).then_some(before);
        Diff::new(root.join(&change.path), after).old_text(before).into()
    };
    let mut content: Vec<_> = hunks(&change.diff).into_iter().map(diff).collect();
    // An event's diff is empty for a binary file, and is cut when long.
    let shown = change.diff.lines().filter(|line| line.starts_with(['+', '-'])).count();
    if content.is_empty() || shown < (change.added + change.removed) as usize {
        let (path, added, removed) = (&change.path, change.added, change.removed);
        content.push(format!("{path} (+{added} -{removed}) is not shown in full.").into());
    }
    content
}

fn hunks(diff: &str) -> Vec<[String; 2]> {
    let (mut hunks, mut sides) = (Vec::<[String; 2]>::new(), 0..0);
    for line in diff.split_inclusive('\n') {
        let (mark, text) = line.split_at_checked(1).unwrap_or_default();
        match (mark, hunks.last_mut()) {
            ("@", _) => hunks.push(Default::default()),
            // The line before it had no newline.
            ("\\", Some(hunk)) => hunk[sides.clone()].iter_mut().for_each(|side| _ = side.pop()),
            (_, Some(hunk)) => {
                sides = usize::from(mark == "+")..2 - usize::from(mark == "-");
                hunk[sides.clone()].iter_mut().for_each(|side| side.push_str(text));
            }
            (_, None) => {}
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hunk_gives_both_its_sides_byte_for_byte() {
        let diff = "@@ -1,2 +1,2 @@\n @a\r\n-b\r\n+密\r\n@@ -9 +9 @@\n-y\n\\ No newline at end of file\n+z\n";
        assert_eq!(hunks(diff), [["@a\r\nb\r\n", "@a\r\n密\r\n"], ["y", "z\n"]]);
    }
}
