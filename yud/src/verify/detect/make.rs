//! A `test` target is a project's own word on how it is tested.

use std::collections::HashSet;

use globset::Glob;

use super::Folder;

pub const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
pub const MAKE_TEST: &str = "make test";
/// Beside a file or a folder named `test`, make would otherwise find that target up to date, and succeed.
const PHONY_MAKE_TEST: &str = "make --eval=.PHONY:test test";
const MAX_MAKEFILES: usize = 100;

/// A folder's makefile, and those that it includes by a plain name or a pattern.
pub struct Makefiles<'a> {
    folder: Folder<'a>,
    texts: Vec<String>,
}

impl<'a> Makefiles<'a> {
    pub fn of(folder: Folder<'a>) -> Self {
        let first = MAKEFILES.iter().find(|name| folder.has(name));
        let mut waiting = Vec::from_iter(first.map(|name| name.to_string()));
        let (mut seen, mut texts) = (HashSet::new(), Vec::new());
        while let Some(name) = waiting.pop().filter(|_| texts.len() < MAX_MAKEFILES) {
            if let Some(text) = seen.insert(name.clone()).then(|| folder.text(&name)).flatten() {
                let text = text.replace("\\\n", " ");
                waiting.extend(text.lines().flat_map(included).flat_map(|pattern| expand(folder, pattern)));
                texts.push(text);
            }
        }
        Self { folder, texts }
    }

    pub fn check(&self) -> Option<&'static str> {
        let has = |words: &str, word| words.split_whitespace().any(|other| other == word);
        let is_phony = self.rules().any(|(targets, needs)| has(targets, ".PHONY") && has(needs, "test"));
        let command = if self.folder.has_now("test") && !is_phony { PHONY_MAKE_TEST } else { MAKE_TEST };
        self.rules().any(|(targets, _)| has(targets, "test")).then_some(command)
    }

    /// Whether they hand work on to `subfolder`, as far as their words tell.
    pub fn enter(&self, subfolder: &str) -> bool {
        let mut words = self.texts.iter().flat_map(|text| text.split([' ', '\t', '\r', '\n', ';', '=', '"']));
        words.any(|word| word.trim_start_matches("./").trim_end_matches('/') == subfolder)
    }

    /// Each rule's targets, and what they need.
    fn rules(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.texts.iter().flat_map(|text| text.lines()).filter(|line| !line.starts_with('\t'));
        lines.filter_map(|line| line.split_once(':')).filter(|(targets, rest)| {
            !targets.contains(['#', '=']) && !rest.trim_start_matches(':').starts_with('=')
        })
    }
}

fn included(line: &str) -> impl Iterator<Item = &str> {
    let mut words = line.split_whitespace();
    let includes = matches!(words.next(), Some("include" | "-include" | "sinclude"));
    let names = words.take_while(move |word| includes && !word.starts_with('#'));
    names.map(|name| name.trim_start_matches("$(CURDIR)/").trim_start_matches("./").trim_end_matches(')'))
}

fn expand(folder: Folder, pattern: &str) -> Vec<String> {
    let (start, last) = pattern.split_at(pattern.rfind('/').map_or(0, |slash| slash + 1));
    let Some(glob) = Glob::new(last).ok().filter(|_| last.contains('*')) else { return vec![pattern.into()] };
    let glob = glob.compile_matcher();
    let names = folder.names(start).into_iter().filter(|name| glob.is_match(name));
    names.map(|name| format!("{start}{name}")).collect()
}
