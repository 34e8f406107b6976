//! The tests in one source file, and what stands in the way of each.

use std::ops::Range;

use super::language::Language;
use super::{braces, python};

#[derive(Debug)]
pub struct Test {
    pub name: String,
    /// The class, module or suite around it; empty if there is none.
    pub group: String,
    /// Without white space.
    pub body: String,
    /// How many markers apply to it, those of its groups and its file included.
    pub hindrances: usize,
    /// It carries a marker that leaves no doubt.
    pub is_switched_off: bool,
}

/// A test or a group of tests, as a language's reader finds it.
pub struct Item {
    pub name: String,
    /// From its first attribute to its end.
    pub span: Range<usize>,
    /// `None` for a group.
    pub body: Option<Range<usize>>,
}

pub fn tests(language: Language, source: &str) -> Vec<Test> {
    if !source.contains("test") && language == Language::Rust {
        return Vec::new();
    }
    let code = language.code(source);
    let mut items = match language {
        Language::Python => python::items(&code),
        Language::Rust => braces::rust(&code),
        Language::JavaScript => braces::javascript(&code, source),
        Language::Go => braces::go(&code),
        Language::Jvm => braces::jvm(&code),
    };
    items.sort_by_key(|item| item.span.start);
    let markers = language.markers();
    let find = |markers: &[&str]| -> Vec<usize> {
        let found = markers.iter().flat_map(|marker| occurrences(&code, marker));
        found.filter(|at| !code[*at..].starts_with("#[cfg(test)]")).collect()
    };
    let owner = |at: &usize| {
        items[..items.partition_point(|item| item.span.start <= *at)]
            .iter()
            .rposition(|item| item.span.contains(at))
    };

    let (outright, exclusive) = (find(markers.outright), find(markers.exclusive));
    let switched_off: Vec<_> = outright.iter().filter_map(owner).collect();
    let mut own = vec![0; items.len()];
    let mut of_file = if language == Language::Go { braces::go_hindrances(&code, source) } else { 0 };
    for at in outright.iter().chain(&find(markers.conditional)) {
        match owner(at) {
            Some(item) if language != Language::Rust || is_rust_attribute_of(&items[item], &code, *at) => {
                own[item] += 1
            }
            Some(_) => {}
            // Elsewhere in these two, a marker is about other code.
            None if matches!(language, Language::Rust | Language::Go) && !code[*at..].starts_with("#!") => {}
            None => of_file += 1,
        }
    }
    let chosen: Vec<_> = exclusive.iter().filter_map(owner).collect();

    let (mut tests, mut around) = (Vec::new(), Vec::<usize>::new());
    for (index, item) in items.iter().enumerate() {
        around.retain(|outer| items[*outer].span.contains(&item.span.start));
        let group = around.last().map_or("", |outer| &items[*outer].name);
        around.push(index);
        let Some(body) = item.body.clone() else { continue };
        let is_passed_over = !exclusive.is_empty() && !around.iter().any(|item| chosen.contains(item));
        let marked: usize = around.iter().map(|item| own[*item]).sum();
        tests.push(Test {
            name: item.name.clone(),
            group: group.into(),
            body: source.get(body.clone()).unwrap_or_default().split_whitespace().collect(),
            hindrances: of_file + marked + usize::from(is_passed_over) + usize::from(is_hollow(&code[body])),
            is_switched_off: is_passed_over || switched_off.contains(&index),
        });
    }
    tests
}

/// Inside a body, an attribute is about one statement or one helper.
fn is_rust_attribute_of(item: &Item, code: &str, at: usize) -> bool {
    code[at..].starts_with("#!") || !code[item.span.start..at].contains('{')
}

/// Whether a body does nothing, or returns before it does anything.
fn is_hollow(body: &str) -> bool {
    let mut statements = body.split(['\n', ';']).map(|line| line.trim_matches([' ', '\t', '\r', '"']));
    statements.find(|line| !matches!(*line, "" | "pass" | "...")).is_none_or(|first| first == "return")
}

/// Where `word` stands in `code`, and not as part of a longer name.
pub fn occurrences<'a>(code: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let joins = |left: &str, right: &str| left.ends_with(is_in_name) && right.starts_with(is_in_name);
    let found = code.match_indices(word).map(|(at, _)| at);
    found.filter(move |at| !joins(&code[..*at], word) && !joins(word, &code[at + word.len()..]))
}

/// The name that `code` starts with, after any white space.
pub fn first_name(code: &str) -> &str {
    code.trim_start().split(|c| !is_in_name(c)).next().unwrap_or_default()
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
