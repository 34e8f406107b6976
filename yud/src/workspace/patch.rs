//! A run's changes to one file, as a patch in git's format or as its two sides.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{DiffLineType, DiffOptions, Oid, Patch};
use yu_proto::Problem;
use yu_proto::v1::{FileDiff, Side};

use super::merge::{all_kept, three_way};
use super::{Blobs, diff};
use crate::store::{self, Change, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binaries {
    Named,
    Encoded,
}

pub struct FilePatch {
    pub file: FileDiff,
    pub text: Vec<u8>,
}

impl FilePatch {
    /// `stretches` are those of `History::by_file`.
    pub fn new(
        blobs: &Blobs,
        path: &Path,
        stretches: &[Change],
        binaries: Binaries,
    ) -> Result<Self, Problem> {
        let mut patch = Self::omitted(path, stretches);
        patch.file.omitted = !all_kept(blobs, stretches)?;
        if patch.file.omitted {
            return Ok(patch);
        }
        for Change { before, after, .. } in joined(blobs, stretches)? {
            // Git has no change of type, only a deletion and a creation.
            if before.zip(after).is_some_and(|(before, after)| before.is_link() != after.is_link()) {
                patch.add(blobs, path, [before, None], binaries)?;
                patch.add(blobs, path, [None, after], binaries)?;
            } else {
                patch.add(blobs, path, [before, after], binaries)?;
            }
        }
        Ok(patch)
    }

    /// Names the file and its kind of change, and shows nothing of it.
    pub fn omitted(path: &Path, stretches: &[Change]) -> Self {
        let (first, last) = (stretches.first(), stretches.last());
        let file = FileDiff {
            path: path.to_string_lossy().into(),
            change: diff::kind(first.and_then(|it| it.before), last.and_then(|it| it.after)).into(),
            omitted: true,
            ..FileDiff::default()
        };
        Self { file, text: Vec::new() }
    }

    fn add(
        &mut self,
        blobs: &Blobs,
        path: &Path,
        sides: [Option<Version>; 2],
        binaries: Binaries,
    ) -> Result<(), Problem> {
        let modes = match sides.map(|side| side.map(git_mode)) {
            [None, Some(new)] => format!("new file mode {new:o}\n"),
            [Some(old), None] => format!("deleted file mode {old:o}\n"),
            [Some(old), Some(new)] if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
            _ => String::new(),
        };
        let [old_id, new_id] = sides.map(|side| side.map_or(Oid::ZERO_SHA1, |version| version.blob));
        if modes.is_empty() && old_id == new_id {
            return Ok(());
        }
        let (a, b) = (quoted("a/", path), quoted("b/", path));
        _ = write!(self.text, "diff --git {a} {b}\n{modes}");
        if old_id == new_id {
            return Ok(());
        }
        let same_mode = sides[0].filter(|_| modes.is_empty()).map(|old| format!(" {:o}", git_mode(old)));
        _ = writeln!(self.text, "index {old_id}..{new_id}{}", same_mode.unwrap_or_default());

        let name = |side: Option<Version>, name| if side.is_some() { name } else { "/dev/null".to_owned() };
        let bytes = |side: Option<Version>| side.map_or(Ok(None), |version| blobs.read(version.blob));
        let (old, new) = (bytes(sides[0])?.unwrap_or_default(), bytes(sides[1])?.unwrap_or_default());
        self.add_contents([name(sides[0], a), name(sides[1], b)], [&old, &new], binaries)
            .map_err(|error| Problem::internal(format!("cannot compare {}: {error}", path.display())))
    }

    fn add_contents(
        &mut self,
        [a, b]: [String; 2],
        [old, new]: [&[u8]; 2],
        binaries: Binaries,
    ) -> Result<(), git2::Error> {
        let mut options = DiffOptions::new();
        options.show_binary(binaries == Binaries::Encoded);
        // The tab tells `patch` where a name with spaces ends.
        let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
        let mut names = Some(format!("--- {a}{}\n+++ {b}{}\n", end(&a), end(&b)));
        Patch::from_buffers(old, None, new, None, Some(&mut options))?.print(&mut |_, _, line| {
            let kind = line.origin_value();
            self.file.added += u32::from(kind == DiffLineType::Addition);
            self.file.removed += u32::from(kind == DiffLineType::Deletion);
            self.file.binary |= kind == DiffLineType::Binary;
            match kind {
                DiffLineType::FileHeader => return true,
                DiffLineType::Binary if binaries == Binaries::Named => {
                    return writeln!(self.text, "Binary files {a} and {b} differ").is_ok();
                }
                DiffLineType::HunkHeader => self.text.extend(names.take().unwrap_or_default().bytes()),
                DiffLineType::Context | DiffLineType::Addition | DiffLineType::Deletion => {
                    self.text.push(line.origin() as u8);
                }
                _ => {}
            }
            self.text.extend(line.content());
            true
        })
    }
}

/// The file's bytes on one side of its patch; none where it did not exist.
pub fn contents(blobs: &Blobs, stretches: &[Change], side: Side) -> Result<Vec<u8>, Problem> {
    let version = match side {
        Side::Before => stretches.first().and_then(|first| first.before),
        Side::After => joined(blobs, stretches)?.last().and_then(|last| last.after),
        Side::Unspecified => return Err(Problem::invalid("no side was given").hint("Name before or after.")),
    };
    let Some(version) = version else { return Ok(Vec::new()) };
    blobs.read(version.blob)?.ok_or_else(|| Problem::not_found("it was too large to keep, or unreadable"))
}

/// The stretches as they would have been had nobody changed the file between them, where that can be told.
fn joined(blobs: &Blobs, stretches: &[Change]) -> store::Result<Vec<Change>> {
    let mut joined = Vec::<Change>::new();
    for stretch in stretches {
        if let Some(last) = joined.last_mut()
            && let Some(after) = three_way(blobs, last.after, stretch)?
        {
            last.after = after;
        } else {
            joined.push(stretch.clone());
        }
    }
    Ok(joined)
}

/// Git knows three modes.
pub(super) fn git_mode(version: Version) -> u32 {
    match (version.is_link(), version.mode & 0o100) {
        (true, _) => 0o120_000,
        (false, 0) => 0o100_644,
        (false, _) => 0o100_755,
    }
}

/// A name as git writes it: in quotes and with escapes, unless it is plain text.
fn quoted(prefix: &str, path: &Path) -> String {
    let is_special = |c: char| c.is_control() || c == '"' || c == '\\';
    if let Some(plain) = path.to_str().filter(|name| !name.contains(is_special)) {
        return format!("{prefix}{plain}");
    }
    let escape = |byte: &u8| match char::from(*byte) {
        c if c.is_ascii() && !is_special(c) => c.to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{prefix}{}\"", path.as_os_str().as_bytes().iter().map(escape).collect::<String>())
}
