//! What one agent knows of each file's contents.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::time::SystemTime;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const RECENT_OUTPUTS: usize = 8;

/// How much of a file the agent has been shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    FirstLines(u64),
    Whole,
}

/// The version of each file that the agent last met.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen(BTreeMap<String, Sighting>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Sighting {
    sha256: String,
    extent: Extent,
    /// Whether the agent made this version.
    #[serde(default)]
    own: bool,
}

/// How a file's present contents stand to what the agent saw.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Knowledge {
    Never,
    Stale,
    Current(Extent),
}

impl Seen {
    /// Relative to the root.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(Path::new)
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        self.0.contains_key(&*path.to_string_lossy())
    }

    pub(super) fn knowledge(&self, path: &Path, sha256: &str) -> Knowledge {
        match self.0.get(&*path.to_string_lossy()) {
            None => Knowledge::Never,
            Some(sighting) if sighting.sha256 == sha256 => Knowledge::Current(sighting.extent),
            Some(_) => Knowledge::Stale,
        }
    }

    /// Notes that the agent was shown `extent` of this version, apart from the `skipped` first lines.
    /// Tells whether it has replaced one that the agent made.
    pub(super) fn record(&mut self, path: &Path, sha256: String, skipped: u64, extent: Extent) -> bool {
        let knowledge = self.knowledge(path, &sha256);
        let was_own = self.0.get(&*path.to_string_lossy()).is_some_and(|sighting| sighting.own);
        let known = match knowledge {
            Knowledge::Current(known) => known,
            Knowledge::Never | Knowledge::Stale => Extent::FirstLines(0),
        };
        let extent = if Extent::FirstLines(skipped) <= known { known.max(extent) } else { known };
        let is_stale = knowledge == Knowledge::Stale;
        self.0.insert(
            path.to_string_lossy().into_owned(),
            Sighting { sha256, extent, own: was_own && !is_stale },
        );
        was_own && is_stale
    }

    pub(super) fn record_own(&mut self, path: &Path, sha256: String, extent: Extent) {
        self.record(path, sha256, 0, extent);
        self.0.entry(path.to_string_lossy().into_owned()).and_modify(|sighting| sighting.own = true);
    }

    pub(super) fn forget(&mut self, path: &Path) {
        self.0.remove(&*path.to_string_lossy());
    }
}

/// The latest command outputs, in which the agent may have seen a file through `cat`.
#[derive(Debug, Default)]
pub(super) struct Outputs(VecDeque<(SystemTime, String)>);

impl Outputs {
    pub fn push(&mut self, output: &str) {
        self.0.truncate(RECENT_OUTPUTS - 1);
        self.0.push_front((SystemTime::now(), as_lines(output)));
    }

    /// An output older than the file proves nothing: the file may have lost its end since.
    pub fn show(&self, contents: &[u8], modified: SystemTime) -> bool {
        // Each line of `contents` loses at most half its bytes to a carriage return.
        let mut outputs = self
            .0
            .iter()
            .filter(|(at, output)| *at >= modified && contents.len() <= 2 * output.len())
            .peekable();
        if outputs.peek().is_none() {
            return false;
        }
        let wanted = as_lines(&contents.to_str_lossy());
        outputs.any(|(_, output)| output.contains(&wanted))
    }
}

/// Puts a line feed on both sides of every line, so that only whole lines match.
fn as_lines(text: &str) -> String {
    std::iter::once("\n").chain(text.lines().flat_map(|line| [line, "\n"])).collect()
}

pub(super) fn sha256(contents: &[u8]) -> String {
    hex(Sha256::new_with_prefix(contents))
}

pub(super) fn hex(hasher: Sha256) -> String {
    format!("{:x}", hasher.finalize())
}
