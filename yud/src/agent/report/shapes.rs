//! The fields of searches, reviews and routes.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// Fields that a model added. Flattening them also stops serde from taking an array for the object.
pub type Others = IgnoredAny;

#[derive(Deserialize)]
pub struct Route {
    pub agent: String,
}

#[derive(Deserialize)]
pub struct Search {
    results: Vec<Place>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Place {
    source: Source,
    path: Option<String>,
    line: Option<u64>,
    snippet: Option<String>,
    title: Option<String>,
    #[serde(flatten)]
    _others: Others,
}

#[derive(Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`codebase` or `web`")]
enum Source {
    Codebase,
    Web,
}

#[derive(Deserialize)]
pub struct Review {
    status: Status,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
#[serde(variant_identifier, rename_all = "snake_case", expecting = "`approved` or `changes_requested`")]
enum Status {
    Approved,
    ChangesRequested,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Finding {
    severity: Severity,
    file: String,
    line: u64,
    message: String,
    #[serde(flatten)]
    _others: Others,
}

#[derive(Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase", expecting = "`high`, `medium` or `low`")]
enum Severity {
    High,
    Medium,
    Low,
}

impl Search {
    pub fn lines(self) -> Vec<String> {
        if self.results.is_empty() {
            return vec!["Nothing found.".to_owned()];
        }
        self.results.into_iter().map(Place::line).collect()
    }
}

impl Place {
    fn line(self) -> String {
        let place = match (self.path, self.line, self.source) {
            (Some(path), Some(line), _) => format!("{path}:{line}"),
            (Some(path), None, _) => path,
            (None, _, Source::Codebase) => "codebase".to_owned(),
            (None, _, Source::Web) => "web".to_owned(),
        };
        [self.title, self.snippet].iter().flatten().fold(place, |line, text| line + ": " + text.trim())
    }
}

impl Review {
    pub fn lines(self) -> Vec<String> {
        let status = match self.status {
            Status::Approved => "Approved.",
            Status::ChangesRequested => "Changes requested.",
        };
        self.findings.into_iter().map(Finding::line).chain([status.to_owned()]).collect()
    }
}

impl Finding {
    fn line(self) -> String {
        let severity = match self.severity {
            Severity::High => "high",
            Severity::Medium => "medium",
            Severity::Low => "low",
        };
        format!("{}:{}: {severity}: {}", self.file, self.line, self.message)
    }
}
