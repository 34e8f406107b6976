//! OpenAI's Codex.

use serde_json::Value;
use yu_proto::v1::Usage;

use super::{Backend, Files, Sign, count, words};

const LOGIN: Files = Files { moved_by: ("CODEX_HOME", ""), folder: ".codex", names: &["auth.json"] };

pub const CODEX: Backend = Backend {
    name: "codex",
    keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
    login: LOGIN,
    settings: Files { names: &["config.toml"], ..LOGIN },
    context: "AGENTS.md",
    // Its own sandbox cannot start inside ours.
    start: r#"[ -f "$own/auth.json" ] || export CODEX_API_KEY="${CODEX_API_KEY:-$OPENAI_API_KEY}"
        CODEX_HOME=$own exec codex exec --json --dangerously-bypass-approvals-and-sandbox "$@" -"#,
    resume: "resume",
    carry_over: None,
    dialogue: None,
    read,
};

fn read(event: &Value) -> Vec<Sign> {
    let (item, usage) = (&event["item"], &event["usage"]);
    match (event["type"].as_str(), item["type"].as_str()) {
        (Some("thread.started"), _) => vec![Sign::Session(words(&event["thread_id"]))],
        (Some("item.completed"), Some("agent_message")) => vec![Sign::paragraph(&item["text"])],
        (Some(step), Some("command_execution" | "file_change" | "mcp_tool_call" | "web_search")) => {
            let call = Sign::called(&item["id"], &item["type"], item["changes"].get(0).unwrap_or(item));
            let end = Sign::returned(&item["id"], item["status"] != "failed", &item["aggregated_output"]);
            [call].into_iter().chain((step == "item.completed").then_some(end)).collect()
        }
        (Some("turn.completed"), _) => {
            let [input, hit, output] =
                ["input_tokens", "cached_input_tokens", "output_tokens"].map(|name| count(&usage[name]));
            vec![Sign::SpentInAll(Usage { hit, miss: input.saturating_sub(hit), output, usd: 0.0 })]
        }
        (Some("turn.failed"), _) => vec![Sign::Failed(words(&event["error"]["message"]))],
        _ => Vec::new(),
    }
}
