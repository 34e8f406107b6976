//! The file that a task is most likely about, as far as that is known before it starts.

use std::path::Path;

use jiff::Timestamp;

use crate::store::Cue;
use crate::workspace::Workspace;

/// Of `names`, the one that the task's title mentions, or else the one saved last since the project's previous task.
pub fn choose<'a>(
    cue: &Cue,
    names: impl IntoIterator<Item = &'a str>,
    workspace: &Workspace,
) -> Option<&'a str> {
    let is_in_a_name = |character: char| character.is_ascii_alphanumeric() || "/._-".contains(character);
    let words: Vec<_> = cue
        .title
        .split(|character| !is_in_a_name(character))
        .map(|word| word.trim_end_matches('.'))
        .collect();
    let rank = |name: &str| {
        let is_mentioned =
            words.iter().any(|word| word.contains(['.', '/']) && Path::new(name).ends_with(word));
        let saved = workspace.directory().join(name).metadata().and_then(|file| file.modified()).ok()?;
        let saved_ms = Timestamp::try_from(saved).ok()?.as_millisecond();
        (is_mentioned || cue.pause_ms.contains(&saved_ms)).then_some((is_mentioned, saved))
    };
    names.into_iter().filter_map(|name| Some((rank(name)?, name))).max().map(|(_, name)| name)
}
