//! Claude Code.

use serde_json::Value;
use yu_proto::v1::Usage;

use super::{Backend, Files, Sign, count, items, words};

const LOGIN: Files =
    Files { moved_by: ("CLAUDE_CONFIG_DIR", ""), folder: ".claude", names: &[".credentials.json"] };

pub const CLAUDE: Backend = Backend {
    name: "claude",
    keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    login: LOGIN,
    settings: Files { names: &["settings.json"], ..LOGIN },
    context: "CLAUDE.md",
    start: r#"CLAUDE_CONFIG_DIR=$own CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 \
        exec claude --print --verbose --output-format stream-json --strict-mcp-config \
        --allowed-tools Bash,WebFetch,WebSearch --permission-mode acceptEdits "$@""#,
    resume: "--resume",
    carry_over: None,
    dialogue: None,
    read,
};

fn read(event: &Value) -> Vec<Sign> {
    let blocks = items(&event["message"]["content"]);
    match event["type"].as_str() {
        Some("system") if event["subtype"] == "init" => vec![Sign::Session(words(&event["session_id"]))],
        // It words the API's errors as replies, and repeats them in the result.
        Some("assistant") if !event["error"].is_null() => Vec::new(),
        Some("assistant") => blocks
            .filter_map(|block| match block["type"].as_str()? {
                "text" => Some(Sign::paragraph(&block["text"])),
                "tool_use" => Some(Sign::called(&block["id"], &block["name"], &block["input"])),
                _ => None,
            })
            .collect(),
        Some("user") => blocks
            .filter(|block| block["type"] == "tool_result")
            .map(|block| Sign::returned(&block["tool_use_id"], block["is_error"] != true, &block["content"]))
            .collect(),
        Some("result") => {
            let [hit, written, fresh, output] =
                ["cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens", "output_tokens"]
                    .map(|name| count(&event["usage"][name]));
            let why = event.get("result").unwrap_or(&event["errors"][0]);
            let failure = (event["is_error"] == true).then(|| Sign::Failed(words(why)));
            let usd = event["total_cost_usd"].as_f64().unwrap_or_default();
            let tokens = Sign::spent(hit, written + fresh, output, &Value::Null);
            [tokens, Sign::SpentInAll(Usage { usd, ..Usage::default() })].into_iter().chain(failure).collect()
        }
        _ => Vec::new(),
    }
}
