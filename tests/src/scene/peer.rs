//! The other end of a program that speaks JSON-RPC on its standard streams.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::HANG;

/// When dropped, it kills the program.
pub struct Peer {
    program: Child,
    messages: mpsc::Receiver<String>,
    sent: u64,
    /// All that the program has said so far.
    pub heard: Vec<Value>,
}

impl Peer {
    pub fn start(command: &mut Command) -> Self {
        let mut program = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, messages)) = (BufReader::new(program.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { program, messages, sent: 0, heard: Vec::new() }
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Returns the request's id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        self.write(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
        self.sent
    }

    pub fn respond(&mut self, request: &Value, result: Value) {
        self.write(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    /// The request's result, or its error.
    #[track_caller]
    pub fn answer_to(&mut self, id: u64) -> Value {
        let answer = self.until(|message| message["id"] == id && message["method"].is_null());
        answer.get("result").unwrap_or(&answer["error"]).clone()
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.answer_to(id)
    }

    #[track_caller]
    pub fn next(&mut self, method: &str) -> Value {
        self.until(|message| message["method"] == method)
    }

    /// Reads on to the next message that is wanted.
    #[track_caller]
    pub fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let Ok(line) = self.messages.recv_timeout(HANG) else {
                panic!("nothing more after {:#?}", self.heard)
            };
            let message: Value = line.parse().expect("the program writes only JSON");
            self.heard.push(message.clone());
            if is_wanted(&message) {
                return message;
            }
        }
    }

    /// Closes the program's input, and returns its exit code.
    pub fn leave(mut self) -> Option<i32> {
        drop(self.program.stdin.take());
        while self.messages.recv_timeout(HANG).is_ok() {}
        assert_eq!(self.messages.try_recv(), Err(mpsc::TryRecvError::Disconnected), "the program hangs");
        self.program.wait().unwrap().code()
    }

    fn write(&mut self, message: Value) {
        writeln!(self.program.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}
