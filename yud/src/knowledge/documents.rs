//! A document's sections, each under the headings above it.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::passages::cut;
use crate::store::Passage;

/// How headings are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    Markdown,
    /// Above a row of one punctuation mark, as in reStructuredText and much plain text.
    Underlined,
    /// After this mark, once for each level.
    Prefixed(char),
}

struct Heading {
    /// The index of its line.
    line: usize,
    level: usize,
    title: String,
}

pub fn passages(text: &str, markup: Markup) -> Vec<Passage> {
    let lines: Vec<_> = text.lines().collect();
    let headings = match markup {
        Markup::Markdown => in_markdown(text),
        Markup::Underlined => underlined(&lines),
        Markup::Prefixed(mark) => prefixed(&lines, mark),
    };
    let before = |next: Option<&Heading>| &lines[..next.map_or(lines.len(), |next| next.line)];
    let mut passages = cut("", 0, before(headings.first()).iter().copied());
    let mut above: Vec<&Heading> = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        above.retain(|outer| outer.level < heading.level);
        above.push(heading);
        let next = headings.get(index + 1);
        let section = &before(next)[heading.line..];
        // A bare heading is found through the sections under it.
        if next.is_some_and(|next| next.level > heading.level)
            && section.iter().skip(1).all(|it| has_no_word(it))
        {
            continue;
        }
        let titles: Vec<_> = above.iter().map(|heading| heading.title.as_str()).collect();
        passages.extend(cut(&titles.join(" > "), heading.line, section.iter().copied()));
    }
    passages
}

fn has_no_word(line: &str) -> bool {
    !line.contains(char::is_alphanumeric)
}

fn in_markdown(text: &str) -> Vec<Heading> {
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_HEADING_ATTRIBUTES;
    let (mut headings, mut open, mut counted, mut line) = (Vec::new(), None, 0, 0);
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                line += text[counted..range.start].matches('\n').count();
                counted = range.start;
                open = Some(Heading { line, level: level as usize, title: String::new() });
            }
            (Event::Text(words) | Event::Code(words), Some(heading)) => heading.title.push_str(&words),
            (Event::SoftBreak, Some(heading)) => heading.title.push(' '),
            (Event::End(TagEnd::Heading(_)), _) => headings.extend(open.take()),
            _ => {}
        }
    }
    headings
}

/// A mark's level is its place in the order in which the marks first appear.
fn underlined(lines: &[&str]) -> Vec<Heading> {
    let (mut headings, mut marks) = (Vec::new(), Vec::new());
    for (line, pair) in lines.windows(2).enumerate() {
        let (title, rule) = (pair[0].trim(), pair[1].trim_end());
        let Some(mark) = rule.chars().next().filter(|mark| "=-~^*#+\"".contains(*mark)) else { continue };
        if rule.len() >= 3 && rule.chars().all(|c| c == mark) && !has_no_word(title) {
            let level = marks.iter().position(|known| *known == mark).unwrap_or_else(|| {
                marks.push(mark);
                marks.len() - 1
            });
            headings.push(Heading { line, level, title: title.into() });
        }
    }
    headings
}

fn prefixed(lines: &[&str], mark: char) -> Vec<Heading> {
    const MAX_LEVEL: usize = 8;
    let heading = |(line, text): (usize, &&str)| {
        let rest = text.trim_start_matches(mark);
        let (level, title) = (text.len() - rest.len(), rest.strip_prefix(' ')?.trim().into());
        (1..=MAX_LEVEL).contains(&level).then_some(Heading { line, level, title })
    };
    lines.iter().enumerate().filter_map(heading).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(markup: Markup, text: &str, expected: &[(u32, &str)]) {
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let passages = passages(&text, markup);
            assert_eq!(
                passages.iter().map(|it| (it.line, it.heading.as_str())).collect::<Vec<_>>(),
                expected
            );
        }
    }

    #[test]
    fn sections_lie_under_the_headings_above_them() {
        let markdown = "---\ntitle: a\n---\n# A\n\n## `B` *b*\n```sh\n# no heading\n```\nC\n-\ntext\n# D";
        check(Markup::Markdown, markdown, &[(1, ""), (6, "A > B b"), (10, "A > C"), (13, "D")]);
        let underlined = "A\n===\none\n\nB\n~~~\ntwo\n\n-----\n\nC\n===\nthree\n";
        check(Markup::Underlined, underlined, &[(1, "A"), (5, "A > B"), (11, "C")]);
        check(Markup::Prefixed('='), "= A\none\n====\n== B\ntwo\n", &[(1, "A"), (4, "A > B")]);
        check(Markup::Markdown, "", &[]);
    }
}
