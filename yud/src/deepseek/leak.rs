//! Finds tool calls that arrived as text. They are never run: the model may only have been quoting.

use serde_json::{Map, Value};

use super::Flaw;

const BARS: [char; 3] = ['｜', '|', '‖'];

/// What follows the bars in DeepSeek's own tags, present and past.
const MARKUP: [&str; 2] = ["DSML", "tool▁call"];

/// How other models' calls begin. They count only at the start of a line.
const FOREIGN_TAGS: [&str; 5] = ["tool_call>", "tool_calls>", "function_calls>", "function=", "invoke name="];

/// Reads a growing text once, and passes it on up to the first tool markup outside Markdown code.
#[derive(Debug, Default)]
pub(super) struct Screen {
    passed: usize,
    mid_line: bool,
    code: Option<Code>,
    has_prose: bool,
    quoted: Option<Flaw>,
    leaked: Option<Flaw>,
}

/// An open code span or fence.
#[derive(Debug, Clone, Copy)]
struct Code {
    mark: char,
    width: usize,
    fenced: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Text {
    Growing,
    Whole,
}

enum Tag {
    Call(Flaw),
    Undecided,
    Other,
}

impl Screen {
    /// Returns the new part of `text` that may be shown. What could still become markup is held back.
    pub fn advance<'a>(&mut self, text: &'a str, state: Text) -> &'a str {
        let start = self.passed;
        while let Some(next) = text[self.passed..].chars().next().filter(|_| self.leaked.is_none()) {
            let rest = &text[self.passed..];
            let mut width = next.len_utf8();
            match next {
                '`' | '~' => {
                    width = rest.len() - rest.trim_start_matches(next).len();
                    if width == rest.len() && state == Text::Growing {
                        break;
                    }
                    self.delimit(next, width);
                }
                '<' => match self.tag(&rest[1..]) {
                    Tag::Undecided if state == Text::Growing => break,
                    Tag::Call(flaw) if self.code.is_none() => {
                        self.leaked = Some(flaw);
                        break;
                    }
                    Tag::Call(flaw) => self.quoted = Some(flaw),
                    Tag::Undecided | Tag::Other => {}
                },
                // A stray backtick must not hide the rest of the reply.
                '\n' => self.code = self.code.filter(|code| code.fenced),
                _ => self.has_prose |= self.code.is_none() && !next.is_whitespace(),
            }
            self.mid_line = next != '\n' && (self.mid_line || !next.is_whitespace());
            self.passed += width;
        }
        &text[start..self.passed]
    }

    /// How many bytes have been passed on.
    pub fn passed(&self) -> usize {
        self.passed
    }

    /// Markup in code is a quotation only if some prose surrounds it.
    pub fn flaw(&self) -> Option<Flaw> {
        self.leaked.or(self.quoted.filter(|_| !self.has_prose))
    }

    fn delimit(&mut self, mark: char, width: usize) {
        let fenced = width >= 3 && !self.mid_line;
        self.code = match self.code {
            None => (fenced || mark == '`').then_some(Code { mark, width, fenced }),
            Some(open) if open.mark != mark => Some(open),
            Some(open) if open.fenced && fenced && width >= open.width => None,
            Some(open) if !open.fenced && width == open.width => None,
            Some(open) => Some(open),
        };
    }

    /// Classifies what follows a `<`.
    fn tag(&self, rest: &str) -> Tag {
        let is_filler = |c: &char| BARS.contains(c) || [' ', '/'].contains(c);
        let (filler, name) =
            rest.split_at(rest.chars().take(8).take_while(is_filler).map(char::len_utf8).sum());
        let (names, flaw): (&[&str], _) = match filler {
            _ if name.is_empty() => return Tag::Undecided,
            _ if filler.contains(BARS) => (&MARKUP, Flaw::LeakedMarkup),
            "" if !self.mid_line => (&FOREIGN_TAGS, Flaw::CallAsText),
            _ => return Tag::Other,
        };
        if names.iter().any(|known| name.starts_with(known)) {
            Tag::Call(flaw)
        } else if names.iter().any(|known| known.starts_with(name)) {
            Tag::Undecided
        } else {
            Tag::Other
        }
    }
}

