//! Chooses a task's agent type and model from its words, with no request.
//!
//! `coding` can finish any task and the other types cannot, so every doubt between them goes to `coding`.

mod intent;
mod phrases;
mod pro;
mod prose;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use pro::needs_pro;

use super::CODING;
use crate::config::Routing;
use intent::{Intent, Specialist};
use prose::Prose;
use vocabulary::DRAFTING;

/// From this many words on, a text with no known verb is a description of work and no longer a hint.
const DESCRIPTION_WORDS: usize = 6;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Choice {
    pub agent: String,
    /// A clause that can follow "because".
    pub reason: String,
}

/// The type for a task, or `None` if only a model can tell.
pub fn classify(task: &str, routing: &Routing) -> Option<Choice> {
    if !(routing.enabled && routing.agents) {
        return Some(coding("routing by type is turned off"));
    }
    let prose = Prose::of(task);
    by_user_rules(&prose, routing).or_else(|| by_intent(&prose))
}

/// Whether the task asks for a commit's message, and not for the commit.
pub fn asks_only_for_message(task: &str) -> bool {
    let drafts = |clause: &String| {
        Intent::of(clause)
            .is_none_or(|intent| intent == Intent::Special(Specialist::Commit) && DRAFTING.within(clause))
    };
    Prose::of(task).clauses.iter().all(drafts)
}

fn by_user_rules(prose: &Prose, routing: &Routing) -> Option<Choice> {
    let wanted = prose.wanted();
    routing.rules.iter().find_map(|rule| {
        let word = rule.words.iter().find(|word| phrases::count(&wanted, &prose::phrase(word)) > 0)?;
        Some(Choice { agent: rule.agent.clone(), reason: format!("your rule for \"{word}\" matches") })
    })
}

fn by_intent(prose: &Prose) -> Option<Choice> {
    if prose.partial {
        return Some(coding("the task is long and may ask for several things"));
    }
    let intents: Vec<_> = prose.clauses.iter().filter_map(|clause| Intent::of(clause)).collect();
    let specialist = intents.iter().find_map(|intent| match intent {
        Intent::Special(specialist) => Some(*specialist),
        _ => None,
    });
    if let Some(specialist) = specialist {
        return Some(if intents.iter().all(|intent| specialist.covers(*intent)) {
            specialist.choice()
        } else {
            coding("the task asks for more than one kind of work")
        });
    }
    let reason = if intents.contains(&Intent::Work) {
        "the task asks for work on the code"
    } else if intents.contains(&Intent::Question) {
        "the task asks for an explanation"
    } else if intents.contains(&Intent::Symptom) || prose.pasted {
        "the task reports a problem"
    } else if prose.words() >= DESCRIPTION_WORDS {
        "the task asks for no special kind of work"
    } else {
        return None;
    };
    Some(coding(reason))
}

fn coding(reason: &str) -> Choice {
    Choice { agent: CODING.to_owned(), reason: reason.to_owned() }
}

impl Specialist {
    /// Whether this type can still finish a task that also has such a clause.
    fn covers(self, intent: Intent) -> bool {
        match intent {
            Intent::Special(other) => other == self,
            Intent::Work | Intent::Unknown => false,
            Intent::Question | Intent::Symptom => matches!(self, Self::Review | Self::Plan),
            Intent::Forbidden | Intent::Remark => self != Self::Commit,
        }
    }

    fn choice(self) -> Choice {
        let (agent, wish) = match self {
            Self::Review => ("review", "for a review"),
            Self::Plan => ("plan", "for a plan"),
            Self::Search => ("search", "where something is"),
            Self::Lsp => ("lsp", "to fix diagnostics"),
            Self::Commit => ("commit", "for a commit"),
            Self::Doc => ("doc", "for documentation"),
        };
        Choice { agent: agent.to_owned(), reason: format!("the task only asks {wish}") }
    }
}
