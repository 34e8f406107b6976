//! Showing a change to a person.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};
use yu_proto::v1::{ChangeKind, FileChange};

/// Past this, the diff is still right but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(200);
const MAX_SHOWN_BYTES: usize = 32 << 10;

/// The event for a file going from `before` to `after`; `None` is no file.
pub fn describe(path: &Path, before: Option<&[u8]>, after: Option<&[u8]>) -> FileChange {
    let mut shown = FileChange {
        path: path.to_string_lossy().into(),
        change: kind(before, after).into(),
        ..FileChange::default()
    };
    let sides = [before.unwrap_or_default(), after.unwrap_or_default()];
    if sides.iter().any(|bytes| bytes.contains(&0)) {
        return shown;
    }
    let [before, after] = sides.map(String::from_utf8_lossy);
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before.as_ref(), after.as_ref());
    for hunk in diff.unified_diff().iter_hunks() {
        for line in hunk.iter_changes() {
            shown.added += u32::from(line.tag() == ChangeTag::Insert);
            shown.removed += u32::from(line.tag() == ChangeTag::Delete);
        }
        if shown.diff.len() < MAX_SHOWN_BYTES {
            let _ = write!(shown.diff, "{hunk}");
        }
    }
    if shown.diff.len() > MAX_SHOWN_BYTES {
        shown.diff.truncate(shown.diff.floor_char_boundary(MAX_SHOWN_BYTES));
        shown.diff.push_str("…\n");
    }
    shown
}

pub(super) fn kind<T>(before: Option<T>, after: Option<T>) -> ChangeKind {
    match (before, after) {
        (None, _) => ChangeKind::Created,
        (_, None) => ChangeKind::Deleted,
        (Some(_), Some(_)) => ChangeKind::Modified,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_gets_hunks_and_counts_and_binary_files_get_neither() {
        let text = describe(Path::new("a"), Some(b"1\n2\n"), Some(b"1\ntwo\n3\n"));
        assert_eq!(
            (text.diff.as_str(), text.added, text.removed),
            ("@@ -1,2 +1,3 @@\n 1\n-2\n+two\n+3\n", 2, 1)
        );
        let binary = describe(Path::new("a"), None, Some(b"\0"));
        assert_eq!((binary.change(), binary.diff.as_str(), binary.added), (ChangeKind::Created, "", 0));
    }
}
