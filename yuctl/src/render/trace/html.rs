//! A run as one page. Its text is written only as `Line`s, through `markup`, so none can become a tag.

use anstyle::{Effects, Style};

use super::rows::{self, Row};
use super::{Timeline, plot};
use crate::render::text::{Line, UNBOUNDED};
use crate::render::{theme, units};

/// Should escaping ever fail, the page still runs nothing and fetches nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("page.css");

pub fn page(timeline: &Timeline) -> String {
    let title = escape(&timeline.run.title);
    let facts = escape(&rows::facts(timeline));
    let verdict = block(&rows::verdict(timeline, UNBOUNDED));
    let plot = plot::plot(timeline);
    let rows: String = rows::rows(timeline).map(|row| item(&row)).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · yu trace</title>
<style>
{STYLE}</style>
</head>
<body>
<h1>{title}</h1>
<p class="dim">{facts}</p>
{verdict}
{plot}<h2>Timeline</h2>
<ol>
{rows}</ol>
</body>
</html>
"#
    )
}

fn item(row: &Row) -> String {
    let head = markup(&row.head.clone().then(&row.figures));
    let body = match block(&row.whole) {
        _ if row.whole.is_empty() => head,
        whole if row.folded => format!("<details><summary>{head}</summary>{whole}</details>"),
        whole => format!("<details open><summary>{head}</summary>{whole}</details>"),
    };
    let (seq, time, depth) = (row.entry.event.seq, units::duration(row.entry.run_elapsed_ms), row.depth);
    let class = if row.entry.context.is_some() && depth == 0 { r#" class="step""# } else { "" };
    format!("<li id=\"e{seq}\"{class}><time>{time}</time><div style=\"--depth:{depth}\">{body}</div></li>\n")
}

fn block(lines: &[Line]) -> String {
    format!("<pre>{}</pre>", lines.iter().map(markup).collect::<Vec<_>>().join("\n"))
}

/// Safe between tags, not in an attribute.
pub fn escape(text: &str) -> String {
    markup(&Line::plain(text))
}

fn markup(line: &Line) -> String {
    let span = |(text, style): (&str, Style)| {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        if style == theme::PLAIN {
            text
        } else {
            format!(r#"<span class="{}">{text}</span>"#, classes(style))
        }
    };
    line.spans().map(span).collect()
}

fn classes(style: Style) -> String {
    let colours =
        [(theme::ACCENT, "accent"), (theme::GOOD, "good"), (theme::WARN, "warn"), (theme::BAD, "bad")];
    let effects = [(Effects::BOLD, "bold"), (Effects::DIMMED, "dim"), (Effects::ITALIC, "italic")];
    let colours =
        colours.map(|(colour, name)| (style.get_fg_color() == colour.get_fg_color()).then_some(name));
    let effects = effects.map(|(effect, name)| style.get_effects().contains(effect).then_some(name));
    colours.into_iter().chain(effects).flatten().collect::<Vec<_>>().join(" ")
}
