//! `personality.json`: the user's, amended by the project's.

use std::path::Path;

use serde_json::{Map, Value};
use yu_proto::Problem;
use yu_proto::v1::Personality;

use super::Places;
use crate::config;

const FILE: &str = "personality.json";
/// It is in every request.
const MAX_BYTES: usize = 16 << 10;

pub fn load(places: Places) -> Result<Personality, Problem> {
    let projects = places.project.and_then(|project| project.own_file(&Path::new(".yu").join(FILE)));
    let (mut personality, mut traits) = (Personality::default(), Map::new());
    for path in [places.config.join(FILE)].into_iter().chain(projects) {
        let Some(fields) = parse(&config::text(&path)?).map_err(|problem| problem.about(path.display()))?
        else {
            continue;
        };
        amend(&mut personality, &mut traits, fields);
        personality.files.push(path.to_string_lossy().into());
    }
    personality.traits = traits.iter().map(|(name, value)| format!("{name}: {}", words(value))).collect();
    Ok(personality)
}

fn parse(text: &str) -> Result<Option<Map<String, Value>>, Problem> {
    if text.len() > MAX_BYTES {
        return Err(
            Problem::invalid("it is larger than 16 KiB").hint("Move the long parts to AGENTS.md or a skill.")
        );
    }
    jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| {
        Problem::invalid(error.to_string())
            .hint(r#"Write it like {"name": "Minnow", "style": {"tone": "brief"}}."#)
    })
}

/// Rules add up, and every other field replaces the earlier one. Those under `style` count as if they stood beside it.
fn amend(personality: &mut Personality, traits: &mut Map<String, Value>, fields: Map<String, Value>) {
    for (name, value) in fields {
        match (name.as_str(), value) {
            ("$schema", _) | (_, Value::Null) => {}
            ("style", Value::Object(style)) => amend(personality, traits, style),
            ("name", value) => personality.name = words(&value),
            ("tone", value) => personality.tone = words(&value),
            ("language", value) => personality.language = words(&value),
            ("rules", Value::Array(rules)) => personality.rules.extend(rules.iter().map(words)),
            ("rules", rule) => personality.rules.push(words(&rule)),
            (_, value) => drop(traits.insert(name, value)),
        }
    }
}

fn words(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().into(),
        Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// The personality as the model reads it, unless it is empty.
pub fn text(Personality { name, tone, language, rules, traits, files: _ }: &Personality) -> Option<String> {
    let named = [("Your name", name), ("Tone", tone), ("Reply in", language)];
    let named = named
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("{label}: {value}"));
    let lines: String =
        named.chain(traits.iter().chain(rules).cloned()).map(|line| format!("\n- {line}")).collect();
    (!lines.is_empty()).then(|| format!("Your personality, for what you say to the user:{lines}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::fixture::Fixture;

    fn load_from(users: &str, projects: &str) -> Result<Option<String>, Problem> {
        let fixture =
            Fixture::new(&[("../config/personality.json", users), (".yu/personality.json", projects)]);
        let (config, project) = (&fixture.root.join("../config"), Some(fixture.files.workspace()));
        load(Places { config, home: None, project }).map(|personality| text(&personality))
    }

    #[test]
    fn a_project_amends_the_users_personality() {
        let users = "\u{feff}{\r\n// Mine.\r\n\"name\": \"Minnow\", \"aliases\": [\"M\", \"Min\"],\r\n\
                     \"style\": {\"tone\": \"dry\", \"rules\": [\"No emoji.\"]},}";
        assert_eq!(
            load_from(users, r#"{"tone": "formal", "language": "中文", "rules": "Cite lines."}"#)
                .unwrap()
                .unwrap(),
            "Your personality, for what you say to the user:\n- Your name: Minnow\n- Tone: formal\n\
             - Reply in: 中文\n- aliases: M, Min\n- No emoji.\n- Cite lines."
        );
    }

    #[test]
    fn empty_files_give_nothing_and_a_faulty_one_is_named() {
        assert_eq!(load_from("", "{}"), Ok(None));
        for faulty in ["{\"name\": ", "[]"] {
            let cause = load_from("", faulty).unwrap_err().cause;
            assert!(cause.contains(".yu/personality.json: ") && cause.contains("line 1"), "{cause}");
        }
    }
}
