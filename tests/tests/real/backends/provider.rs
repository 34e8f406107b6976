//! A model on the loopback that speaks just enough of four providers' streaming formats to call a shell and to talk.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use axum::Router;
use axum::http::{HeaderMap, Uri};
use axum::routing::post;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

#[derive(Clone, Copy)]
pub enum Move {
    Run(&'static str),
    Say(&'static str),
    Refuse,
}

/// A request that waits for the test's answer.
pub struct Asked {
    pub headers: String,
    pub body: String,
    answer: oneshot::Sender<Move>,
}

impl Asked {
    pub fn answer(self, with: Move) {
        let _ = self.answer.send(with);
    }
}

pub struct Provider {
    pub url: String,
    /// `None` stands for the end of whoever was to ask.
    pub asked: Receiver<Option<Asked>>,
    pub asking: Sender<Option<Asked>>,
    _runtime: Runtime,
}

impl Provider {
    pub fn start() -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let ((asking, asked), count) = (channel(), Arc::new(Mutex::new(0)));
        let sender = asking.clone();
        let serve = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let (answer, answered) = oneshot::channel();
            // Requests without tools are for titles and the like.
            if serde_json::from_str::<Value>(&body).unwrap()["tools"][0].is_null() {
                let _ = answer.send(Move::Say("Aside"));
            } else {
                sender.send(Some(Asked { headers: format!("{headers:?}"), body, answer })).unwrap();
            }
            let step = answered.await.unwrap_or(Move::Refuse);
            *count.lock() += 1;
            respond(uri.path(), step, &format!("call_{}", count.lock()))
        };
        runtime.spawn(axum::serve(listener, Router::new().fallback(post(serve))).into_future());
        Self { url, asked, asking, _runtime: runtime }
    }
}

fn respond(path: &str, step: Move, id: &str) -> axum::http::Response<String> {
    let response = axum::http::Response::builder();
    let (command, text) = match step {
        Move::Run(command) => (Some(command), ""),
        Move::Say(text) => (None, text),
        Move::Refuse => {
            let error = json!({ "error": { "type": "invalid_request_error", "code": 400, "message": "No credit is left" } });
            return response
                .status(400)
                .header("content-type", "application/json")
                .body(error.to_string())
                .unwrap();
        }
    };
    let events = match path.rsplit('/').next().unwrap() {
        "completions" => chat(command, text, id),
        "responses" => responses(command, text, id),
        "messages" => messages(command, text, id),
        _ => gemini(command, text),
    };
    let frame = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        format!("{name}data: {event}\n\n")
    };
    response.header("content-type", "text/event-stream").body(events.iter().map(frame).collect()).unwrap()
}

fn chat(command: Option<&str>, text: &str, id: &str) -> Vec<Value> {
    let function = json!({ "name": "bash", "arguments": json!({ "command": command, "description": "Run" }).to_string() });
    let (delta, reason) = match command {
        Some(_) => (
            json!({ "tool_calls": [{ "index": 0, "id": id, "type": "function", "function": function }] }),
            "tool_calls",
        ),
        None => (json!({ "content": text }), "stop"),
    };
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110 });
    vec![
        json!({ "id": id, "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }], "usage": usage }),
    ]
}

fn responses(command: Option<&str>, text: &str, id: &str) -> Vec<Value> {
    let item = match command {
        Some(command) => {
            let arguments = json!({ "cmd": command }).to_string();
            json!({ "type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments })
        }
        None => {
            json!({ "type": "message", "id": id, "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
        }
    };
    let usage = json!({ "input_tokens": 100, "output_tokens": 10, "total_tokens": 110 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn messages(command: Option<&str>, text: &str, id: &str) -> Vec<Value> {
    let (block, delta, reason) = match command {
        Some(command) => (
            json!({ "type": "tool_use", "id": id, "name": "Bash", "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": json!({ "command": command }).to_string() }),
            "tool_use",
        ),
        None => {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }), "end_turn")
        }
    };
    let usage = json!({ "input_tokens": 100, "output_tokens": 10 });
    let message = json!({ "id": id, "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn gemini(command: Option<&str>, text: &str) -> Vec<Value> {
    let part = match command {
        Some(command) => {
            json!({ "functionCall": { "name": "run_shell_command", "args": { "command": command } } })
        }
        None => json!({ "text": text }),
    };
    let usage = json!({ "promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110 });
    let candidate = json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
    vec![json!({ "candidates": [candidate], "usageMetadata": usage })]
}
