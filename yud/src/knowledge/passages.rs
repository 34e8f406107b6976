//! Cutting a run of lines into passages of a size that ranks well.

use crate::store::Passage;

/// A passage this long ends at the next blank line.
const SOFT_BYTES: usize = 1200;
/// And one this long with its line.
const HARD_BYTES: usize = 3000;
const MAX_HEADING_BYTES: usize = 200;

/// The passages of consecutive `lines`, the first of which has the index `start` in its file.
pub fn cut<'a>(heading: &str, start: usize, lines: impl IntoIterator<Item = &'a str>) -> Vec<Passage> {
    let heading = &heading[..heading.floor_char_boundary(MAX_HEADING_BYTES)];
    let mut passages: Vec<Passage> = Vec::new();
    let mut is_open = false;
    for (index, line) in (start..).zip(lines) {
        let line = line.trim();
        match passages.last_mut().filter(|_| is_open) {
            Some(last) => {
                last.text.extend(["\n", line]);
                is_open = last.text.len() < if line.is_empty() { SOFT_BYTES } else { HARD_BYTES };
            }
            None if line.is_empty() => {}
            None => {
                passages.push(Passage { heading: heading.into(), line: index as u32 + 1, text: line.into() });
                is_open = line.len() < HARD_BYTES;
            }
        }
    }
    passages.iter_mut().for_each(|passage| passage.text.truncate(passage.text.trim_end().len()));
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_between_paragraphs_or_else_between_lines() {
        let line = "x".repeat(699);
        let starts = |lines: &[&str]| cut("", 0, lines.to_vec()).iter().map(|it| it.line).collect::<Vec<_>>();
        assert_eq!(starts(&["", &line, "", &line, &line, "", "", &line]), [2, 8]);
        assert_eq!(starts(&[line.as_str(); 11]), [1, 6, 11]);
    }
}
