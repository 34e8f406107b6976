//! Pi, in the mode in which it takes commands while it works.

use serde_json::{Value, json};

use super::kit::PROVIDER_KEYS;
use super::{Backend, Dialogue, Files, Sign, count, words};

const LOGIN: Files =
    Files { moved_by: ("PI_CODING_AGENT_DIR", ""), folder: ".pi/agent", names: &["auth.json"] };

pub const PI: Backend = Backend {
    name: "pi",
    keys: PROVIDER_KEYS,
    login: LOGIN,
    settings: Files { names: &["settings.json", "models.json"], ..LOGIN },
    context: "AGENTS.md",
    start: r#"exec pi --mode rpc --offline --no-approve --agent-dir "$own" --session-dir "$own/sessions" "$@""#,
    resume: "--session",
    carry_over: Some("--fork"),
    dialogue: Some(Dialogue {
        open: |text| {
            format!("{}\n{}\n", json!({ "type": "get_state" }), json!({ "type": "prompt", "message": text }))
        },
        steer: |text| format!("{}\n", json!({ "type": "steer", "message": text })),
    }),
    read,
};

fn read(event: &Value) -> Vec<Sign> {
    let message = &event["message"];
    match event["type"].as_str() {
        Some("response") if event["success"] == false => {
            vec![Sign::Failed(words(&event["error"])), Sign::Idle]
        }
        Some("response") if event["command"] == "get_state" => {
            vec![Sign::Session(words(&event["data"]["sessionId"]))]
        }
        Some("message_end") if message["role"] == "user" => vec![Sign::Heard(words(&message["content"]))],
        Some("message_end") if message["role"] == "assistant" => {
            let usage = &message["usage"];
            let [hit, written, fresh, output] =
                ["cacheRead", "cacheWrite", "input", "output"].map(|name| count(&usage[name]));
            let said = match message["stopReason"].as_str() {
                Some("error" | "aborted") => Sign::Failed(words(&message["errorMessage"])),
                _ => Sign::paragraph(&message["content"]),
            };
            vec![Sign::spent(hit, written + fresh, output, &usage["cost"]["total"]), said]
        }
        Some("tool_execution_start") => {
            vec![Sign::called(&event["toolCallId"], &event["toolName"], &event["args"])]
        }
        Some("tool_execution_end") => {
            vec![Sign::returned(&event["toolCallId"], event["isError"] != true, &event["result"]["content"])]
        }
        Some("agent_settled") => vec![Sign::Idle],
        _ => Vec::new(),
    }
}
