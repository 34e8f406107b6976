//! The structured answers of agent types: found in a reply, checked, and shown to people.

mod find;
mod plan;
mod shapes;
#[cfg(test)]
mod tests;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use plan::{Plan, PlannedModule};
use shapes::{Review, Route, Search};

/// How much of each end of a long complaint is kept. It may quote a value of any size.
const COMPLAINT_END_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Schema {
    Search,
    Plan,
    Review,
    Route,
}

impl Schema {
    /// The shape for a prompt. It is not valid JSON, so a model that echoes it has not answered.
    pub fn shape(self) -> &'static str {
        match self {
            Self::Search => {
                r#"{"results": [{"source": "codebase" or "web", "path"?: string, "line"?: number, "snippet"?: string, "title"?: string}]}"#
            }
            Self::Plan => {
                r#"{"summary": string, "modules": [{"name": string, "task": string, "files": [string], "after": [module name]}], "risks": [string]}"#
            }
            Self::Review => {
                r#"{"status": "approved" or "changes_requested", "findings": [{"severity": "high" or "medium" or "low", "file": string, "line": number, "message": string}]}"#
            }
            Self::Route => r#"{"agent": string}"#,
        }
    }

    /// The answer in a reply, exactly as given, or the correction to send to the model.
    pub fn read(self, reply: &str) -> Result<Value, String> {
        let report = self.extract(reply)?;
        let is_grave = |finding: &Value| finding["severity"] == "high";
        if self == Self::Review
            && report["status"] == "approved"
            && report["findings"].as_array().is_some_and(|all| all.iter().any(is_grave))
        {
            return Err("`status` is \"approved\", but a finding is `high`. Correct one of them, and give the JSON again.".into());
        }
        Ok(report)
    }

    fn extract(self, reply: &str) -> Result<Value, String> {
        self.answer(reply).map_err(|complaint| {
            format!("{}. Reply with one JSON object of this shape: {}", shorten(complaint), self.shape())
        })
    }

    /// A report as lines for people, with no final line break. One that does not fit is shown as JSON.
    pub fn text(self, report: &Value) -> String {
        let json = report.to_string();
        let lines = self.lines(&json).unwrap_or_else(|_| vec![json]);
        lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
    }

    /// The last attempt must fit. Otherwise an example could approve what a broken answer after it rejects.
    fn answer(self, reply: &str) -> Result<Value, String> {
        let mut attempts = find::attempts(reply, self.fields()).into_iter().rev().map(|attempt| {
            let json = attempt.map_err(|error| format!("The JSON object is malformed: {error}"))?;
            self.lines(json)?;
            parse::<Value>(json)
        });
        let answer = attempts.next().ok_or("The reply holds no JSON object")??;
        if attempts.flatten().any(|other| other != answer) {
            return Err("The reply holds two answers that differ".to_owned());
        }
        Ok(answer)
    }

    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Search => &["results"],
            Self::Plan => &["summary", "modules", "risks"],
            Self::Review => &["status", "findings"],
            Self::Route => &["agent"],
        }
    }

    /// Checks the JSON and renders it, so whatever is accepted can be shown.
    fn lines(self, json: &str) -> Result<Vec<String>, String> {
        match self {
            Self::Search => parse(json).map(Search::lines),
            Self::Plan => parse(json).and_then(Plan::lines),
            Self::Review => parse(json).map(Review::lines),
            Self::Route => parse(json).map(|route: Route| vec![route.agent]),
        }
    }
}

/// Reads text and not a `Value`, in which the second of two `status` fields would silently win.
fn parse<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
        let cause = error.inner().to_string();
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        match error.path().iter().next() {
            Some(_) => format!("`{}`: {cause}", error.path()),
            None => format!("The object: {cause}"),
        }
    })
}

fn shorten(complaint: String) -> String {
    if complaint.len() <= 2 * COMPLAINT_END_BYTES {
        return complaint;
    }
    let head = complaint.floor_char_boundary(COMPLAINT_END_BYTES);
    let tail = complaint.ceil_char_boundary(complaint.len() - COMPLAINT_END_BYTES);
    format!("{}…{}", &complaint[..head], &complaint[tail..])
}

/// Keeps a model's text from forging a line or driving the terminal.
fn one_line(text: &str) -> String {
    let mut parts = text.split(char::is_control).filter(|part| !part.trim().is_empty());
    let first = parts.next().unwrap_or_default().trim_end();
    parts.fold(first.to_owned(), |line, part| line + " " + part.trim())
}