/// Whether `content` ends in `name{…}`, `name({…})` or `{"name": …, "arguments": …}` for one of `tools`.
pub(super) fn ends_in_call(content: &str, tools: &str) -> bool {
    let content = content.trim();
    let fenced = content.strip_prefix("```").and_then(|inner| inner.strip_suffix("```"));
    let Some((before, object)) =
        trailing_object(fenced.unwrap_or(content).trim_end_matches([')', ']', '\n']))
    else {
        return false;
    };
    let name = match object.get("name").and_then(Value::as_str) {
        Some(name) if object.contains_key("arguments") || object.contains_key("parameters") => name,
        _ => {
            let line = before.trim_end().lines().next_back().unwrap_or_default();
            // After a space, the name is a word in a sentence: "the file I read: {…}".
            let word = if before.ends_with(char::is_whitespace) { line } else { last_word(line) };
            word.trim().trim_end_matches(['(', ':'])
        }
    };
    let tools: Vec<Value> = serde_json::from_str(tools).unwrap_or_default();
    tools.iter().any(|tool| tool["function"]["name"] == name)
}

fn last_word(line: &str) -> &str {
    let outside_name = |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c);
    line.trim_end_matches('(').rsplit(outside_name).next().unwrap_or_default()
}

/// Splits off the JSON object that `text` ends with.
fn trailing_object(text: &str) -> Option<(&str, Map<String, Value>)> {
    // The bound keeps the search linear in a text that is full of braces.
    let mut starts = text.strip_suffix('}')?.rmatch_indices('{').take(256);
    starts.find_map(|(start, _)| Some((&text[..start], serde_json::from_str(&text[start..]).ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result must be the same whether the text arrives at once or a character at a time.
    #[track_caller]
    fn check(text: &str, shown: &str, flaw: Option<Flaw>) {
        for ends in [vec![], text.char_indices().map(|(at, _)| at).collect()] {
            let mut screen = Screen::default();
            let mut seen: String =
                ends.iter().map(|&end| screen.advance(&text[..end], Text::Growing)).collect();
            seen += screen.advance(text, Text::Whole);
            assert_eq!((seen.as_str(), screen.flaw()), (shown, flaw), "{text}");
        }
    }

    #[test]
    fn every_spelling_of_the_markup_is_held_back() {
        for bars in ["｜", "｜｜", "‖", "|", "||", " | "] {
            for tag in ["tool_calls", " calls", " invoke name=\"bash\""] {
                check(&format!("Now: <{bars}DSML{bars}{tag}>x"), "Now: ", Some(Flaw::LeakedMarkup));
            }
            check(&format!("</{bars}DSML{bars}parameter>"), "", Some(Flaw::LeakedMarkup));
        }
        check("A ` tick\n<｜tool▁calls▁begin｜>", "A ` tick\n", Some(Flaw::LeakedMarkup));
        check("```\na\n```\n<|DSML|invoke>", "```\na\n```\n", Some(Flaw::LeakedMarkup));
        check("Next.\n <tool_call>{}", "Next.\n ", Some(Flaw::CallAsText));
    }

    #[test]
    fn quoted_markup_and_its_lookalikes_pass() {
        for text in [
            "It emits `<｜DSML｜ calls>` or ``a ` <|DSML|b>``.",
            "Like so:\n````xml\n```\n<｜DSML｜ calls>\n````\n",
            "Like so:\n~~~\n<tool_call>\n~~~",
            "DSML has no <tool_call> tag; f <| x and a < b ~ c <|DS",
        ] {
            check(text, text, None);
        }
    }

    #[test]
    fn a_fence_alone_is_no_quotation() {
        let text = "```xml\n<｜DSML｜ calls>\n```";
        check(text, text, Some(Flaw::LeakedMarkup));
    }

    #[test]
    fn calls_written_as_json_are_told_from_answers() {
        let is_call = |text| ends_in_call(text, r#"[{"function":{"name":"read"}}]"#);
        for text in [
            r#"让我继续。read{"file_path": "{a}"}"#,
            r#"I will look: read({"file_path": "a"})"#,
            "Next.\nread\n{\"file_path\": \"a\"}",
            r#"[{"name": "read", "arguments": {"file_path": "a"}}]"#,
            "```json\n{\"name\": \"read\", \"parameters\": {}}\n```",
        ] {
            assert!(is_call(text), "{text}");
        }
        for text in [
            r#"{"status": "approved", "name": "read"}"#,
            r#"This is what I read: {"a": 1}"#,
            r#"thread({"a": 1})"#,
            "Call it like this:\n```\nread({\"file_path\": \"a\"})\n```",
        ] {
            assert!(!is_call(text), "{text}");
        }
    }
}
