//! JSON-RPC messages on a process's standard streams.

use std::io;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::exec::Process;

const MAX_HEADER_BYTES: u64 = 8 << 10;
const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// A request has `id` and `method`, a notification only `method`, and a response only `id`.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    pub params: Value,
    pub result: Value,
    pub error: Option<Refusal>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Refusal {
    pub code: i64,
    pub message: String,
}

/// Each direction has a task, so that two full pipes cannot wait for each other.
pub struct Wire {
    outgoing: mpsc::UnboundedSender<String>,
    incoming: mpsc::Receiver<Message>,
    _tasks: JoinSet<Option<()>>,
}

impl Wire {
    pub fn new(Process { output, input, .. }: Process) -> Self {
        let (outgoing, mut unsent) = mpsc::unbounded_channel::<String>();
        let (received, incoming) = mpsc::channel(16);
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            let mut input = input?;
            loop {
                input.write_all(unsent.recv().await?.as_bytes()).await.ok()?;
            }
        });
        tasks.spawn(async move {
            let mut output = BufReader::new(output);
            loop {
                received.send(read(&mut output).await.ok()?).await.ok()?;
            }
        });
        Self { outgoing, incoming, _tasks: tasks }
    }

    /// A dead server is noticed when receiving.
    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let _ = self.outgoing.send(format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// `None` once the server has exited or broken the protocol. Safe to cancel.
    pub async fn receive(&mut self) -> Option<Message> {
        self.incoming.recv().await
    }
}

async fn read(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Message> {
    let (mut header, mut length) = (from.take(MAX_HEADER_BYTES), None);
    let length = loop {
        let mut line = String::new();
        if header.read_line(&mut line).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match (line.trim(), length) {
            ("", Some(length)) => break length,
            // Other lines are passed over, since wrapper scripts print banners.
            (line, _) => length = content_length(line).or(length),
        }
    };
    if length > MAX_MESSAGE_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut body = vec![0; length];
    from.read_exact(&mut body).await?;
    Ok(serde_json::from_slice(&body)?)
}

fn content_length(line: &str) -> Option<usize> {
    line.to_ascii_lowercase().strip_prefix("content-length:")?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn messages_are_found_among_other_lines_and_broken_ones_are_refused() {
        let cases = [
            ("Content-Length: 8\r\n\r\n{\"id\":1}", true),
            ("Welcome!\n\ncontent-length:8\r\nContent-Type: x\r\n\r\n{\"id\":1}", true),
            ("Content-Length: 9\r\n\r\n{\"id\":1}", false),
            ("Content-Length: 99999999999\r\n\r\n", false),
            ("Content-Length: 2\r\n\r\nno", false),
            ("error: not installed\n", false),
        ];
        for (stream, is_valid) in cases {
            let expected = is_valid.then(|| Message { id: Some(json!(1)), ..Message::default() });
            assert_eq!(read(&mut stream.as_bytes()).await.ok(), expected, "{stream}");
        }
    }
}
