//! Separates the user's own words from the code, logs, quotations and paths among them.

use std::collections::BTreeSet;

use super::phrases::{is_han, is_letter};
use super::vocabulary::{EXTENSIONS, FILLERS, JOINERS, LOG_OPENINGS, NEGATIONS, NOT_JOINERS};

/// A request stands before or after what was pasted, so only the ends of a long task are read.
const HEAD_BYTES: usize = 2048;
const LABEL_BYTES: usize = 24;
const TAIL_BYTES: usize = 512;

/// Stands for a path, an identifier or a quotation.
const NAME: &str = "_";

#[derive(Default)]
pub struct Prose {
    /// In lower case, with one space between words.
    pub clauses: Vec<String>,
    pub files: BTreeSet<String>,
    /// Code or a log was left out.
    pub pasted: bool,
    /// Some of the user's own words may not have been read.
    pub partial: bool,
    clause: String,
}

impl Prose {
    pub fn of(task: &str) -> Self {
        let task = task.trim();
        let (head, rest) = task.split_at(task.floor_char_boundary(HEAD_BYTES));
        let mut prose = Self::default();
        let mut fenced = false;
        for line in head.lines() {
            let odd_fences = (line.matches("```").count() + line.matches("~~~").count()) % 2 == 1;
            if fenced || is_pasted(line) {
                prose.pasted = true;
            } else {
                prose.read(line);
            }
            fenced ^= odd_fences;
        }
        prose.partial = fenced || !rest.is_empty();
        let tail = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(TAIL_BYTES))..];
        if let Some((_, last)) = tail.rsplit_once('\n').filter(|(_, last)| !is_pasted(last)) {
            prose.read(last);
        }
        prose
    }

    /// The clauses that forbid nothing, a line each.
    pub fn wanted(&self) -> String {
        let wanted =
            self.clauses.iter().map(String::as_str).filter(|clause| !NEGATIONS.opens(FILLERS.skip(clause)));
        wanted.collect::<Vec<_>>().join("\n")
    }

    /// Two Chinese characters count as a word.
    pub fn words(&self) -> usize {
        let words = self.clauses.iter().flat_map(|clause| clause.split(' '));
        words.map(|word| (word.matches(is_han).count() / 2).max(1)).sum()
    }

    fn read(&mut self, line: &str) {
        let line = line.to_lowercase().replace('’', "'").replace("```", "`");
        let mut rest = line.as_str();
        while let Some(first) = rest.chars().next() {
            let after = &rest[first.len_utf8()..];
            rest = if let Some((quoted, after)) = closing_quote(first).and_then(|end| after.split_once(end)) {
                self.name(quoted);
                after
            } else if let Some(after) = after_label(rest) {
                after
            } else if is_han(first) {
                self.chinese(rest)
            } else if is_letter(first) || "_/".contains(first) {
                self.word(rest)
            } else {
                if !first.is_whitespace() && !"#*~、".contains(first) && !rest.starts_with("./") {
                    self.end_clause();
                }
                after
            };
        }
        self.end_clause();
    }

    /// Takes a word or a name from the text, and returns the rest.
    fn word<'a>(&mut self, text: &'a str) -> &'a str {
        let end = text.find(|c| !is_letter(c) && !"_/\\.:-~".contains(c)).unwrap_or(text.len());
        let word = text[..end].trim_end_matches(['.', ':']);
        if word == "readme.md" {
            self.files.insert(word.to_owned());
            self.push("readme");
        } else if word.contains(['_', '/', '\\', '.', ':', '~']) {
            self.name(word);
        } else if JOINERS.strip(word) == Some("") {
            self.end_clause();
        } else {
            if word == "without" {
                self.end_clause();
            }
            word.trim_matches('\'').split('-').for_each(|part| self.push(part));
        }
        &text[word.len()..]
    }

    /// Takes a run of Chinese characters from the text, and returns the rest.
    fn chinese<'a>(&mut self, text: &'a str) -> &'a str {
        let (run, after) = text.split_at(text.find(|c| !is_han(c)).unwrap_or(text.len()));
        let (mut start, mut at) = (0, 0);
        while let Some(first) = run[at..].chars().next() {
            if let Some(rest) = NOT_JOINERS.strip(&run[at..]) {
                at = run.len() - rest.len();
            } else if let Some(rest) = JOINERS.strip(&run[at..]) {
                self.push(&run[start..at]);
                self.end_clause();
                at = run.len() - rest.len();
                start = at;
            } else {
                at += first.len_utf8();
            }
        }
        self.push(&run[start..]);
        after
    }

    fn name(&mut self, name: &str) {
        let path = name.split(':').next().unwrap_or(name);
        if path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.strip(extension) == Some("")) {
            self.files.insert(path.to_owned());
        }
        self.push(NAME);
    }

    fn push(&mut self, word: &str) {
        if !self.clause.is_empty() && !word.is_empty() {
            self.clause.push(' ');
        }
        self.clause.push_str(word);
    }

    fn end_clause(&mut self) {
        if !self.clause.is_empty() {
            self.clauses.push(std::mem::take(&mut self.clause));
        }
    }
}

/// A configured phrase, spelled as it would be in a clause.
pub fn phrase(configured: &str) -> String {
    let mut phrase = String::new();
    for c in configured.trim().to_lowercase().chars() {
        if (is_han(c) && phrase.ends_with(is_letter)) || (is_letter(c) && phrase.ends_with(is_han)) {
            phrase.push(' ');
        }
        phrase.push(if c == '-' { ' ' } else { c });
    }
    phrase
}

/// What follows a ticket's label such as `[PROJ-12]` or `[#45]`, which asks for nothing.
fn after_label(text: &str) -> Option<&str> {
    let (label, after) = text.strip_prefix('[')?.split_once(']')?;
    (label.len() <= LABEL_BYTES && label.contains(|c: char| c.is_ascii_digit())).then_some(after)
}

/// Whether a line outside a fence looks like code or a program's output.
fn is_pasted(line: &str) -> bool {
    let text = line.trim_start();
    let first = text.split(' ').next().unwrap_or(text);
    let indented = text.len() < line.len();
    let dated_or_located =
        first.matches([':', '-']).count() >= 2 && first.contains(|c: char| c.is_ascii_digit());
    LOG_OPENINGS.iter().any(|opening| text.starts_with(opening))
        || dated_or_located
        || (indented && (text.starts_with("at ") || text.contains(['{', '}', '=']) || text.ends_with(';')))
}

fn closing_quote(opening: char) -> Option<char> {
    match opening {
        '`' | '"' => Some(opening),
        '“' => Some('”'),
        '「' => Some('」'),
        _ => None,
    }
}
