//! Reads a unified diff as models write them. The counts in hunk headers are often wrong, so a
//! hunk ends where the next thing begins.

use crate::tools::text::excerpt;
use crate::workspace::Refusal;

const NO_FILE: &str = "/dev/null";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Create,
    Change,
    Delete,
}

#[derive(Debug)]
pub struct FilePatch<'a> {
    pub path: String,
    pub action: Action,
    pub executable: bool,
    pub hunks: Vec<Hunk<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Both,
    Old,
    New,
}

#[derive(Debug, Default)]
pub struct Hunk<'a> {
    /// How many lines of the old file come before it, if its header is right.
    pub start: Option<usize>,
    /// Whether the header says that it covers no old lines.
    pub only_inserts: bool,
    pub lines: Vec<(Side, &'a str)>,
    pub old_lacks_newline: bool,
    pub new_lacks_newline: bool,
}

pub fn parse(patch: &str) -> Result<Vec<FilePatch<'_>>, Refusal> {
    let lines: Vec<_> = patch.split_terminator('\n').collect();
    let mut rest = lines.as_slice();
    let mut files = Vec::<FilePatch>::new();
    while let [line, following @ ..] = rest {
        if line.starts_with("diff --git ") {
            files.push(git_header(&mut rest)?);
        } else if let Some(names) = file_names(rest) {
            files.push(file_patch(names)?);
            rest = &rest[2..];
        } else if line.starts_with("@@") {
            let file = files.last_mut().ok_or_else(|| malformed("A hunk comes before any file's name."))?;
            rest = following;
            file.hunks.push(hunk(line, &mut rest)?);
        } else if line.starts_with("*** ") {
            return Err(malformed(
                "This tool does not take the \"*** Begin Patch\" format or context diffs.",
            ));
        } else if !files.is_empty() && line.starts_with(['+', '-']) {
            return Err(malformed(&format!("No @@ line comes before \"{}\".", excerpt(line))));
        } else {
            check_supported(line)?;
            rest = following;
        }
    }
    if files.is_empty() || files.iter().any(|file| file.action == Action::Change && file.hunks.is_empty()) {
        return Err(malformed("The patch, or a file in it, has no hunk."));
    }
    Ok(files)
}

fn malformed(cause: &str) -> Refusal {
    Refusal(format!(
        "{cause} Send a unified diff, with /dev/null for a new or deleted file, or use edit:\n\
         --- a/path\n+++ b/path\n@@\n context\n-old\n+new"
    ))
}

fn unsupported(what: &str) -> Refusal {
    Refusal(format!("The patch {what}, which this tool does not do. Use bash for that, and patch only text."))
}

fn check_supported(line: &str) -> Result<(), Refusal> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
    let mode =
        line.split_whitespace().last().filter(|_| starts(&["new file mode", "deleted file mode", "index "]));
    match mode {
        Some("120000" | "160000") => Err(unsupported("changes a link or a submodule")),
        _ if starts(&["rename from", "rename to", "copy from", "copy to"]) => {
            Err(unsupported("renames or copies a file"))
        }
        _ if starts(&["old mode", "new mode"]) => Err(unsupported("changes a file's mode")),
        _ if starts(&["GIT binary patch", "Binary files "]) => Err(unsupported("changes a binary file")),
        _ => Ok(()),
    }
}

/// Takes a `diff --git` line and all up to the first hunk. For an empty file, that line alone names it.
fn git_header<'a>(rest: &mut &[&str]) -> Result<FilePatch<'a>, Refusal> {
    let both = rest[0].trim_start_matches("diff --git ").trim_end();
    let halves = both.split_at_checked(both.len() / 2).unwrap_or_default();
    let mut names = (file_name(halves.0), file_name(halves.1));
    let mut executable = false;
    *rest = &rest[1..];
    while let [line, following @ ..] = *rest {
        if let Some(stated) = file_names(rest) {
            (names, *rest) = (stated, &rest[2..]);
            break;
        }
        if line.starts_with(['@', '+', '-']) || line.starts_with("diff ") {
            break;
        }
        check_supported(line)?;
        if let Some(mode) = line.strip_prefix("new file mode ") {
            (names.0, executable) = (NO_FILE.to_owned(), mode.trim() == "100755");
        } else if line.starts_with("deleted file mode ") {
            names.1 = NO_FILE.to_owned();
        }
        *rest = following;
    }
    Ok(FilePatch { executable, ..file_patch(names)? })
}

