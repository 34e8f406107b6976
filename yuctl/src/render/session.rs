//! Sessions, and what was said in them.

use yu_proto::v1::{Remark, Session};

use super::text::{self, Line};
use super::{markdown, table, theme, units};

/// Below each session that a search found is the text that it found.
pub fn listing(sessions: &[Session], now_ms: i64, width: usize) -> Vec<Line> {
    let row = |session: &Session| {
        vec![
            Line::plain(&session.session),
            Line::plain(&units::age(session.used_ms, now_ms)),
            Line::plain(&session.runs.to_string()),
            Line::plain(&units::dollars(session.usage.unwrap_or_default().usd)),
            table::project(&session.workspace),
            Line::headline(&session.title, theme::PLAIN),
        ]
    };
    let header = ["SESSION", "USED", "RUNS", "COST", "PROJECT", "TITLE"];
    let mut rows = table::listing(&header, sessions.iter().map(row).collect(), width).into_iter();
    let mut lines = Vec::from_iter(rows.next());
    for (row, session) in rows.zip(sessions) {
        lines.push(row);
        if !session.snippet.is_empty() {
            let words: Vec<&str> = session.snippet.split_whitespace().collect();
            lines.extend(text::hang(
                &Line::spaces(2),
                vec![Line::styled(&words.join(" "), theme::DIM)],
                width,
            ));
        }
    }
    lines
}

pub fn heading(session: &Session, width: usize) -> Vec<Line> {
    let mut facts = vec![String::new(), session.model.clone(), session.workspace.clone()];
    facts.dedup();
    facts.extend(units::spending(session.usage.unwrap_or_default()));
    Line::styled(&format!("session {}", session.session), theme::BOLD)
        .with(&facts.join(" · "), theme::DIM)
        .wrap(width)
}

/// Each remark comes after a blank line.
pub fn conversation(remarks: &[Remark], width: usize) -> Vec<Line> {
    let remark = |remark: &Remark| match remark.role.as_str() {
        "user" => message(&remark.text, width),
        _ => markdown::render(&remark.text, width),
    };
    remarks.iter().map(remark).flat_map(|lines| [Line::default()].into_iter().chain(lines)).collect()
}

/// The user's words, whole.
pub fn message(words: &str, width: usize) -> Vec<Line> {
    text::hang(&Line::styled("› ", theme::ACCENT), Line::each(words.trim(), theme::BOLD), width)
}
