//! The net effect of a run on each file, with its texts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::store::{self, Version};
use crate::workspace::{Blobs, History, Overrides};

/// A file as the run found it and as it left it; `None` is no file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Edit {
    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// An empty text stands for no file.
    #[cfg(test)]
    pub fn new((path, before, after): &(&str, &str, &str)) -> Self {
        let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self { path: path.into(), before: text(before), after: text(after) }
    }
}

/// Contested changes are among these: what may be the run's doing is judged as if it were.
pub struct Edits<'a> {
    blobs: &'a Blobs,
    versions: BTreeMap<PathBuf, [Option<Version>; 2]>,
}

impl<'a> Edits<'a> {
    pub fn new(history: &History, blobs: &'a Blobs) -> Self {
        let mut versions = BTreeMap::new();
        for (_, change) in &history.0 {
            versions.entry(change.path.clone()).or_insert([change.before, None])[1] = change.after;
        }
        versions.retain(|_, [before, after]| before != after);
        Self { blobs, versions }
    }

    /// What turns the present files into those that the run started with.
    pub fn undone(&self) -> Overrides {
        self.versions.iter().map(|(path, [before, _])| (path.clone(), *before)).collect()
    }

    /// Binary files, and those too large to keep, read as empty.
    pub fn read(&self) -> store::Result<Vec<Edit>> {
        let text = |version: Version| -> store::Result<String> {
            let bytes = self.blobs.read(version.blob)?.filter(|bytes| !bytes.contains(&0));
            Ok(bytes.unwrap_or_default().to_str_lossy().into())
        };
        let edit = |(path, [before, after]): (&PathBuf, &[Option<Version>; 2])| {
            Ok(Edit {
                path: path.clone(),
                before: before.map(text).transpose()?,
                after: after.map(text).transpose()?,
            })
        };
        self.versions.iter().map(edit).collect()
    }
}
