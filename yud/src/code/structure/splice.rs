//! Replacing parts of a text.

use std::ops::Range;

#[derive(PartialEq, Eq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn insertion(at: usize, text: String) -> Self {
        Self { range: at..at, text }
    }
}

/// `None` unless the splices are in order and apart.
pub fn apply(text: &str, splices: &[Splice]) -> Option<String> {
    let (mut changed, mut done) = (String::new(), 0);
    for splice in splices {
        changed.extend([text.get(done..splice.range.start)?, &splice.text]);
        done = splice.range.end;
    }
    Some(changed + text.get(done..)?)
}
