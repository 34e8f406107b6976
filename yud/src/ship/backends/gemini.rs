//! Google's Gemini CLI.

use serde_json::Value;

use super::{Backend, Files, Sign, count, words};

const LOGIN: Files =
    Files { moved_by: ("GEMINI_CLI_HOME", ""), folder: "", names: &[".gemini/oauth_creds.json"] };

pub const GEMINI: Backend = Backend {
    name: "gemini",
    keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    login: LOGIN,
    settings: Files { names: &[".gemini/settings.json"], ..LOGIN },
    context: ".gemini/GEMINI.md",
    start: r#"GEMINI_CLI_HOME=$own exec gemini --output-format stream-json --approval-mode yolo --skip-trust "$@""#,
    resume: "--resume",
    carry_over: None,
    dialogue: None,
    read,
};

fn read(event: &Value) -> Vec<Sign> {
    let (error, stats) = (&event["error"]["message"], &event["stats"]);
    let ok = event["status"] == "success";
    match event["type"].as_str() {
        Some("init") => vec![Sign::Session(words(&event["session_id"]))],
        Some("message") if event["role"] == "assistant" => vec![Sign::Text(words(&event["content"]))],
        Some("tool_use") => vec![Sign::called(&event["tool_id"], &event["tool_name"], &event["parameters"])],
        Some("tool_result") => {
            vec![Sign::returned(&event["tool_id"], ok, event.get("output").unwrap_or(error))]
        }
        Some("result") => {
            let [input, hit, output] =
                ["input_tokens", "cached", "output_tokens"].map(|name| count(&stats[name]));
            let spent = Sign::spent(hit, input.saturating_sub(hit), output, &Value::Null);
            [spent].into_iter().chain((!ok).then(|| Sign::Failed(words(error)))).collect()
        }
        _ => Vec::new(),
    }
}
