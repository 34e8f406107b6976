//! A language server that obeys the text it is sent. With `--pull` it waits to be asked; otherwise it pushes.
//!
//! | Line | Effect |
//! |---|---|
//! | `error TEXT`, `warning TEXT` | A diagnostic on that line |
//! | `breaks FILE` | An error in that other file |
//! | `identify` | An error whose message no other process gives |
//! | `scribble` | An error that says whether the server could write in the workspace |
//! | `crash`, `hang` | The server exits, or never speaks again |
//!
//! To it, a symbol is a word in any file that it was sent, comments included, unless its line says `unrelated`.
//! It refuses to rename one to `refused`, and gives edits that miss their places for `misplaced`.

#![allow(clippy::unwrap_used, reason = "this is test code")]

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, Read, Write, stdin, stdout};

use serde_json::{Value, json};

fn main() {
    let pulls = std::env::args().any(|flag| flag == "--pull");
    let identity = format!("I am {}", RandomState::new().hash_one(0));
    let (mut root, mut known) = (String::new(), BTreeMap::<String, Vec<Value>>::new());
    let mut texts = BTreeMap::<String, String>::new();
    while let Some(message) = receive() {
        let (id, params) = (&message["id"], &message["params"]);
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let text = match message["method"].as_str().unwrap() {
            "initialize" => {
                root = params["rootUri"].as_str().unwrap().into();
                let provider = pulls.then(|| json!({}));
                send(&json!({ "id": id, "result": { "capabilities": { "diagnosticProvider": provider } } }));
                continue;
            }
            "textDocument/diagnostic" => {
                send(&json!({ "id": id, "result": { "kind": "full", "items": known[uri] } }));
                continue;
            }
            "textDocument/references" | "textDocument/rename" => {
                let (outcome, value) = answer(&texts, uri, params);
                send(&json!({ "id": id, outcome: value }));
                continue;
            }
            "textDocument/didClose" => {
                texts.remove(uri);
                continue;
            }
            "textDocument/didOpen" => &params["textDocument"]["text"],
            "textDocument/didChange" => &params["contentChanges"][0]["text"],
            _ => continue,
        };
        texts.insert(uri.into(), text.as_str().unwrap().into());
        for (uri, diagnostics) in judge(text.as_str().unwrap(), uri, &root, &identity) {
            if !pulls {
                let params = json!({ "uri": uri, "diagnostics": diagnostics });
                send(&json!({ "method": "textDocument/publishDiagnostics", "params": params }));
            }
            known.insert(uri, diagnostics);
        }
    }
}

fn judge(text: &str, uri: &str, root: &str, identity: &str) -> BTreeMap<String, Vec<Value>> {
    let mut found = BTreeMap::from([(uri.to_owned(), Vec::new())]);
    for (line, text) in text.lines().enumerate() {
        let (uri, severity, message) = match text.split_once(' ').unwrap_or((text, "")) {
            ("error", message) => (uri.into(), 1, message),
            ("warning", message) => (uri.into(), 2, message),
            ("breaks", file) => (format!("{root}/{file}"), 1, "broken from afar"),
            ("identify", _) => (uri.into(), 1, identity),
            ("scribble", _) => {
                (uri.into(), 1, std::fs::write("scribble", "").map_or("denied", |()| "written"))
            }
            ("crash", _) => std::process::exit(1),
            ("hang", _) => loop {
                std::thread::park();
            },
            _ => continue,
        };
        let start = json!({ "line": line, "character": 0 });
        let range = json!({ "start": start, "end": start });
        found
            .entry(uri)
            .or_default()
            .push(json!({ "range": range, "severity": severity, "message": message }));
    }
    found
}

fn answer(texts: &BTreeMap<String, String>, uri: &str, params: &Value) -> (&'static str, Value) {
    let [line, character] =
        ["line", "character"].map(|name| params["position"][name].as_u64().unwrap() as usize);
    let rest = &texts[uri].lines().nth(line).unwrap()[character..];
    let (word, new_name) = (words(rest).next().unwrap().1, params["newName"].as_str());
    let mut found = Vec::new();
    for (uri, text) in texts {
        for (line, text) in text.lines().enumerate().filter(|(_, text)| !text.contains("unrelated")) {
            for (start, _) in words(text).filter(|(_, other)| *other == word) {
                let start = start + usize::from(new_name == Some("misplaced"));
                let [start, end] =
                    [start, start + word.len()].map(|at| json!({ "line": line, "character": at }));
                found.push((uri, json!({ "start": start, "end": end })));
            }
        }
    }
    let location = |(uri, range)| json!({ "uri": uri, "range": range });
    let edit = |(uri, range)| json!({ "textDocument": { "uri": uri }, "edits": [{ "range": range, "newText": new_name }] });
    match new_name {
        None => ("result", found.into_iter().map(location).collect()),
        Some("refused") => ("error", json!({ "code": -32803, "message": "not that name" })),
        Some(_) => ("result", json!({ "documentChanges": found.into_iter().map(edit).collect::<Value>() })),
    }
}

/// Each word of an ASCII line, with its column.
fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    line.split(|c: char| !c.is_alphanumeric())
        .scan(0, |next, word| Some((std::mem::replace(next, *next + word.len() + 1), word)))
}

fn receive() -> Option<Value> {
    let mut input = stdin().lock();
    let header: Vec<_> =
        input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; header.first()?.strip_prefix("Content-Length: ")?.parse().ok()?];
    input.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

fn send(message: &Value) {
    let body = message.to_string();
    print!("Content-Length: {}\r\n\r\n{body}", body.len());
    stdout().flush().unwrap();
}
