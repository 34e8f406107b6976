//! FTS5 finds the words of `thread_pool`, but takes `ThreadPool` for one. So a heading is stored with its words after it.

/// Not a letter to FTS5.
const SEPARATOR: char = '\u{1e}';

/// The heading as it is stored.
pub fn spell_out(heading: &str) -> String {
    let mut stored = heading.replace(SEPARATOR, " ");
    for name in heading.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
        // `HTTPServer` has two words, and so has `utf8Text`.
        let starts_word = |&at: &usize| {
            let is_lower = |at| name.get(at).is_some_and(u8::is_ascii_lowercase);
            name[at].is_ascii_uppercase() && (!name[at - 1].is_ascii_uppercase() || is_lower(at + 1))
        };
        let starts: Vec<_> = (1..name.len()).filter(starts_word).collect();
        if !starts.is_empty() {
            for (at, &letter) in name.iter().enumerate() {
                stored.extend((at == 0 || starts.contains(&at)).then_some(SEPARATOR));
                stored.push(letter.into());
            }
        }
    }
    stored
}

/// The heading as it was written.
pub fn restore(stored: &str) -> &str {
    stored.split_once(SEPARATOR).map_or(stored, |(heading, _)| heading)
}
