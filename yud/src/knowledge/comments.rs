//! A source file's doc comments, each under the declaration that it documents.
//!
//! They are found line by line, because parsing would take several times as long as all the rest of the indexing.

use super::passages::cut;
use crate::store::Passage;

/// How many lines may lie between a comment and the start of its declaration.
const MAX_DISTANCE: usize = 30;
const GO_DECLARATIONS: [&str; 5] = ["package ", "func ", "type ", "var ", "const "];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `///`, `//!`, `/**` and `/*!`.
    Marked,
    /// Go's: any comment directly above a declaration.
    AboveDeclarations,
    /// Python's.
    Docstrings,
}

/// The lines from one place on that belong together, without their markers.
struct Block<'a> {
    lines: Vec<&'a str>,
    /// The line that declares what it documents: empty for the whole file, and `None` if it documents nothing.
    subject: Option<&'a str>,
}

pub fn passages(text: &str, style: Style) -> Vec<Passage> {
    let lines: Vec<_> = text.lines().collect();
    let (mut passages, mut start) = (Vec::new(), 0);
    while start < lines.len() {
        let (before, rest) = lines.split_at(start);
        let block = match style {
            Style::Marked => marked(rest),
            Style::AboveDeclarations => above_declaration(rest),
            Style::Docstrings => docstring(before, rest),
        };
        let length = block.as_ref().map_or(1, |block| block.lines.len());
        if let Some(Block { lines, subject: Some(subject) }) = block {
            passages.extend(cut(name_in(subject), start, lines));
        }
        start += length;
    }
    passages
}

fn marked<'a>(rest: &[&'a str]) -> Option<Block<'a>> {
    let first = rest[0].trim_start();
    let marker = ["///", "//!", "/**", "/*!"].into_iter().find(|marker| first.starts_with(marker))?;
    // Rules such as `////////` and `/*******`, empty comments, and TypeScript's directives.
    if first[marker.len()..].starts_with(['/', '*']) || first.starts_with("/// <reference") {
        return None;
    }
    let lines = comment(rest, marker)?;
    let is_attribute = |line: &str| line.is_empty() || line.starts_with(['#', '@', '[', '/']);
    let mut following = rest[lines.len()..].iter().take(MAX_DISTANCE).map(|line| line.trim());
    let subject = following.find(|line| !is_attribute(line)).filter(|_| !marker.ends_with('!'));
    Some(Block { lines, subject: subject.or(Some("")) })
}

fn above_declaration<'a>(rest: &[&'a str]) -> Option<Block<'a>> {
    let marker = ["//", "/*"].into_iter().find(|marker| rest[0].trim_start().starts_with(marker))?;
    let lines = comment(rest, marker)?;
    // A field, a method of an interface or a constant in a group is known by the name that its comment starts with.
    let named = lines[0].split_whitespace().next().unwrap_or_default();
    let declares = |line: &&str| {
        GO_DECLARATIONS.iter().any(|keyword| line.starts_with(keyword))
            || (!named.is_empty() && line.trim_start().split([' ', '\t', '(', ',']).next() == Some(named))
    };
    Some(Block { subject: rest.get(lines.len()).copied().filter(declares), lines })
}

/// The comment that `marker` opens on the first line.
fn comment<'a>(rest: &[&'a str], marker: &str) -> Option<Vec<&'a str>> {
    if marker.starts_with("//") {
        return Some(rest.iter().map_while(|line| line.trim_start().strip_prefix(marker)).collect());
    }
    let lines = enclosed(rest[0].trim_start().strip_prefix(marker)?, &rest[1..], "*/");
    Some(lines.into_iter().map(|line| line.trim_start().trim_start_matches('*')).collect())
}

