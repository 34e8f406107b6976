//! Finds phrases in a clause. Plain string search, because compiling patterns would slow the daemon's start.

/// Phrases in lower case, between commas.
#[derive(Clone, Copy)]
pub struct Phrases(pub &'static str);

impl Phrases {
    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split(',')
    }

    /// What follows the longest phrase that opens the text.
    pub fn strip(self, text: &str) -> Option<&str> {
        let first = text.chars().next()?;
        // Searching for the first letter is far quicker than splitting the list.
        let starts = self.0.match_indices(first).map(|(at, _)| at);
        let phrases = starts
            .filter(|at| *at == 0 || self.0.as_bytes()[at - 1] == b',')
            .filter_map(|at| self.0[at..].split(',').next());
        let rests =
            phrases.filter_map(|phrase| text.strip_prefix(phrase).filter(|rest| parted(phrase, rest)));
        rests.min_by_key(|rest| rest.len()).map(str::trim_start)
    }

    /// What follows all the phrases that open the text, one after another.
    pub fn skip(self, mut text: &str) -> &str {
        while let Some(rest) = self.strip(text) {
            text = rest;
        }
        text
    }

    pub fn opens(self, text: &str) -> bool {
        self.strip(text).is_some()
    }

    pub fn closes(self, text: &str) -> bool {
        self.iter().any(|phrase| text.strip_suffix(phrase).is_some_and(|before| parted(before, phrase)))
    }

    pub fn within(self, text: &str) -> bool {
        self.iter().any(|phrase| count(text, phrase) > 0)
    }
}

/// How often the phrase stands in the text as whole words. A final `*` stands for any ending.
pub fn count(text: &str, phrase: &str) -> usize {
    let stem = phrase.trim_end_matches('*');
    if stem.is_empty() || !text.contains(stem) {
        return 0;
    }
    let whole =
        |at: usize| parted(&text[..at], stem) && (stem != phrase || parted(stem, &text[at + stem.len()..]));
    text.match_indices(stem).filter(|(at, _)| whole(*at)).count()
}

/// Whether a word can end between the two texts. Chinese has no spaces, so there it can end anywhere.
fn parted(left: &str, right: &str) -> bool {
    !(left.ends_with(is_letter) && right.starts_with(is_letter))
}

pub fn is_letter(c: char) -> bool {
    c == '\'' || (!is_han(c) && c.is_alphanumeric())
}

pub fn is_han(c: char) -> bool {
    ('\u{3400}'..='\u{9fff}').contains(&c)
}
