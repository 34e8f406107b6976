//! What the daemon tells a team's members. Nothing here does I/O.

use std::fmt::Write;

use super::record::{Module, Record};
use crate::shorten;

/// Every coder reads of the other modules, so a large plan is cut.
const MAX_OTHERS_BYTES: usize = 24_000;
const MAX_GOAL_BYTES: usize = 16_000;

pub const SEARCH: &str = "You do the research for a team that will carry out the task below. Do not do the task: find \
    and read the code, tests and conventions that it touches. The coders will continue this conversation, so what you \
    read, they know. `use` `team_send` {text} asks the architect, who plans next, and returns the answer.";

/// The architect's model may take none.
const PICTURES: &str = " The task has pictures, which the searcher and the coders see. If you do not, ask the searcher what they show.";

const IN_A_COPY: &str = "You work in a copy of the project, in the directory above: leave the earlier one alone, and \
    answer in prose. What you do to ignored files there, such as installed packages, is not kept: say so if the \
    user must repeat it.";

pub fn plan(context: &str, has_pictures: bool) -> String {
    let pictures = if has_pictures { PICTURES } else { "" };
    format!(
        "{context}\nThat is the searcher's work. Now plan the task for a team: each module gets a coder of its own, in \
         a copy of the project of its own, and they work at the same time unless `after` says otherwise. The \
         project's check must not break with any module, given those that it comes after. `use` `team_send` {{text}} \
         asks the searcher, who is cheaper than you, and returns the answer.{pictures}"
    )
}

pub fn question(from: &str, question: &str) -> String {
    format!(
        "The {from} of your team asks:\n\n{question}\n\nAnswer only that, in prose and not in JSON. You cannot ask back."
    )
}

pub fn code(record: &Record, own: &Module) -> String {
    let mut others = String::new();
    for other in record.modules.iter().filter(|other| other.name != own.name) {
        let state =
            if own.after.contains(&other.name) { "done, and in your files" } else { "someone else's" };
        _ = write!(others, "\n- {} ({state}; {}): {}", other.name, other.files.join(", "), other.task);
    }
    let files =
        if own.files.is_empty() { String::new() } else { format!(" Its files: {}.", own.files.join(", ")) };
    format!(
        "The research is over, and you are now one of the team's coders. {IN_A_COPY}\n\nThe plan: {}{}\n\n\
         Build only the module `{}`, whose task follows.{files} A change to another module's files may conflict.",
        record.plan.summary,
        cut(&others, MAX_OTHERS_BYTES),
        own.name,
    )
}

pub fn review(goal: &str, module: &str, diff: &str) -> String {
    format!(
        "A team works on this:\n\n{}\n\nYou review only its module `{module}`, whose task is at the end. Other modules may \
         still be missing. Your directory holds the files as its coder left them, and this is all that the coder \
         changed, whatever `git diff` shows:\n\n{diff}",
        cut(goal, MAX_GOAL_BYTES),
    )
}

pub fn review_again(answer: &str, diff: &str) -> String {
    format!(
        "The coder has worked on, and says:\n\n{answer}\n\nReview the module again. Its whole change is now:\n\n{diff}"
    )
}

pub fn findings(findings: &str) -> String {
    format!(
        "A reviewer has read your module:\n\n{findings}\n\nMend what is right in this, and say why where it is not."
    )
}

pub fn redo(diff: &str) -> String {
    format!(
        "Your changes conflict with others', so your directory was made anew: it has their work, and none of yours. \
         Read the files again, and make your change so that both intents are kept. This is what you had done:\n\n{diff}"
    )
}

pub fn too_large(files: &str) -> String {
    format!("Files of over 16 MiB cannot be merged, so delete those that you have made: {files}")
}

/// `trouble` is empty if the check passes, and only the user's steering calls for a coder.
pub fn integrate(record: &Record, trouble: &str) -> String {
    let mut modules = String::new();
    for module in record.modules.iter().filter(|module| module.is_finished()) {
        _ = write!(modules, "\n- {}: {}", module.name, module.summary);
    }
    format!(
        "The research is over, and you are now the coder who joins the team's work. {IN_A_COPY} These modules are \
         merged there:\n{}\n\n{trouble}\n\nChange only what it takes to make them work together, and what the user \
         adds. The team's task follows.",
        cut(&modules, MAX_OTHERS_BYTES),
    )
}

/// For the session's later tasks, whose model saw nothing of the team.
pub fn afterword(task: &str, summary: &str) -> String {
    format!("A team was given this task:\n\n{task}\n\nIts report:\n\n{summary}")
}

pub fn cut(text: &str, max_bytes: usize) -> String {
    shorten::cut(text, max_bytes, "\n[Cut here.]")
}