fn file_names(lines: &[&str]) -> Option<(String, String)> {
    let [old, new, ..] = lines else { return None };
    Some((file_name(old.strip_prefix("--- ")?), file_name(new.strip_prefix("+++ ")?)))
}

/// A name without the date that may follow it, and without git's quoting.
fn file_name(field: &str) -> String {
    let field = field.trim();
    let Some(quoted) = field.strip_prefix('"') else {
        return field.split('\t').next().unwrap_or(field).to_owned();
    };
    let (mut name, mut bytes) = (Vec::new(), quoted.bytes());
    while let Some(byte) = bytes.next().filter(|&byte| byte != b'"') {
        name.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(b't') => b'\t',
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(digit @ b'0'..=b'3') => {
                bytes.by_ref().take(2).fold(digit & 7, |sum, digit| sum << 3 | digit & 7)
            }
            Some(escaped) => escaped,
        });
    }
    String::from_utf8_lossy(&name).into_owned()
}

fn file_patch<'a>((old, new): (String, String)) -> Result<FilePatch<'a>, Refusal> {
    let (bare_old, bare_new) =
        (old.strip_prefix("a/").unwrap_or(&old), new.strip_prefix("b/").unwrap_or(&new));
    let (action, path) = match (old.as_str(), new.as_str()) {
        (NO_FILE, _) => (Action::Create, bare_new),
        (_, NO_FILE) => (Action::Delete, bare_old),
        _ if old == new => (Action::Change, old.as_str()),
        _ if bare_old == bare_new => (Action::Change, bare_new),
        _ => return Err(unsupported(&format!("renames {} to {}", excerpt(&old), excerpt(&new)))),
    };
    Ok(FilePatch { path: path.to_owned(), action, executable: false, hunks: Vec::new() })
}

/// Inside a hunk, `--- x` and `+++ y` could also remove `-- x` and add `++ y`.
fn starts_file(lines: &[&str]) -> bool {
    file_names(lines).is_some_and(|(old, new)| {
        let has_hunk = lines.get(2).is_some_and(|line| line.starts_with("@@"));
        has_hunk || old == NO_FILE || new == NO_FILE || (old.starts_with("a/") && new.starts_with("b/"))
    })
}

fn hunk<'a>(header: &str, rest: &mut &[&'a str]) -> Result<Hunk<'a>, Refusal> {
    let range =
        header.split_whitespace().nth(1).and_then(|range| range.strip_prefix('-')).unwrap_or_default();
    let (first, count) = range.split_once(',').unwrap_or((range, "1"));
    let only_inserts = count == "0" || first == "0";
    let start = first.parse::<usize>().ok().map(|first| first.saturating_sub(usize::from(!only_inserts)));
    let mut hunk = Hunk { start, only_inserts, ..Hunk::default() };
    // Blank lines are context that lost its space, unless nothing follows them.
    let mut blanks = 0;
    while let [whole, following @ ..] = *rest {
        // A CR after the header too belongs to the patch's own line endings, not to the file.
        let line = whole.strip_suffix('\r').filter(|_| header.ends_with('\r')).unwrap_or(whole);
        if ["@@", "diff ", "Index: ", "```", "*** "].iter().any(|next| line.starts_with(next))
            || starts_file(rest)
        {
            break;
        }
        *rest = following;
        let side = match line.as_bytes() {
            [] | [b'\r'] => {
                blanks += 1;
                continue;
            }
            [b'\\', ..] if line.starts_with("\\ ") => {
                let side = hunk.lines.last().map(|(side, _)| *side).filter(|_| blanks == 0);
                hunk.old_lacks_newline |= side != Some(Side::New);
                hunk.new_lacks_newline |= side != Some(Side::Old);
                continue;
            }
            [b' ', ..] => Side::Both,
            [b'-', ..] => Side::Old,
            [b'+', ..] => Side::New,
            _ => {
                check_supported(line)?;
                let line = excerpt(line);
                return Err(malformed(&format!(
                    "The hunk line \"{line}\" does not start with a space, - or +."
                )));
            }
        };
        hunk.lines.extend(std::iter::repeat_n((Side::Both, ""), std::mem::take(&mut blanks)));
        hunk.lines.push((side, &line[1..]));
    }
    Ok(hunk)
}
