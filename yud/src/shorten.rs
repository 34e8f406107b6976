//! Bounding a text or a list by its start.

/// At most `max_bytes` of `text`, followed by `mark` if that is not all of it.
pub fn cut(text: &str, max_bytes: usize, mark: &str) -> String {
    let kept = &text[..text.floor_char_boundary(max_bytes)];
    [kept, if kept.len() < text.len() { mark } else { "" }].concat()
}

/// At most `max` of the `items`, followed by a count of the rest.
pub fn abridged(items: impl ExactSizeIterator<Item = impl ToString>, max: usize) -> Vec<String> {
    let more = (items.len() > max).then(|| format!("and {} more", items.len() - max));
    items.take(max).map(|item| item.to_string()).chain(more).collect()
}
