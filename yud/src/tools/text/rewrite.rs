//! Gives new text the conventions of the bytes that it replaces.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

use super::{last_ending, view};
use crate::workspace::Refusal;

const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
/// After this, lines are paired less carefully.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// Rewrites parts of one file.
pub struct Rewriter {
    has_legacy_bytes: bool,
}

impl Rewriter {
    pub fn new(file: &[u8]) -> Self {
        Self { has_legacy_bytes: !file.is_utf8() }
    }

    /// Appends `new` to `out` in place of `old`. Lines that look the same keep their bytes. The others
    /// end as the line they replace or follow does, or else with `ending`.
    pub fn rewrite(&self, out: &mut Vec<u8>, old: &[u8], new: &str, ending: &str) -> Result<(), Refusal> {
        let restores = self.has_legacy_bytes && new.contains(UNKNOWN);
        if !restores && ending == "\n" && !old.contains(&b'\r') {
            out.extend(new.as_bytes());
            return Ok(());
        }
        let stored: Vec<_> = old.lines_with_terminator().collect();
        let old_view = view(old);
        let old_lines: Vec<_> = old_view.split_inclusive('\n').collect();
        let new_lines: Vec<_> = new.split_inclusive('\n').collect();
        let spellings = if restores { spellings(old) } else { HashMap::new() };
        let deadline = Some(Instant::now() + DIFF_TIME);
        for op in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline) {
            let (tag, old_range, new_range) = op.as_tag_tuple();
            let replaced = stored[old_range.clone()].concat();
            if tag == DiffTag::Equal {
                out.extend(replaced);
                continue;
            }
            let mut block = String::new();
            for (index, line) in new_lines[new_range].iter().enumerate() {
                let model = stored.get((old_range.start + index).min(old_range.end.saturating_sub(1)));
                match line.strip_suffix('\n').filter(|line| !line.ends_with('\r')) {
                    Some(line) => {
                        block.extend([line, model.and_then(|line| last_ending(line)).unwrap_or(ending)])
                    }
                    None => block.push_str(line),
                }
            }
            if restores {
                restore(out, &replaced, &block, &spellings)?;
            } else {
                out.extend(block.as_bytes());
            }
        }
        Ok(())
    }
}

/// The bytes behind each word that shows a U+FFFD; `None` where different words look alike.
type Spellings<'a> = HashMap<String, Option<&'a [u8]>>;

fn spellings(old: &[u8]) -> Spellings<'_> {
    let mut spellings = Spellings::new();
    for word in words(old).filter(|word| is_obscure(word)) {
        let spelling = spellings.entry(view(word).into_owned()).or_insert(Some(word));
        *spelling = spelling.filter(|&known| known == word);
    }
    spellings
}

/// Appends `new`, putting back the bytes that each U+FFFD stands for.
fn restore(out: &mut Vec<u8>, old: &[u8], new: &str, spellings: &Spellings) -> Result<(), Refusal> {
    let obscure = |text| words(text).filter(|word| is_obscure(word));
    let same_order = obscure(old).map(view).eq(obscure(new.as_bytes()).map(view));
    let mut originals = obscure(old);
    for word in words(new.as_bytes()) {
        let bytes = match is_obscure(word) {
            false => Some(word),
            true if same_order => originals.next(),
            true => spellings.get(&*view(word)).copied().flatten(),
        };
        out.extend(bytes.ok_or_else(|| {
            Refusal(format!(
                "This file is not UTF-8: each {UNKNOWN} stands for bytes that cannot be shown, and it is unclear \
                 which you mean in \"{}\". Change only the text around them, or use bash with iconv.",
                super::excerpt(&view(word))
            ))
        })?);
    }
    Ok(())
}

/// Words and the gaps between them.
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    text.chunk_by(move |a, b| in_word(a) == in_word(b))
}

fn is_obscure(word: &[u8]) -> bool {
    word.chars().any(|character| character == UNKNOWN)
}
