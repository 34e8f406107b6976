//! From any text to FTS5 expressions. Only letters and digits reach one, so no text can be its syntax.

use yu_proto::Problem;

use super::cjk::is_cjk;

const MAX_BYTES: usize = 1000;
/// With fewer words than this, a passage that lacks one is about something else.
const MIN_WORDS_TO_RELAX: usize = 3;
/// What questions are made of. They count only in a query that has nothing else.
const FILLERS: &[&str] = &[
    "a", "about", "an", "and", "are", "as", "at", "be", "by", "can", "did", "do", "does", "for", "from",
    "how", "i", "if", "in", "is", "it", "its", "of", "on", "or", "our", "s", "should", "that", "the", "this",
    "to", "was", "we", "were", "what", "when", "where", "which", "who", "why", "with", "you",
];

#[derive(Debug, PartialEq, Eq)]
pub struct Query(Vec<String>);

impl Query {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        if text.trim().is_empty() {
            return Err(Problem::invalid("the query is empty").hint("Give the words to look for."));
        }
        if text.len() > MAX_BYTES {
            return Err(
                Problem::invalid("the query is longer than 1,000 bytes").hint("Give a few key words.")
            );
        }
        let characters: Vec<_> = text.chars().collect();
        let is_accent = |c| matches!(c, '\u{300}'..='\u{36f}');
        let kind = |&c: &char| (c.is_alphanumeric() || is_accent(c), is_cjk(c));
        let mut words = Vec::new();
        for run in characters.chunk_by(|a, b| kind(a) == kind(b)) {
            match (kind(&run[0]), run) {
                ((false, _), _) => {}
                // Nothing shows where the words of a clause end, but most have two characters.
                ((_, true), [_, _, ..]) => {
                    words.extend(run.windows(2).map(|pair| format!("{} {}", pair[0], pair[1])));
                }
                _ => words.push(run.iter().map(char::to_ascii_lowercase).collect::<String>()),
            }
        }
        let is_filler = |word: &String| FILLERS.contains(&word.as_str());
        if !words.iter().all(is_filler) {
            words.retain(|word| !is_filler(word));
        }
        words.sort();
        words.dedup();
        Ok(Self(words))
    }

    /// `None` for a query without a word.
    pub(super) fn all_words(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.joined("AND"))
    }

    /// `None` for a query that is too short to do without some of its words.
    pub(super) fn any_word(&self) -> Option<String> {
        (self.0.len() >= MIN_WORDS_TO_RELAX).then(|| self.joined("OR"))
    }

    fn joined(&self, operator: &str) -> String {
        self.0.iter().map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(&format!(" {operator} "))
    }
}

pub fn in_heading(expression: &str) -> String {
    format!("heading : ({expression})")
}
