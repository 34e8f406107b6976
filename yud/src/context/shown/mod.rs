//! Lines of a file as `read` shows them, and leaving out those that the conversation already has.
//!
//! The conversation is the only record of what was shown. So a pointer is true by construction, also after a fork, a
//! restart or a compaction.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use super::parse;
use crate::deepseek::{Message, Transcript};

/// `read` puts a marker before each line whose number is a multiple of this.
pub const MARKER_INTERVAL: u64 = 50;
/// Ends an excerpt if the model believes in a change of its own that may be gone. Nothing earlier then counts.
pub const OVERWRITTEN: &str = "[Someone else has changed this file since you did.]";
/// Starts the ids of the calls that the daemon made in the model's name.
pub const POOL_CALL: &str = "pool_";
/// Ends the header of lines that a command printed. They have no markers, which a model could copy into its next command.
pub const PRINTED: &str = "; as printed]";
/// Fewer are not worth a pointer.
pub const MIN_POINTED_BYTES: usize = 400;

const POINTER: &str = "[lines ";
const ABRIDGED: &str = "; read again to have all repeated]";
const SAME: &str = " are as last shown";
/// Lines that stay beside a change, so that the model can tell where it is.
const CONTEXT: usize = 2;
const MIN_POINTED_LINES: usize = 8;
/// Runs are found by this many lines at their start, each tried in at most `CANDIDATES` places.
const WINDOW: usize = 3;
const CANDIDATES: usize = 8;

#[derive(Debug, PartialEq, Eq)]
pub struct Excerpt<'a> {
    /// Without its closing bracket.
    header: &'a str,
    pub name: &'a str,
    first: u64,
    /// The file's length, in words.
    total: &'a str,
    parts: Vec<Part<'a>>,
    footer: Vec<&'a str>,
    is_abridged: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part<'a> {
    Line(&'a str),
    /// So many lines, which were last shown from number `was` on.
    Known {
        count: u64,
        was: u64,
    },
}

/// What was last shown under each line number of one file.
#[derive(Default)]
pub struct Likeness<'a> {
    lines: HashMap<u64, &'a str>,
    total: &'a str,
}

/// A result in the conversation.
struct Earlier {
    text: String,
    /// It answers the model's reply before the one that is being carried out.
    is_latest: bool,
}

/// A stretch of an excerpt, by index, that the model knows from line `was` on.
struct Run {
    start: usize,
    end: usize,
    was: u64,
}

