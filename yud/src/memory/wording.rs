//! Memories as the model reads them.

use std::fmt::Write;

use yu_proto::v1::{Fact, FactSource, RecentRun, WorkingState};

use crate::shorten::cut;

const BRIEF_BYTES: usize = 600;
const RECALLED: &str = "Remembered facts that may bear on the task (`memory` finds more):";

/// What every line about a fact with this key starts with.
pub fn heading(fact: &Fact) -> String {
    format!("- {} (set by ", fact.key)
}

/// The value's further lines are indented, so that none passes for another fact.
pub fn fact(fact: &Fact) -> String {
    let source = if fact.source() == FactSource::User { "the user" } else { "an agent, unconfirmed" };
    let scope = if fact.global { ", for all projects" } else { "" };
    format!("{}{source}{scope}): {}\n", heading(fact), fact.value.replace('\n', "\n  "))
}

pub fn brief(of: &Fact) -> String {
    cut(&fact(of), BRIEF_BYTES, "…\n")
}

/// Empty without facts.
pub fn recalled(facts: &[Fact]) -> String {
    if facts.is_empty() {
        String::new()
    } else {
        format!("{RECALLED}\n{}\n", String::from_iter(facts.iter().map(brief)))
    }
}

pub fn run(run: &RecentRun) -> String {
    let outcome = run.outcome().as_str_name().trim_start_matches("OUTCOME_").to_lowercase();
    let day = jiff::Timestamp::from_millisecond(run.started_ms).unwrap_or_default().strftime("%F");
    let mut text = format!("- {day}, {outcome}: {:?}\n", run.task);
    if !run.files.is_empty() {
        let _ = writeln!(text, "  changed {} files: {}", run.file_count, run.files.join(", "));
    }
    if !run.summary.is_empty() {
        let _ = writeln!(text, "  answered: {:?}", run.summary);
    }
    text
}

/// Empty for an empty state.
pub fn state(WorkingState { plan, todos, questions }: &WorkingState) -> String {
    let todos: String = todos
        .iter()
        .map(|todo| format!("\n- [{}] {}", if todo.done { 'x' } else { ' ' }, todo.text))
        .collect();
    let questions: String = questions.iter().map(|question| format!("\n- {question}")).collect();
    let parts = [("Plan: ", plan), ("To do:", &todos), ("Open questions:", &questions)];
    parts.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name}{text}\n")).collect()
}
