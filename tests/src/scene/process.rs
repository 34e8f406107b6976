//! A `yuctl` that is running, and what one that has ended left behind.

use std::fmt;
use std::io::{self, Write};
use std::process::{self, Command, Stdio};
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::HANG;

#[must_use]
pub struct Running {
    pid: Pid,
    ended: mpsc::Receiver<io::Result<process::Output>>,
}

#[must_use]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command with its output captured.
pub trait Launch {
    fn start_with_input(&mut self, input: &[u8]) -> Running;

    fn start(&mut self) -> Running {
        self.start_with_input(b"")
    }

    #[track_caller]
    fn finish(&mut self) -> Output {
        self.start().wait()
    }
}

impl Launch for Command {
    fn start_with_input(&mut self, input: &[u8]) -> Running {
        let mut child =
            self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (pid, mut stdin, input) = (Pid::from_child(&child), child.stdin.take().unwrap(), input.to_vec());
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || stdin.write_all(&input));
        std::thread::spawn(move || sender.send(child.wait_with_output()));
        Running { pid, ended }
    }
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid, signal).unwrap();
    }

    #[track_caller]
    pub fn wait(self) -> Output {
        let Ok(output) = self.ended.recv_timeout(HANG) else {
            self.signal(Signal::KILL);
            panic!("the program hangs");
        };
        let process::Output { status, stdout, stderr } = output.unwrap();
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Output { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}

impl Output {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that standard error holds each of `parts`.
    #[track_caller]
    pub fn complains(&self, parts: &[&str]) -> &Self {
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "expected {parts:?} in {self}");
        self
    }

    /// Standard output, which must hold one JSON object a line and nothing else.
    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        let lines: Option<Vec<Value>> =
            self.stdout.lines().map(|line| line.parse().ok().filter(Value::is_object)).collect();
        lines.unwrap_or_else(|| panic!("expected JSON lines in {self}"))
    }

    #[track_caller]
    pub fn last(&self) -> Value {
        self.lines().pop().unwrap_or_else(|| panic!("expected a line in {self}"))
    }

    /// One field of each event of one type.
    #[track_caller]
    pub fn fields(&self, kind: &str, field: &str) -> Vec<Value> {
        self.lines().iter().filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
    }
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, stdout, stderr } = self;
        write!(formatter, "exit {code:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