/// Any string in triple quotes is a block, so that nothing in one is taken for code.
fn docstring<'a>(before: &[&'a str], rest: &[&'a str]) -> Option<Block<'a>> {
    let first = rest[0].trim_start();
    let quotes = ["\"\"\"", "'''"].into_iter().filter_map(|quotes| Some((first.find(quotes)?, quotes)));
    let (place, quotes) = quotes.min().filter(|_| !first.starts_with('#'))?;
    let (lead, inside) = (&first[..place], &first[place + quotes.len()..]);
    if lead.matches(['"', '\'']).count() % 2 == 1 {
        return None;
    }
    let stands_alone = matches!(lead, "" | "r" | "R" | "u");
    let subject = stands_alone.then(|| header_above(before)).flatten();
    Some(Block { lines: enclosed(inside, &rest[1..], quotes), subject })
}

/// The first line of the `def` or `class` whose body starts after these lines; empty at the top of the file.
fn header_above<'a>(before: &[&'a str]) -> Option<&'a str> {
    let lines = before.iter().rev().map(|line| line.trim());
    let mut code = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    let Some(last) = code.peek() else { return Some("") };
    let opens_body = last.split(" #").next().is_some_and(|code| code.trim_end().ends_with(':'));
    let is_header = |line: &&str| ["def ", "async def ", "class "].iter().any(|word| line.starts_with(word));
    code.take(MAX_DISTANCE).find(is_header).filter(|_| opens_body)
}

/// The text from `first` on, through `more` lines, until `end`.
fn enclosed<'a>(first: &'a str, more: &[&'a str], end: &str) -> Vec<&'a str> {
    let mut lines = Vec::new();
    for line in [first].into_iter().chain(more.iter().copied()) {
        let inside = line.split_once(end).map(|(inside, _)| inside);
        lines.push(inside.unwrap_or(line));
        if inside.is_some() {
            break;
        }
    }
    lines
}

/// A declaration up to its parameters, value or body.
fn name_in(declaration: &str) -> &str {
    let ends = |&(place, mark): &(usize, &str)| {
        let lead = &declaration[..place];
        // Not the parentheses of `pub(crate)`, or of a Go method's receiver.
        mark != "(" || !(lead.ends_with(' ') || lead.trim_start() == "pub")
    };
    let end =
        declaration.match_indices(['(', '{', '=']).find(ends).map_or(declaration.len(), |(place, _)| place);
    declaration[..end].trim().trim_end_matches([':', ';', ','])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(style: Style, text: &str, expected: &[(u32, &str, &str)]) {
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let passages = passages(&text, style);
            let found: Vec<_> = passages.iter().map(|it| (it.line, &*it.heading, &*it.text)).collect();
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn marked_comments_are_found_and_plain_ones_are_not() {
        let rust = "//! The file.\nuse a;\n// Plain.\n////////\n  /// One.\n  ///\n  /// Two.\n#[inline]\npub(crate) fn f(a: u8) {}";
        check(Style::Marked, rust, &[(1, "", "The file."), (5, "pub(crate) fn f", "One.\n\nTwo.")]);
        let script = "/// <reference path='a' />\n/**/\n/**\n * One.\n */\n@Input()\nexport const key = 'value';\n/** Open";
        check(Style::Marked, script, &[(4, "export const key", "One."), (8, "", "Open")]);
    }

    #[test]
    fn go_comments_count_directly_above_a_declaration() {
        let go = "// Licence.\n\n/*\nPackage a.\n*/\npackage a\n\n// Run runs.\nfunc (s *S) Run(a int) {\n\t// Count it.\n\tn++\n}\n\
                  type S struct {\n\t// Size is big.\n\tSize int\n}";
        let expected = [
            (4, "package a", "Package a."),
            (8, "func (s *S) Run", "Run runs."),
            (14, "Size int", "Size is big."),
        ];
        check(Style::AboveDeclarations, go, &expected);
    }

    #[test]
    fn docstrings_are_told_from_other_strings() {
        let python = "#!/bin/python\n'''The file.'''\nq = '\"\"\"'\nsql = \"\"\"\ndef no():\n\"\"\"\nasync def f(\n  a,\n):  # noqa\n  \
                      r\"\"\"One.\n\n  Two.\n  \"\"\"\n  g(\n  '''data''')\nclass A:\n  \"\"\"Three.\"\"\"";
        let expected = [(2, "", "The file."), (10, "async def f", "One.\n\nTwo."), (17, "class A", "Three.")];
        check(Style::Docstrings, python, &expected);
    }
}
