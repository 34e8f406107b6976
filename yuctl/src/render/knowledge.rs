//! The knowledge base's progress, hits and status.

use yu_proto::v1::{GetKnowledgeStatusResponse, IndexKnowledgeResponse, KnowledgeHit};

use super::text::{self, Line};
use super::{table, theme, units};

const BAR_COLUMNS: usize = 24;

pub fn progress(IndexKnowledgeResponse { done, total }: IndexKnowledgeResponse) -> Line {
    let Some(filled) = (BAR_COLUMNS * done.min(total) as usize).checked_div(total as usize) else {
        return Line::styled("Looking at the files…", theme::DIM);
    };
    Line::plain("Indexing ")
        .with(&"█".repeat(filled), theme::ACCENT)
        .with(&"░".repeat(BAR_COLUMNS - filled), theme::DIM)
        .with(&format!(" {done}/{total} files"), theme::PLAIN)
}

pub fn hits(hits: &[KnowledgeHit], width: usize) -> Vec<Line> {
    let show = |KnowledgeHit { path, line, heading, snippet, .. }: &KnowledgeHit| {
        let gap = if heading.is_empty() { "" } else { "  " };
        let place = Line::styled(&format!("{path}:{line}"), theme::ACCENT).with(gap, theme::PLAIN);
        let snippet = text::hang(&Line::spaces(2), vec![Line::plain(snippet)], width);
        [place.with(heading, theme::BOLD)].into_iter().chain(snippet)
    };
    hits.iter().flat_map(show).collect()
}

pub fn status(status: &GetKnowledgeStatusResponse, width: usize) -> Vec<Line> {
    let [files, passages] = [(status.files, "file"), (status.passages, "passage")]
        .map(|(count, noun)| units::count(count as usize, noun));
    let index = match (status.updating, status.indexed) {
        (true, _) => format!("being updated; {passages} from {files} so far"),
        (false, true) => format!("{passages} from {files}"),
        (false, false) => "none yet; the first search builds it".into(),
    };
    let mut skipped: Vec<_> = status
        .first_skipped
        .iter()
        .map(|file| Line::plain(&format!("{}: {}", file.path, file.reason)))
        .collect();
    if let Some(more @ 1..) = (status.skipped as usize).checked_sub(skipped.len()) {
        skipped.push(Line::styled(&format!("and {more} more"), theme::DIM));
    }
    let one = |text: &str| vec![Line::plain(text)];
    table::fields(
        vec![("Workspace", one(&status.workspace)), ("Index", one(&index)), ("Left out", skipped)],
        width,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_fills_once_the_total_is_known() {
        let lines = [(0, 0), (25, 100)].map(|(done, total)| progress(IndexKnowledgeResponse { done, total }));
        assert_eq!(
            text::unstyled(&lines),
            "Looking at the files…\nIndexing ██████░░░░░░░░░░░░░░░░░░ 25/100 files\n"
        );
    }
}
