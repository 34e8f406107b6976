//! What one clause asks for. Its opening verb decides: the same word further on is only an object.

use super::phrases::{Phrases, is_han, is_letter};
use super::vocabulary::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Special(Specialist),
    /// Something that only `coding` is sure to finish.
    Work,
    Question,
    /// Says that something is wrong.
    Symptom,
    /// Says what not to do.
    Forbidden,
    /// Asks for nothing, or only for an answer.
    Remark,
    /// May open with a verb that the rules do not know.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Specialist {
    Review,
    Plan,
    Search,
    Lsp,
    Commit,
    Doc,
}

impl Intent {
    /// `None` for a clause that is only courtesy.
    pub fn of(clause: &str) -> Option<Self> {
        Some(FILLERS.skip(clause)).filter(|request| !request.is_empty()).map(Self::of_request)
    }

    fn of_request(clause: &str) -> Self {
        if NEGATIONS.opens(clause) {
            Self::Forbidden
        } else if let Some(specialist) = Specialist::of(clause) {
            Self::Special(specialist)
        } else if CHANGES.within(clause) {
            Self::Work
        } else if REPORTING.opens(clause) && !EXPLANATIONS.within(clause) {
            Self::Remark
        } else if QUESTIONS.opens(clause) || EXPLANATIONS.within(clause) {
            Self::Question
        } else if WORK.opens(clause) || CHINESE_WORK.within(clause) || is_imperative(clause) {
            Self::Work
        } else if SYMPTOMS.within(clause) || CONCERNS.skip(clause).is_empty() {
            Self::Symptom
        } else if [DETERMINERS, PREPOSITIONS, SUBJECTS].iter().any(|phrases| phrases.opens(clause)) {
            Self::Remark
        } else {
            Self::Unknown
        }
    }
}

impl Specialist {
    fn of(clause: &str) -> Option<Self> {
        if asks_commit(clause) {
            Some(Self::Commit)
        } else if asks_diagnostics(clause) {
            Some(Self::Lsp)
        } else if asks_plan(clause) {
            Some(Self::Plan)
        } else if CHANGES.within(clause) {
            None
        } else if asks_review(clause) {
            Some(Self::Review)
        } else if asks_search(clause) {
            Some(Self::Search)
        } else {
            asks_documentation(clause).then_some(Self::Doc)
        }
    }
}

fn asks_commit(clause: &str) -> bool {
    COMMIT_WORDS.skip(clause).is_empty() && COMMIT.within(clause) && !DETERMINERS.opens(clause)
}

fn asks_diagnostics(clause: &str) -> bool {
    REPAIR.strip(clause).is_some_and(|object| names(object, DIAGNOSTICS))
}

fn asks_plan(clause: &str) -> bool {
    commands(clause, PLAN) || PRODUCE.strip(clause).is_some_and(|object| names(object, PLANS))
}

fn asks_review(clause: &str) -> bool {
    commands(clause, REVIEW)
        || (INSPECT.opens(clause) && REVIEWED.within(clause) && !EXPLANATIONS.within(clause))
}

fn asks_search(clause: &str) -> bool {
    (commands(clause, SEARCH) || WHERE.opens(clause) || CHINESE_WHERE.within(clause))
        && ![NOT_PLACES, SYMPTOMS, EXPLANATIONS].iter().any(|phrases| phrases.within(clause))
}

fn asks_documentation(clause: &str) -> bool {
    let for_something = CHINESE_FOR.opens(clause) && PRODUCE.within(clause) && DOCUMENTS.closes(clause);
    for_something
        || commands(clause, DOCUMENT)
        || PRODUCE
            .strip(clause)
            .or_else(|| EXTEND.strip(clause))
            .is_some_and(|object| names(object, DOCUMENTS))
}

/// Whether the clause opens with one of the words as a verb: "review the page", not "review page is blank".
fn commands(clause: &str, verbs: Phrases) -> bool {
    verbs.strip(clause).is_some_and(|object| {
        let chinese = clause.starts_with(is_han)
            && !NOUN_ENDINGS.opens(object)
            && ![SYMPTOMS, CHINESE_ADDING].iter().any(|phrases| phrases.within(object));
        let named = object
            .strip_prefix('_')
            .is_none_or(|rest| PREPOSITIONS.opens(rest.trim_start()) || !SYMPTOMS.within(rest));
        chinese || object.is_empty() || (named && (DETERMINERS.opens(object) || AFTER_VERBS.opens(object)))
    })
}

/// Whether a verb's object is one of the nouns: "the docs for it", not "a docs link".
fn names(object: &str, nouns: Phrases) -> bool {
    let rest = nouns.strip(MODIFIERS.skip(DETERMINERS.skip(object)));
    // In Chinese the noun comes last.
    rest.is_some_and(|rest| rest.is_empty() || PREPOSITIONS.opens(rest))
        || (object.contains(is_han) && nouns.closes(object))
}

/// An unknown word before "the" or "it" is most likely a verb.
fn is_imperative(clause: &str) -> bool {
    let rest = clause.trim_start_matches(|c| is_letter(c) || c == '_').trim_start();
    !DETERMINERS.opens(clause) && !PREPOSITIONS.opens(clause) && DETERMINERS.opens(rest)
}
