//! The files that a pool may hold, as they are now. Each is read, scanned and searched once.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;

use super::entry::Entry;
use super::forecast::length;
use crate::context::shown::Excerpt;
use crate::secrets;
use crate::tools::{load_source, page_of};
use crate::workspace::Workspace;

/// How far lines may have moved, and still be found.
const SLACK_LINES: u64 = 200;

type Ignores = Box<dyn FnMut(&Path) -> bool + Send + Sync>;

pub struct Disk {
    workspace: Workspace,
    ignores: Option<Ignores>,
    /// `None` for a file that is not ordinary.
    sources: HashMap<String, Option<Source>>,
}

#[derive(Default)]
struct Source {
    contents: Vec<u8>,
    has_secret: OnceLock<bool>,
    /// Each entry that was looked for, with what has become of it.
    followed: Vec<(Entry, Option<Entry>)>,
}

impl Disk {
    pub fn new(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), ignores: None, sources: HashMap::new() }
    }

    /// Forgets what it has found out about the files that have changed since.
    pub(super) fn refresh(&mut self) {
        for (name, earlier) in std::mem::take(&mut self.sources) {
            if let Some((source, earlier)) = self.source(&name).zip(earlier)
                && source.contents == earlier.contents
            {
                *source = earlier;
            }
        }
    }

    pub(super) fn forget(&mut self) {
        *self = Self::new(&self.workspace);
    }

    pub(super) fn count_lines(&mut self, name: &str) -> usize {
        self.source(name).map_or(0, |source| source.contents.lines().count())
    }

    /// `None` for a file that every task must not be shown unasked.
    pub(super) fn admit(&mut self, name: &str, span: &RangeInclusive<u64>) -> Option<Entry> {
        self.source(name)?.admit(name, span)
    }

    /// The same lines in the file as it is now. `None` if they are gone, or may no longer be pooled.
    pub(super) fn present(&mut self, pooled: &Entry) -> Option<Entry> {
        let source = self.source(&pooled.name)?;
        if let Some((_, present)) = source.followed.iter().find(|(entry, _)| entry == pooled) {
            return present.clone();
        }
        let present = source.follow(pooled);
        source.followed.push((pooled.clone(), present.clone()));
        present
    }

    /// A small file of the project's that is neither ignored nor hidden, as `.env` and `.npmrc` are.
    fn source(&mut self, name: &str) -> Option<&mut Source> {
        let Self { workspace, ignores, sources } = self;
        let load = || {
            let path = workspace.resolve(name).ok().filter(|path| workspace.display(path) == name)?;
            let is_hidden = path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
            if is_hidden || ignores.get_or_insert_with(|| Box::new(workspace.ignores()))(&path) {
                return None;
            }
            Some(Source { contents: load_source(workspace, &path)?, ..Source::default() })
        };
        sources.entry(name.into()).or_insert_with(load).as_mut()
    }
}

impl Source {
    fn follow(&self, pooled @ Entry { name, span, text }: &Entry) -> Option<Entry> {
        self.read(name, span).filter(|same| same == pooled).or_else(|| {
            let around = span.start().saturating_sub(SLACK_LINES).max(1)..=span.end() + SLACK_LINES;
            let around = self.read(name, &around)?;
            self.admit(name, &Excerpt::parse(&around.text)?.whereabouts(&Excerpt::parse(text)?)?)
        })
    }

    fn admit(&self, name: &str, span: &RangeInclusive<u64>) -> Option<Entry> {
        let has_secret = self.has_secret.get_or_init(|| !secrets::scan(name, &self.contents, &[]).is_empty());
        (!has_secret).then(|| self.read(name, span))?
    }

    fn read(&self, name: &str, span: &RangeInclusive<u64>) -> Option<Entry> {
        Entry::of(page_of(name, &self.contents, *span.start(), length(span)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::fixture::Fixture;

    #[test]
    fn a_file_that_changes_between_two_looks_is_followed_anew() {
        let lines: String = (1..=30).map(|number| format!("line {number}\n")).collect();
        let fixture = Fixture::new(&[("f", &lines)]);
        let mut disk = Disk::new(fixture.files.workspace());
        let pooled = disk.admit("f", &(11..=30)).unwrap();
        assert_eq!(disk.present(&pooled).as_ref(), Some(&pooled));

        fixture.put("f", format!("new\n{lines}"));
        disk.refresh();
        assert_eq!(disk.present(&pooled).unwrap().span, 12..=31);
    }
}
