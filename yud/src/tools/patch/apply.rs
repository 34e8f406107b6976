//! Applies one file's hunks. Their text decides where they go; line numbers only settle ties.

use std::ops::Range;

use bstr::ByteSlice;

use super::parse::{Hunk, Side};
use crate::tools::text::{self, Rewriter};
use crate::workspace::Refusal;

/// Old lines, and the text that takes their place.
struct Splice {
    lines: Range<usize>,
    text: String,
}

pub fn apply(name: &str, contents: &[u8], hunks: &[Hunk]) -> Result<Vec<u8>, Refusal> {
    let (bom, body) = text::split_bom(contents);
    // Every line is given an ending for the work; the last one's is settled at the end.
    let ending = text::last_ending(body).unwrap_or("\n");
    let mut lacks_newline = !body.is_empty() && !body.ends_with(b"\n");
    let body = [body, if lacks_newline { ending.as_bytes() } else { b"" }].concat();
    let file = Lines::new(&body);

    let (mut splices, mut previous_end) = (Vec::new(), 0);
    for (index, hunk) in hunks.iter().enumerate() {
        let refused =
            |Refusal(cause)| Refusal(format!("No file was changed. Hunk {} of {name}: {cause}", index + 1));
        let place = file.locate(hunk, previous_end).map_err(refused)?;
        previous_end = place.end;
        if place.end == file.count() && (hunk.old_lacks_newline || hunk.new_lacks_newline) {
            lacks_newline = hunk.new_lacks_newline;
        }
        splices.extend(splices_of(hunk, place.start));
    }
    splices.sort_by_key(|splice| (splice.lines.start, splice.lines.end));

    let starts = line_starts(&body);
    let rewriter = Rewriter::new(&body);
    let (mut after, mut copied) = (Vec::with_capacity(body.len()), 0);
    for Splice { lines, text } in splices {
        let (start, end) = (starts[lines.start], starts[lines.end]);
        if start < copied {
            let line = lines.start + 1;
            return Err(Refusal(format!("Two hunks change line {line} of {name}. Merge them into one.")));
        }
        text::check_no_markers(&text, &file.view[1..])?;
        let neighbour_end = starts.get(lines.end.max(1)).copied().unwrap_or(0);
        let local_ending = text::last_ending(&body[..neighbour_end]).unwrap_or(ending);
        after.extend(&body[copied..start]);
        rewriter.rewrite(&mut after, &body[start..end], &text, local_ending)?;
        copied = end;
    }
    after.extend(&body[copied..]);
    if lacks_newline {
        after.truncate(after.len() - text::last_ending(&after).map_or(0, str::len));
    }
    // A patch made by a program repeats the mark in a first line that it changes.
    Ok([bom, if bom.is_empty() { &after } else { text::split_bom(&after).1 }].concat())
}

/// A hunk's runs of changed lines. Its context is left as it is, and so may overlap another's.
fn splices_of(hunk: &Hunk, mut line: usize) -> Vec<Splice> {
    let mut splices = Vec::new();
    for run in hunk.lines.chunk_by(|a, b| (a.0 == Side::Both) == (b.0 == Side::Both)) {
        let start = line;
        line += run.iter().filter(|(side, _)| *side != Side::New).count();
        if run[0].0 != Side::Both {
            let added = run.iter().filter(|(side, _)| *side == Side::New);
            splices.push(Splice {
                lines: start..line,
                text: added.flat_map(|(_, text)| [text, "\n"]).collect(),
            });
        }
    }
    splices
}

/// Where each line starts, and where the last one ends.
fn line_starts(bytes: &[u8]) -> Vec<usize> {
    std::iter::once(0).chain(bytes.find_iter("\n").map(|at| at + 1)).collect()
}

/// A file's view with a line feed in front, so that a search for whole lines is a search for a string.
struct Lines {
    view: String,
    /// The offset of the line feed before each line.
    starts: Vec<usize>,
}

impl Lines {
    fn new(body: &[u8]) -> Self {
        let view = text::view(body);
        Self { starts: line_starts(view.as_bytes()), view: format!("\n{view}") }
    }

    fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The old lines that `hunk` covers.
    fn locate(&self, hunk: &Hunk, previous_end: usize) -> Result<Range<usize>, Refusal> {
        let old = hunk.lines.iter().filter(|(side, _)| *side != Side::New);
        let old: Vec<_> = old.map(|(_, line)| line.strip_suffix('\r').unwrap_or(line)).collect();
        if old.is_empty() {
            let stated = hunk.start.filter(|&start| hunk.only_inserts && start <= self.count());
            let start = stated.or((self.count() == 0).then_some(0));
            let no_context = || Refusal("it has no context. Add the lines around it.".to_owned());
            return start.map(|start| start..start).ok_or_else(no_context);
        }
        let joined = old.join("\n");
        let block = format!("\n{}\n", joined.strip_prefix('\u{feff}').unwrap_or(&joined));
        let is_at =
            |line: &usize| self.starts.get(*line).is_some_and(|&at| self.view[at..].starts_with(&block));
        let from = |line: usize| {
            let offset = self.starts[line];
            text::occurrences(&self.view[offset..], &block)
                .map(move |at| self.starts.partition_point(|&start| start < offset + at))
        };
        let only_from = |line| {
            let mut found = from(line);
            found.next().filter(|_| found.next().is_none())
        };
        let at_end = self.count().checked_sub(old.len()).filter(|_| hunk.old_lacks_newline);
        let stated = at_end.filter(is_at).or(hunk.start.filter(is_at));
        // Hunks come in the file's order, so what lies before the last one is no rival.
        if let Some(start) = stated.or_else(|| only_from(previous_end)).or_else(|| only_from(0)) {
            return Ok(start..start + old.len());
        }
        text::check_no_markers(&block, &self.view[1..])?;
        Err(Refusal(match from(0).next() {
            Some(_) => {
                format!("it fits at {}. Add more context.", text::name_lines(from(0).map(|line| line + 1)))
            }
            None => format!(
                "its context and removed lines do not match. {}",
                text::nearest(&self.view[1..], &block[1..])
            ),
        }))
    }
}
