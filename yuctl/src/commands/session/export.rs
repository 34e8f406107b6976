//! `yuctl session export`

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use yu_proto::Problem;
use yu_proto::v1::ExportSessionRequest;

use crate::client::{call, connect};
use crate::error::Result;
use crate::render::markdown::fenced;
use crate::terminal::{Console, Format};

pub async fn execute(session: String, console: &Console) -> Result<()> {
    let mut messages =
        call!(connect().await?, sessions.export_session(ExportSessionRequest { session })).await?;
    while let Some(message) = messages.message().await.map_err(Problem::from)? {
        match console.format() {
            Format::Json => console.json(&parse::<&RawValue>(&message.json)?)?,
            Format::Text => console.text(&markdown(&parse(&message.json)?))?,
        }
    }
    Ok(())
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Problem> {
    serde_json::from_str(json)
        .map_err(|error| Problem::internal(format!("a stored message is damaged: {error}")))
}

/// The system text and the reasoning are left to `--json`.
fn markdown(message: &Value) -> String {
    let parts = message["content"].as_array().into_iter().flatten();
    let parts: String = parts.map(|part| part["text"].as_str().unwrap_or("[picture]\n")).collect();
    let content = message["content"].as_str().unwrap_or(&parts);
    match text(&message["role"]) {
        "user" => format!("## User\n\n{}", block(content)),
        "tool" => format!("### Result\n\n{}", block(content)),
        "assistant" => {
            let calls = message["tool_calls"].as_array().into_iter().flatten();
            let calls: String = calls.map(|each| call(&each["function"])).collect();
            format!("## Assistant\n\n{}{calls}", quoted(content))
        }
        _ => String::new(),
    }
}

/// Gives each argument its own lines, so that a command or a file reads as it was written.
fn call(function: &Value) -> String {
    let argument = |(name, value): (&String, &Value)| match value.as_str() {
        Some(text) if text.contains('\n') => format!("{name}:\n{}\n", text.trim_end_matches('\n')),
        Some(text) => format!("{name}: {text}\n"),
        None => format!("{name}: {value}\n"),
    };
    let arguments = match serde_json::from_str(text(&function["arguments"])) {
        Ok(Value::Object(arguments)) => arguments.iter().map(argument).collect(),
        _ => text(&function["arguments"]).to_owned(),
    };
    format!("### Call\n\n{}", block(&format!("{}\n{arguments}", text(&function["name"]))))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn block(text: &str) -> String {
    fenced("text", text) + "\n\n"
}

/// A reply is Markdown itself. A fence that it leaves open ends with the quotation.
fn quoted(text: &str) -> String {
    let lines: String = text.trim().lines().map(|line| format!("> {line}\n")).collect();
    if lines.is_empty() { lines } else { lines + "\n" }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser, Tag};
    use serde_json::json;

    use super::*;

    #[test]
    fn no_text_adds_a_section_or_swallows_the_next() {
        for text in ["```\n## User", "````\n`````\n# x", "~~~\nopen", "<!--\nopen", "a\n===", ""] {
            let function = json!({"name": text, "arguments": json!({text: text}).to_string()});
            let messages = [
                json!({"role": "user", "content": text}),
                json!({"role": "assistant", "content": text, "tool_calls": [{"function": function}]}),
                json!({"role": "tool", "content": text}),
                json!({"role": "assistant", "content": null}),
            ];
            let page: String = messages.iter().map(markdown).collect();
            let (mut depth, mut sections) = (0, Vec::new());
            for (event, range) in Parser::new(&page).into_offset_iter() {
                if depth == 0 && matches!(event, Event::Start(Tag::Heading { .. })) {
                    sections.push(page[range].trim());
                }
                depth +=
                    i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
            }
            assert_eq!(
                sections,
                ["## User", "## Assistant", "### Call", "### Result", "## Assistant"],
                "{page}"
            );
        }
    }
}
