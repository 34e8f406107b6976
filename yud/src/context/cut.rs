//! Bounding a text by its start.

/// At most `max_bytes` of `text`, followed by `mark` if that is not all of it.
pub fn cut(text: &str, max_bytes: usize, mark: &str) -> String {
    let kept = &text[..text.floor_char_boundary(max_bytes)];
    [kept, if kept.len() < text.len() { mark } else { "" }].concat()
}
