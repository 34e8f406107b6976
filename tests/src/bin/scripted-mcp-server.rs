//! A small MCP server on standard streams, for the end-to-end tests.
//!
//! It adds a line to the file `$STARTS` when it starts, and lists its tools one a page, for ever if `$ENDLESS` is set.

use std::fs::{self, File};
use std::io::{self, Write};

use serde_json::{Value, json};

/// Each with whether it is read-only.
const TOOLS: [(&str, bool); 6] =
    [("shout", true), ("variable", true), ("flood", true), ("crash", true), ("hang", true), ("save", false)];

fn main() -> io::Result<()> {
    if let Some(starts) = std::env::var_os("STARTS") {
        writeln!(File::options().create(true).append(true).open(starts)?, "started")?;
    }
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else { continue };
        let response = match answer(method, &request["params"])? {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
            }
        };
        println!("{response}");
    }
    Ok(())
}

fn answer(method: &str, params: &Value) -> io::Result<Option<Value>> {
    let text = |text: String| json!({"type": "text", "text": text});
    let argument = |name: &str| params["arguments"][name].as_str().unwrap_or_default();
    Ok(Some(match method {
        "initialize" => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
            "serverInfo": {"name": "scripted", "version": "1"},
        }),
        "tools/list" => {
            let page: usize = params["cursor"].as_str().and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
            let (name, read_only) = TOOLS[page % TOOLS.len()];
            let has_more = page + 1 < TOOLS.len() || std::env::var_os("ENDLESS").is_some();
            let tool = json!({
                "name": name,
                "description": format!("Does {name}."),
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": read_only},
            });
            json!({"tools": [tool], "nextCursor": has_more.then(|| (page + 1).to_string())})
        }
        "tools/call" if argument("text") == "picture" => json!({"content": [
            text("The page.".into()),
            {"type": "image", "mimeType": "image/gif", "data": "R0lGODlhAQABAAAAADs="},
        ]}),
        "tools/call" => {
            json!({"content": [text(call(params["name"].as_str().unwrap_or_default(), argument("text"))?)]})
        }
        "resources/list" => json!({"resources": [{"uri": "note://one", "name": "A note."}]}),
        "resources/read" => json!({"contents": [{"uri": params["uri"], "text": "The first note."}]}),
        "prompts/list" => json!({"prompts": [
            {"name": "greet", "description": "Greets.", "arguments": [{"name": "who", "required": true}]},
        ]}),
        "prompts/get" => {
            json!({"messages": [{"role": "user", "content": text(format!("Greet {}.", argument("who")))}]})
        }
        _ => return Ok(None),
    }))
}

fn call(tool: &str, text: &str) -> io::Result<String> {
    Ok(match tool {
        "variable" => {
            std::env::var(text).map_or_else(|_| "unset".into(), |value| format!("{value} ({})", value.len()))
        }
        "flood" => "flood ".repeat(text.parse().unwrap_or(500_000)),
        "crash" => {
            eprintln!("cannot log in with {}", std::env::var("API_TOKEN").unwrap_or_default());
            std::process::exit(3)
        }
        "hang" => loop {
            std::thread::park();
        },
        "save" => fs::write("a.txt", text).map(|()| "Saved.".into())?,
        _ => text.to_uppercase(),
    })
}
