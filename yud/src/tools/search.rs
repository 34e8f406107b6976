//! What `grep` and `glob` share.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use super::MAX_RESULT_CHARS;
use crate::workspace::Refusal;

/// The most matches or paths in one answer.
pub const MAX_RESULTS: usize = 200;
/// The most bytes that they may take, leaving room for a closing note.
pub const MAX_BYTES: usize = MAX_RESULT_CHARS - 1000;
pub const SKIPPED: &str = "Ignored files are skipped unless path names them or their ignored folder.";

/// Matches paths against any of `globs`. As in an ignore file, one without a slash matches at any
/// depth, and one that ends in a slash matches all in that folder.
pub fn glob_set<'a>(globs: impl IntoIterator<Item = &'a str>) -> Result<GlobSet, Refusal> {
    let invalid = |error: globset::Error| {
        Refusal(format!("Invalid glob: {}. Try the form src/**/*.{{c,h}}", error.kind()))
    };
    let mut set = GlobSet::builder();
    for glob in globs {
        let depth = if glob.contains('/') { "" } else { "**/" };
        let inside = if glob.ends_with('/') { "**" } else { "" };
        let glob = format!("{depth}{}{inside}", glob.trim_start_matches("./"));
        set.add(
            GlobBuilder::new(&glob)
                .literal_separator(true)
                .empty_alternates(true)
                .build()
                .map_err(invalid)?,
        );
    }
    set.build().map_err(invalid)
}

/// The results for the first paths in byte order, in whatever order they come, and a count of all.
pub struct Firsts<T> {
    kept: BTreeMap<OsString, T>,
    pub total: usize,
}

impl<T> Firsts<T> {
    pub fn new() -> Self {
        Self { kept: BTreeMap::new(), total: 0 }
    }

    pub fn insert(&mut self, path: &Path, result: T) {
        self.total += 1;
        if self.kept.len() == MAX_RESULTS {
            if self.kept.last_key_value().is_some_and(|(last, _)| **last < *path.as_os_str()) {
                return;
            }
            self.kept.pop_last();
        }
        self.kept.insert(path.into(), result);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Path, &T)> {
        self.kept.iter().map(|(path, result)| (Path::new(path), result))
    }
}
