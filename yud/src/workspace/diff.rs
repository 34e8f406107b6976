//! Showing a change to a person.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use similar::{ChangeTag, TextDiff};
use yu_proto::v1::{ChangeKind, FileChange};

use crate::shorten::cut;

/// Past this, the diff is still right but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(200);
const MAX_SHOWN_BYTES: usize = 32 << 10;
const CONTEXT_LINES: usize = 3;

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
    let (skipped, sides) = without_common_lines(sides);
    let [before, after] = sides.map(String::from_utf8_lossy);
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before.as_ref(), after.as_ref());
    for hunk in diff.unified_diff().iter_hunks() {
        for line in hunk.iter_changes() {
            shown.added += u32::from(line.tag() == ChangeTag::Insert);
            shown.removed += u32::from(line.tag() == ChangeTag::Delete);
        }
        if shown.diff.len() < MAX_SHOWN_BYTES {
            let (Some(first), Some(last)) = (hunk.ops().first(), hunk.ops().last()) else { continue };
            let old = header_range(skipped + first.old_range().start, skipped + last.old_range().end);
            let new = header_range(skipped + first.new_range().start, skipped + last.new_range().end);
            let text = hunk.to_string();
            let _ =
                write!(shown.diff, "@@ -{old} +{new} @@\n{}", text.split_once('\n').unwrap_or_default().1);
        }
    }
    shown.diff = cut(&shown.diff, MAX_SHOWN_BYTES, "…\n");
    shown
}

/// Drops the lines that both sides begin and end with, but for the context, so that a small edit to a
/// large file costs little. Returns how many went from the start.
fn without_common_lines([before, after]: [&[u8]; 2]) -> (usize, [&[u8]; 2]) {
    let same_start = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let start = before[..same_start].rfind_iter("\n").nth(CONTEXT_LINES).map_or(0, |end| end + 1);
    let rests = before[same_start..].iter().rev().zip(after[same_start..].iter().rev());
    let tail = &before[before.len() - rests.take_while(|(a, b)| a == b).count()..];
    let dropped = tail.find_iter("\n").nth(CONTEXT_LINES).map_or(0, |end| tail.len() - end - 1);
    (before[..start].find_iter("\n").count(), [before, after].map(|side| &side[start..side.len() - dropped]))
}

fn header_range(start: usize, end: usize) -> String {
    match end - start {
        0 => format!("{start},0"),
        1 => end.to_string(),
        lines => format!("{},{lines}", start + 1),
    }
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
    fn an_edit_anywhere_in_a_file_is_shown_as_a_diff_of_the_whole_would_show_it() {
        let before: String = (0..12).map(|number| format!("line {number}\n")).collect();
        for (number, new) in (0..12).flat_map(|number| ["", "x\n", "x\ny\n"].map(|new| (number, new))) {
            let after = before.replace(&format!("line {number}\n"), new);
            let shown = describe(Path::new("a"), Some(before.as_bytes()), Some(after.as_bytes()));
            assert_eq!(shown.diff, TextDiff::from_lines(&before, &after).unified_diff().to_string());
        }
    }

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
