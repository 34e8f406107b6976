//! Chinese and Japanese put no spaces between words, so FTS5 would take a whole clause for one.
//!
//! Each of their characters is stored as a word of its own, and a word of the query is sought as a phrase of them.

/// Not a letter to FTS5.
const SEPARATOR: char = '\u{1f}';
/// A letter to FTS5, and to nobody else. It keeps a phrase from matching across punctuation.
const GAP: char = '\u{f8fe}';

/// Han characters, kana, and Hangul, whose words have their particles attached.
pub fn is_cjk(c: char) -> bool {
    let is_in_block = matches!(
        c,
        '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{3ffff}'
    );
    is_in_block && c.is_alphanumeric()
}

/// The text as it is stored.
pub fn separate(text: &str) -> String {
    let (mut separated, mut follows_cjk) = (String::with_capacity(text.len()), false);
    for c in text.chars() {
        match (is_cjk(c), follows_cjk) {
            (true, true) => separated.extend([c, SEPARATOR]),
            (true, false) => separated.extend([SEPARATOR, c, SEPARATOR]),
            // A line may be wrapped in the middle of a word.
            (false, true) if c != '\n' => separated.extend([GAP, SEPARATOR, c]),
            (false, _) => separated.push(c),
        }
        follows_cjk = is_cjk(c);
    }
    separated
}

/// The text as it was written.
pub fn restore(separated: &str) -> String {
    separated.replace([SEPARATOR, GAP], "")
}
