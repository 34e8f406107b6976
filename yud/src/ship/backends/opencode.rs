//! opencode.

use serde_json::Value;

use super::kit::PROVIDER_KEYS;
use super::{Backend, Files, Sign, count, words};

pub const OPENCODE: Backend = Backend {
    name: "opencode",
    keys: PROVIDER_KEYS,
    login: Files {
        moved_by: ("XDG_DATA_HOME", "opencode"),
        folder: ".local/share/opencode",
        names: &["auth.json"],
    },
    settings: Files {
        moved_by: ("XDG_CONFIG_HOME", "opencode"),
        folder: ".config/opencode",
        names: &["opencode.json", "opencode.jsonc"],
    },
    context: "AGENTS.md",
    start: r#"[ -f "$own/auth.json" ] && export OPENCODE_AUTH_CONTENT="$(cat "$own/auth.json")"
        OPENCODE_CONFIG_DIR=$own OPENCODE_DB=$own/sessions.db OPENCODE_DISABLE_AUTOUPDATE=1 \
        exec opencode run --format json --auto --title yu "$@""#,
    resume: "--session",
    carry_over: None,
    dialogue: None,
    read,
};

fn read(event: &Value) -> Vec<Sign> {
    let (part, error) = (&event["part"], &event["error"]);
    let (state, tokens) = (&part["state"], &part["tokens"]);
    match event["type"].as_str() {
        Some("step_start") => vec![Sign::Session(words(&event["sessionID"]))],
        Some("text") => vec![Sign::paragraph(&part["text"])],
        // A call is told of only once it has ended.
        Some("tool_use") => vec![
            Sign::called(&part["callID"], &part["tool"], &state["input"]),
            Sign::returned(
                &part["callID"],
                state["status"] == "completed",
                state.get("output").unwrap_or(&state["error"]),
            ),
        ],
        Some("step_finish") => vec![Sign::spent(
            count(&tokens["cache"]["read"]),
            count(&tokens["input"]) + count(&tokens["cache"]["write"]),
            count(&tokens["output"]) + count(&tokens["reasoning"]),
            &part["cost"],
        )],
        Some("error") => vec![Sign::Failed(words(error["data"].get("message").unwrap_or(&error["name"])))],
        _ => Vec::new(),
    }
}