impl<'a> Excerpt<'a> {
    /// `None` for any other text. Lines are counted, so a file's own cannot pass for markers.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut lines = text.split('\n');
        let heading = lines.next()?;
        let (abridged, printed) = (heading.strip_suffix(ABRIDGED), heading.strip_suffix(PRINTED));
        let header = abridged.or(printed).or_else(|| heading.strip_suffix(']'))?;
        let (name, extent) =
            header.strip_prefix('[')?.rsplit_once(": ").filter(|(name, _)| !name.ends_with('/'))?;
        let ((first, last), total) = match extent.split_once(" of ") {
            Some((span, total)) => (range(span)?, total),
            None => (range(&format!("1-{}", extent.strip_suffix(" lines")?))?, extent),
        };
        let (mut parts, mut number) = (Vec::new(), first);
        while number <= last {
            let mut line = lines.next()?;
            if abridged.is_some() && line.starts_with(POINTER) {
                let (span, origin) = line.strip_prefix(POINTER)?.strip_suffix(']')?.split_once(SAME)?;
                let count = range(span).filter(|(from, to)| *from == number && *to <= last)?.1 + 1 - number;
                let was = if origin.is_empty() { number } else { range(origin.strip_prefix(" at ")?)?.0 };
                parts.push(Part::Known { count, was });
                number += count;
                continue;
            }
            if printed.is_none() && has_marker(number, parts.last()) {
                line = (line == format!("[line {number}]")).then(|| lines.next())??;
            }
            parts.push(Part::Line(line));
            number += 1;
        }
        Some(Self {
            header,
            name,
            first,
            total,
            parts,
            footer: lines.collect(),
            is_abridged: abridged.is_some(),
        })
    }

    pub fn span(&self) -> RangeInclusive<u64> {
        self.first..=self.first + self.parts.iter().map(|part| part.count()).sum::<u64>() - 1
    }

    pub fn has_pointers(&self) -> bool {
        self.is_abridged
    }

    /// What to give a model that has read `transcript`, if that is less than all.
    pub fn after(&self, transcript: &Transcript) -> Option<String> {
        let (results, wanted) = (results_for(self.name, transcript), self.span());
        let was_not_enough = |result: &Earlier| {
            let pointers =
                Excerpt::parse(&result.text).filter(|earlier| result.is_latest && earlier.is_abridged);
            pointers.is_some_and(|earlier| {
                2 * earlier.span().filter(|number| wanted.contains(number)).count() > wanted.clone().count()
            })
        };
        if self.footer.contains(&OVERWRITTEN) || results.iter().any(was_not_enough) {
            return None;
        }
        self.abridged(&Likeness::of(results.iter().map(|result| &*result.text)))
    }

    /// What such a model must be shown unasked in order to know these lines. `None` if it does.
    pub fn news_after(&self, transcript: &Transcript) -> Option<String> {
        let results = results_for(self.name, transcript);
        let known = Likeness::of(results.iter().map(|result| &*result.text));
        let is_known = known.total == self.total
            && self.span().zip(self.lines()).all(|(number, line)| known.lines.get(&number) == Some(&line));
        (!is_known).then(|| self.abridged(&known).unwrap_or_else(|| self.render(&self.parts, "]")))
    }

    /// The same excerpt with pointers in place of the lines that are `known`. `None` if there are too few.
    pub fn abridged(&self, known: &Likeness) -> Option<String> {
        let lines = self.lines();
        let (mut parts, mut next) = (Vec::new(), 0);
        for Run { start, end, was } in known.runs(&lines, self.first) {
            let (from, to) = (
                if start > 0 { start + CONTEXT } else { 0 },
                if end < lines.len() { end - CONTEXT } else { end },
            );
            if to >= from + MIN_POINTED_LINES
                && lines[from..to].iter().map(|line| line.len() + 1).sum::<usize>() >= MIN_POINTED_BYTES
            {
                parts.extend(lines[next..from].iter().map(|line| Part::Line(line)));
                parts.push(Part::Known { count: (to - from) as u64, was: was + (from - start) as u64 });
                next = to;
            }
        }
        parts.extend(lines[next..].iter().map(|line| Part::Line(line)));
        let looks_like_pointer = |part: &Part| matches!(part, Part::Line(line) if line.starts_with(POINTER));
        (next > 0 && !parts.iter().any(looks_like_pointer)).then(|| self.render(&parts, ABRIDGED))
    }

    /// Where in this excerpt the lines of an `earlier` one are now, together with whatever was put among them.
    pub fn whereabouts(&self, earlier: &Excerpt) -> Option<RangeInclusive<u64>> {
        let (mut known, before) = (Likeness::default(), earlier.span());
        known.learn(earlier);
        let mut runs = known.runs(&self.lines(), self.first);
        // A few common lines may also stand far away.
        runs.retain(|run| run.end - run.start >= MIN_POINTED_LINES);
        let (head, tail) = (runs.first()?, runs.last()?);
        let first = (self.first + head.start as u64).saturating_sub(head.was - before.start());
        let unmatched_end = before.end() + 1 - (tail.was + (tail.end - tail.start) as u64);
        Some(first.max(1)..=self.first + tail.end as u64 - 1 + unmatched_end)
    }

    fn lines(&self) -> Vec<&'a str> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::Line(line) = part { Some(*line) } else { None })
            .collect()
    }

    fn render(&self, parts: &[Part], header_end: &str) -> String {
        let (mut text, mut number) = (format!("{}{header_end}", self.header), self.first);
        for (index, part) in parts.iter().enumerate() {
            let last = number + part.count() - 1;
            _ = match *part {
                Part::Line(line) if has_marker(number, parts[..index].last()) => {
                    write!(text, "\n[line {number}]\n{line}")
                }
                Part::Line(line) => write!(text, "\n{line}"),
                Part::Known { was, .. } if was == number => write!(text, "\n{POINTER}{number}-{last}{SAME}]"),
                Part::Known { was, count } => {
                    write!(text, "\n{POINTER}{number}-{last}{SAME} at {was}-{}]", was + count - 1)
                }
            };
            number = last + 1;
        }
        self.footer.iter().fold(text, |text, line| text + "\n" + line)
    }
}

impl Part<'_> {
    fn count(self) -> u64 {
        if let Self::Known { count, .. } = self { count } else { 1 }
    }
}

impl<'a> Likeness<'a> {
    /// From the excerpts of one file, oldest first.
    pub fn of(results: impl IntoIterator<Item = &'a str>) -> Self {
        let mut likeness = Self::default();
        results.into_iter().filter_map(Excerpt::parse).for_each(|excerpt| likeness.learn(&excerpt));
        likeness
    }

