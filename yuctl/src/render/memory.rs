//! Facts, recent runs and working states.

use yu_proto::v1::{Fact, FactSource, RecentRun, Todo, WorkingState};

use super::text::{self, Line};
use super::{table, theme, units};

/// No value is cut: the user must be able to see all that the model is told.
pub fn facts(facts: &[Fact], now_ms: i64, width: usize) -> Vec<Line> {
    let lines = |fact: &Fact| {
        let source = if fact.source() == FactSource::User {
            "you".into()
        } else {
            format!("the model in run {}", fact.run)
        };
        let mut note = format!(" · set by {source} {} ago", units::age(fact.set_ms, now_ms));
        note.extend(fact.global.then_some(" · global"));
        note.extend(fact.expires_ms.map(|end| format!(" · expires in {}", units::age(now_ms, end))));
        let title = Line::styled(&fact.key, theme::BOLD).with(&note, theme::DIM);
        [title.wrap(width), text::hang(&Line::spaces(2), Line::each(&fact.value, theme::PLAIN), width)]
            .concat()
    };
    facts.iter().flat_map(lines).collect()
}

pub fn runs(runs: &[RecentRun], now_ms: i64, width: usize) -> Vec<Line> {
    let lines = |run: &RecentRun| {
        let (look, age) = (theme::outcome(run.outcome()), units::age(run.started_ms, now_ms));
        let title = Line::plain(&format!("{} ", run.run))
            .with(look.word, look.style)
            .with(&format!(" {age} ago  "), theme::DIM);
        let files = format!("  {}: {}", units::count(run.file_count as usize, "file"), run.files.join(", "));
        let files = (run.file_count > 0).then(|| Line::styled(&files, theme::DIM));
        std::iter::once(title.then(&Line::headline(&run.task, theme::PLAIN))).chain(files)
    };
    runs.iter().flat_map(lines).map(|line| line.clip(width)).collect()
}

pub fn state(state: &WorkingState, width: usize) -> Vec<Line> {
    let todo =
        |Todo { text, done }: &Todo| Line::plain(&format!("[{}] {text}", if *done { 'x' } else { ' ' }));
    let fields = vec![
        ("Plan", state.plan.lines().map(Line::plain).collect()),
        ("To do", state.todos.iter().map(todo).collect()),
        ("Questions", state.questions.iter().map(|question| Line::plain(question)).collect()),
    ];
    table::fields(fields, width)
}
