//! A run's questions. Nothing in one is cut short: the user must see all that they approve.

use yu_proto::v1::{Decision, Question};

use super::text::{self, Line};
use super::{diff, theme};

const INDENT: usize = 4;

pub fn question(question: &Question, width: usize) -> Vec<Line> {
    let title = format!("Allow {}?", question.permissions.join(", "));
    let title = Line::styled(&title, theme::WARN.bold()).with(&format!(" · {}", question.id), theme::DIM);
    let mut body = Line::each(&question.command, theme::PLAIN);
    if !question.editable_file.is_empty() {
        body.push(Line::styled(
            &format!("To change it, edit {} before you answer.", question.editable_file),
            theme::DIM,
        ));
    }
    for change in &question.changes {
        body.push(Line::styled(
            &format!("{} +{} -{}", change.path, change.added, change.removed),
            theme::BOLD,
        ));
        body.extend(diff::hunks(&change.diff, usize::MAX, text::UNBOUNDED));
    }
    let rows = body.iter().flat_map(|line| line.fold(width.saturating_sub(INDENT))).collect();
    [text::hang(&Line::styled("? ", theme::WARN), vec![title], width), text::indent(rows, INDENT)].concat()
}

/// The commands that "always" would allow.
pub fn prefixes(question: &Question) -> String {
    question.prefixes.iter().map(|prefix| format!("`{prefix} …`")).collect::<Vec<_>>().join(", ")
}

/// What can be typed in answer.
pub fn choices(question: &Question) -> Line {
    let prefixes = prefixes(question);
    let always = (!prefixes.is_empty()).then(|| ("a", format!("always for {prefixes} here")));
    let choices = [("y", "once".into()), ("s", "for this session".into())]
        .into_iter()
        .chain(always)
        .chain([("n", "no".into())]);
    choices.fold(Line::spaces(2), |line, (key, meaning)| {
        line.with(key, theme::ACCENT.bold()).with(&format!(" {meaning}  "), theme::DIM)
    })
}

/// The decision that a typed line stands for.
pub fn choice(question: &Question, typed: &str) -> Option<Decision> {
    match typed.trim().to_lowercase().as_str() {
        "y" | "yes" => Some(Decision::Once),
        "s" => Some(Decision::Session),
        "a" if !question.prefixes.is_empty() => Some(Decision::Prefix),
        "n" | "no" => Some(Decision::Denied),
        _ => None,
    }
}

pub fn decision(decision: Decision) -> Line {
    match decision {
        Decision::Once => Line::styled("Allowed once.", theme::GOOD),
        Decision::Session => Line::styled("Allowed for this session.", theme::GOOD),
        Decision::Prefix => Line::styled("Allowed for such commands in this project.", theme::GOOD),
        Decision::Denied | Decision::Unspecified => Line::styled("Denied.", theme::WARN),
    }
}