    fn learn(&mut self, excerpt: &Excerpt<'a>) {
        self.total = excerpt.total;
        if excerpt.footer.contains(&OVERWRITTEN) {
            self.lines.clear();
        }
        let lines: Vec<_> = excerpt.parts.iter().flat_map(|part| self.resolve(*part)).collect();
        for (number, line) in (excerpt.first..).zip(lines) {
            match line {
                Some(line) => self.lines.insert(number, line),
                None => self.lines.remove(&number),
            };
        }
    }

    fn resolve(&self, part: Part<'a>) -> impl Iterator<Item = Option<&'a str>> {
        (0..part.count()).map(move |offset| match part {
            Part::Line(line) => Some(line),
            Part::Known { was, .. } => self.lines.get(&(was + offset)).copied(),
        })
    }

    /// The known stretches of `lines`, which start at number `first`, in order.
    fn runs(&self, lines: &[&str], first: u64) -> Vec<Run> {
        let length = |start: usize, was: u64| {
            (was..)
                .zip(&lines[start..])
                .take_while(|(number, line)| self.lines.get(number) == Some(line))
                .count()
        };
        // Most files have not changed, and need no index.
        let windows = std::cell::LazyCell::new(|| self.windows());
        let (mut runs, mut start) = (Vec::<Run>::new(), 0);
        while start + WINDOW <= lines.len() && !self.lines.is_empty() {
            let same = first + start as u64;
            let mut best = (length(start, same), same);
            if best.0 < MIN_POINTED_LINES {
                let elsewhere = windows.get(&lines[start..start + WINDOW]).into_iter().flatten();
                best = elsewhere
                    .map(|was| (length(start, *was), *was))
                    .fold(best, |best, other| if other.0 > best.0 { other } else { best });
            }
            runs.extend((best.0 >= WINDOW).then_some(Run { start, end: start + best.0, was: best.1 }));
            start += if best.0 >= WINDOW { best.0 } else { 1 };
        }
        runs
    }

    fn windows(&self) -> HashMap<Vec<&'a str>, Vec<u64>> {
        let (mut numbers, mut windows) =
            (Vec::from_iter(self.lines.keys().copied()), HashMap::<_, Vec<_>>::new());
        numbers.sort_unstable();
        for number in numbers {
            let window: Option<Vec<_>> =
                (number..).take(WINDOW).map(|number| self.lines.get(&number).copied()).collect();
            let places = window.map(|window| windows.entry(window).or_default());
            places
                .into_iter()
                .filter(|places| places.len() < CANDIDATES)
                .for_each(|places| places.push(number));
        }
        windows
    }
}

/// Only the messages that start with the file's name are parsed, so a long conversation costs little.
fn results_for(name: &str, transcript: &Transcript) -> Vec<Earlier> {
    let heading = serde_json::Value::from(format!("[{name}: ")).to_string();
    let is_reply = |json: &str| json.starts_with(r#"{"role":"assistant""#);
    let (mut results, mut later_replies) =
        (Vec::new(), transcript.iter().filter(|json| is_reply(json)).count());
    for json in transcript.iter() {
        later_replies -= usize::from(is_reply(json));
        let content =
            json.strip_prefix(r#"{"role":"tool""#).and_then(|rest| rest.split_once(r#","content":"#));
        if content.is_some_and(|(_, content)| content.starts_with(&heading[..heading.len() - 1]))
            && let Ok(Message::Tool { tool_call_id, content }) = parse(json)
            && content
                .lines()
                .next()
                .and_then(|header| header.rsplit_once(": "))
                .is_some_and(|(named, _)| named[1..] == *name)
        {
            results.push(Earlier {
                text: content,
                is_latest: later_replies == 1 && !tool_call_id.starts_with(POOL_CALL),
            });
        }
    }
    results
}

pub fn is_pointer(line: &str) -> bool {
    line.starts_with(POINTER) && line.contains(SAME)
}

fn has_marker(number: u64, before: Option<&Part>) -> bool {
    number.is_multiple_of(MARKER_INTERVAL) && matches!(before, Some(Part::Line(_)))
}

/// Any command can print a header, so the numbers are kept to what `read` can give.
fn range(text: &str) -> Option<(u64, u64)> {
    const MAX_LINES: u32 = 64_000;
    let (first, last) = text.split_once('-')?;
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
    (first > 0 && last.checked_sub(first)? < MAX_LINES).then_some((first.into(), last.into()))
}

#[cfg(test)]
mod tests;
