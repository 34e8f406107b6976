//! Taking the passing lines, progress and repeats out of what known test runners, compilers and package managers print.
//!
//! Only a line that is recognised goes. Whatever is not, a failure's message included, stays word for word.

mod runners;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::Path;

use bstr::ByteSlice;

use super::digest::readable;
use runners::{Fate, Line, RUNNERS, is_among_failures};

/// A smaller saving is not worth the note, and a few passing tests may be just what the model wants to see.
const MIN_SAVED_BYTES: usize = 300;
const MIN_REPEATS: usize = 3;

/// Programs that show what they are given. What they print may look like a log, and is a file or a selection.
const VIEWERS: &[&str] =
    &["cat", "cd", "diff", "echo", "find", "git", "head", "less", "ls", "nl", "printf", "sed", "tail", "wc"];
const FILTERS: &[&str] = &["awk", "egrep", "grep", "rg"];

pub struct Condensed {
    /// Each with its number in the output, from 1.
    pub lines: Vec<(usize, String)>,
    passed: usize,
    quoted: usize,
    others: usize,
}

impl Condensed {
    pub fn left_out(&self) -> String {
        let counts =
            [(self.passed, "passing"), (self.quoted, "quoted source"), (self.others, "progress or repeated")];
        let parts: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| format!("{count} {kind}"))
            .collect();
        format!("{} lines", parts.join(" and "))
    }
}

/// Whether the script may run such a program, and leaves the choice of lines to us.
pub fn may_condense(script: &str) -> bool {
    let script = script.replace(">&", ">");
    let programs: Vec<_> =
        script.split(['|', '&', ';', '\n']).filter_map(|command| command.split_whitespace().next()).collect();
    !programs.iter().any(|program| FILTERS.contains(program))
        && !programs.iter().all(|program| VIEWERS.contains(program))
}

/// `None` if no known program printed `output`, or little would be saved. Stack frames become relative to `directory`.
pub fn condense(output: &[u8], directory: &Path) -> Option<Condensed> {
    let condensed = sift(output, directory)?;
    let size: usize = condensed.lines.iter().map(|(_, line)| line.len() + 1).sum();
    (size + MIN_SAVED_BYTES <= output.len() && condensed.passed + condensed.quoted + condensed.others > 0)
        .then_some(condensed)
}

fn sift(output: &[u8], directory: &Path) -> Option<Condensed> {
    let runners: Vec<_> =
        RUNNERS.iter().filter(|runner| runner.signs.iter().any(|sign| output.contains_str(sign))).collect();
    if runners.is_empty() {
        return None;
    }
    let lines: Vec<_> = output.lines().map(readable).collect();
    let (mut kept, mut passed, mut quoted, mut heading) = (Vec::<(usize, String)>::new(), 0, 0, None);
    let (mut frames, mut after_dropped, mut among_failures) = (HashSet::new(), false, false);
    let prefix = format!("{}/", directory.display());
    for (index, text) in lines.iter().enumerate() {
        let previous = index.checked_sub(1).map_or("", |before| &lines[before]);
        let next = lines.get(index + 1).map_or("", String::as_str);
        among_failures = is_among_failures(text, among_failures);
        let line = Line { text, previous, next, after_dropped };
        let fate = runners.iter().find_map(|runner| (runner.fate)(&line));
        let mut fate = fate
            .filter(|fate| !(among_failures && matches!(fate, Fate::Passed | Fate::Quoted)))
            .unwrap_or(Fate::Keep);
        // Python quotes the code of each frame, and many failures come through the same helper.
        let is_quoted_again = is_frame(previous)
            && text.starts_with("    ")
            && !is_frame(text)
            && !frames.insert((previous, text));
        let is_second_blank =
            after_dropped && text.is_empty() && kept.last().is_none_or(|(_, last)| last.is_empty());
        if is_quoted_again || is_second_blank {
            fate = Fate::Noise;
        }
        match fate {
            Fate::Keep => {
                let text = if is_frame(text) { text.replacen(&prefix, "", 1) } else { text.clone() };
                kept.extend(heading.take().into_iter().chain([(index + 1, text)]));
            }
            Fate::Heading => heading = Some((index + 1, text.clone())),
            Fate::Passed => (passed, heading) = (passed + 1, None),
            Fate::Quoted => quoted += 1,
            Fate::Noise => {}
        }
        after_dropped = fate != Fate::Keep;
    }
    // It names what was under way when the output ended.
    kept.extend(heading);
    let others = lines.len() - passed - quoted - kept.len();
    let (lines, repeats) = fold_repeats(kept);
    Some(Condensed { lines, passed, quoted, others: others + repeats })
}

fn is_frame(line: &str) -> bool {
    line.starts_with("  File \"")
        || line.starts_with("    ") && line.trim_start().starts_with("at ") && line.contains(':')
}

/// Also tells how many lines went.
fn fold_repeats(lines: Vec<(usize, String)>) -> (Vec<(usize, String)>, usize) {
    let (mut folded, mut repeats) = (Vec::new(), 0);
    for same in lines.chunk_by(|a, b| a.1 == b.1) {
        match same {
            [first, second, ..] if same.len() > MIN_REPEATS => {
                folded.extend([
                    first.clone(),
                    (second.0, format!("[that line {} more times]", same.len() - 1)),
                ]);
                repeats += same.len() - 1;
            }
            _ => folded.extend_from_slice(same),
        }
    }
    (folded, repeats)
}
