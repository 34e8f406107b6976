//! Notices a model that is going round in circles, before it has spent its whole budget on them.

use std::collections::HashSet;

/// A window is stuck if it holds this many copies of one passage,
const COPIES: usize = 8;
/// or this many phrases, of which no more than [`FEW`] differ.
const MANY: usize = 150;
const FEW: usize = 16;

/// Looks at the end of a growing text now and then, so that the work stays linear.
#[derive(Debug)]
pub(super) struct Watch {
    window: usize,
    due: usize,
}

impl Watch {
    /// A short circle costs a cent or two and may still end in a sound call, which cutting it would lose.
    pub fn reasoning() -> Self {
        Self { window: 4 << 10, due: 64 << 10 }
    }

    /// More lenient, because the user may have asked for something repetitive.
    pub fn content() -> Self {
        Self { window: 32 << 10, due: 32 << 10 }
    }

    pub fn is_stuck(&mut self, text: &str) -> bool {
        if text.len() < self.due {
            return false;
        }
        self.due = text.len() + self.window / 4;
        let tail = &text[text.floor_char_boundary(text.len() - self.window)..];
        has_words(tail) && (period(tail.as_bytes()) * COPIES <= tail.len() || has_few_phrases(tail))
    }
}

/// Rulers, grids and arrays of numbers repeat by nature.
fn has_words(text: &str) -> bool {
    text.chars().zip(text.chars().skip(1)).any(|(a, b)| a.is_alphabetic() && b.is_alphabetic())
}

/// The length of the shortest passage that `text` is a repetition of, by Knuth, Morris and Pratt.
fn period(text: &[u8]) -> usize {
    let mut borders = vec![0; text.len()];
    let mut border = 0;
    for (at, byte) in text.iter().enumerate().skip(1) {
        while border > 0 && *byte != text[border] {
            border = borders[border - 1];
        }
        border += usize::from(*byte == text[border]);
        borders[at] = border;
    }
    text.len() - border
}

fn has_few_phrases(text: &str) -> bool {
    let sentences = text.split(['\n', '。', '！', '？']).flat_map(|line| line.split(". "));
    let phrases: Vec<_> =
        sentences.map(str::trim).filter(|phrase| phrase.contains(char::is_alphanumeric)).collect();
    phrases.len() >= MANY && phrases.iter().collect::<HashSet<_>>().len() <= FEW
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gets_stuck(mut piece: impl FnMut(usize) -> String) -> bool {
        let (mut watch, mut text) = (Watch::reasoning(), String::new());
        (0..15_000).any(|n| {
            text += &piece(n);
            watch.is_stuck(&text)
        })
    }

    #[test]
    fn circles_are_noticed() {
        assert!(gets_stuck(|_| "Wait, let me check the file once more, to be sure, ".into()));
        assert!(gets_stuck(|_| "好的我再看看".into()));
        let mut random = fastrand::Rng::with_seed(1);
        let phrases = ["OK. ", "Let me write it.\n\n", "Go. ", "Now. ", "Writing.\n", "执行。"];
        assert!(gets_stuck(|_| phrases[random.usize(..phrases.len())].into()));
    }

    #[test]
    fn tables_rulers_and_code_are_not() {
        assert!(!gets_stuck(|n| format!("| {n} | yes | no | {:80} |\n", "same")));
        assert!(!gets_stuck(|_| "----+".into()));
        assert!(!gets_stuck(|_| "0x00, 0x00,\n".into()));
        assert!(!gets_stuck(|n| format!("{{\n  \"id\": {n},\n  \"ok\": true,\n  \"tag\": null\n}},\n")));
        assert!(!gets_stuck(|n| format!("#[test]\nfn case_{n}() {{\n    assert!(run());\n}}\n")));
        let source: Vec<_> = include_str!("leak.rs").split_inclusive('\n').collect();
        assert!(!gets_stuck(|n| source[n % source.len()].into()));
    }
}
