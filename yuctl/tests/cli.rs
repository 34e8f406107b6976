//! What `yuctl` does without a daemon: usage errors, `login`, and a start that fails.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use yu_proto::Paths;

struct Home(TempDir);

#[derive(Debug, PartialEq)]
struct Ended {
    code: i32,
    out: String,
    err: String,
}

impl Home {
    fn new() -> Self {
        // On the binary's file system, so that a hard link to it can be made here.
        Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn paths(&self) -> Paths {
        Paths::under(&self.path("yu"))
    }

    /// Runs a `yuctl` that has no `yud` beside it, with the home's `bin` as its `PATH`.
    fn command(&self, args: &[&str]) -> Command {
        if !self.path("yuctl").exists() {
            fs::hard_link(env!("CARGO_BIN_EXE_yuctl"), self.path("yuctl")).unwrap();
        }
        let mut command = Command::new(self.path("yuctl"));
        command.args(args).current_dir(&self.0).stdin(Stdio::null());
        command.env_clear().env("YU_HOME", "yu").env("PATH", self.path("bin"));
        command
    }

    fn yuctl(&self, args: &[&str], input: &[u8]) -> Ended {
        fs::write(self.path("input"), input).unwrap();
        let output = self.command(args).stdin(fs::File::open(self.path("input")).unwrap()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap().replace(self.0.path().to_str().unwrap(), "~");
        Ended { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }
}

#[test]
fn bad_input_is_refused_before_a_daemon_is_started() {
    let home = Home::new();
    let stdin = &["run", "--task-file", "-"][..];
    let cases: &[(&[&str], &[u8], &str)] = &[
        (&["stauts"], b"", "the nearest command is `yuctl daemon status`"),
        (&["run"], b"", "the task is empty"),
        (&["run", " \n"], b"", "the task is empty"),
        (stdin, b"\xef\xbb\xbf\r\n", "the task is empty"),
        (stdin, b"caf\xe9", "the task is not UTF-8 text, at byte 3"),
        (&["run", "--task-file", "/dev/zero"], b"", "the task is larger than 4 MiB"),
        (
            &["run", "--json", "--task-file", "no\x1b[2J"],
            b"",
            "cannot read the task file no␛[2J: No such file",
        ),
        (&["run", "fix", "--task-file", "input"], b"fix", "cannot be used with"),
        (&["fix it", "--workspace", "nowhere"], b"", "cannot use nowhere as the workspace: No such file"),
        (&["fix it", "--workspace", "input"], b"", "it is not a folder"),
        (&["fix it", "--max-turns", "0"], b"", "--max-turns"),
        (&["fix it", "--no-thinking", "--reasoning-effort", "max"], b"", "cannot be used with"),
        (&["tail", ""], b"", "a value is required"),
    ];
    for (args, input, message) in cases {
        let ended = home.yuctl(args, input);
        assert!(
            ended.code == 2 && ended.out.is_empty() && ended.err.contains(message),
            "{args:?}: {ended:?}"
        );
    }
    assert!(!home.path("yu").exists());
}

#[test]
fn status_and_stop_never_start_a_daemon() {
    let home = Home::new();
    let err = "error: the daemon is not running\nhint: It starts with the next task, or with `yuctl daemon start`.\n";
    assert_eq!(
        home.yuctl(&["daemon", "status", "--json"], b""),
        Ended { code: 1, out: "".into(), err: err.into() }
    );
    let err = "The daemon is not running.\n".into();
    assert_eq!(home.yuctl(&["daemon", "stop"], b""), Ended { code: 0, out: "".into(), err });
    assert!(!home.path("yu").exists());
}

#[test]
fn a_failed_start_shows_only_what_that_daemon_logged() {
    let home = Home::new();
    home.paths().create().unwrap();
    fs::write(home.paths().log(), "an earlier daemon's line\n").unwrap();
    // Bash stands in for a daemon that cannot start: it rejects `--detach` on standard error.
    fs::create_dir(home.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/bash", home.path("bin/yud")).unwrap();
    let Ended { code, out, err } = home.yuctl(&["ps"], b"");
    assert_eq!((code, out.as_str()), (1, ""));
    assert!(err.starts_with("error: the daemon did not start (exit status: 2)\n"), "{err}");
    assert!(err.contains("--detach: invalid option") && !err.contains("earlier"), "{err}");
    assert!(err.ends_with("hint: Its log is ~/yu/state/yud.log\n"), "{err}");
}

#[test]
fn login_saves_the_trimmed_key_for_the_user_alone() {
    let home = Home::new();
    let key = home.paths().saved_key();
    fs::create_dir(home.path("yu")).unwrap();
    fs::write(&key, "old").unwrap();
    let out = "{\"path\":\"~/yu/api-key\"}\n".into();
    assert_eq!(
        home.yuctl(&["login", "--json"], b"\xef\xbb\xbf sk-new\r\n"),
        Ended { code: 0, out, err: "".into() }
    );
    let mode = fs::metadata(&key).unwrap().permissions().mode() & 0o777;
    assert_eq!((fs::read_to_string(&key).unwrap().as_str(), mode), ("sk-new", 0o600));
}

#[test]
fn a_forges_token_is_saved_for_its_host_alone() {
    let home = Home::new();
    assert_eq!(home.yuctl(&["login", "--forge", "https://Git.test:3000/ada/app"], b"token\n").code, 0);
    assert_eq!(fs::read_to_string(home.paths().saved_token("git.test:3000")).unwrap(), "token");
    assert!(!home.paths().saved_key().exists());
    assert_eq!(home.yuctl(&["login", "--forge", "/etc"], b"token").code, 2);
}

#[test]
fn a_bad_key_is_neither_saved_nor_shown() {
    let home = Home::new();
    assert_eq!(home.yuctl(&["login"], b"sk-good").code, 0);
    for (input, fault) in [
        (&b" \n"[..], "is empty"),
        (b"sk-one sk-two\n", "has whitespace inside"),
        (b"sk-\x1b[A", "has characters other than printable ASCII"),
        (&[b'k'; 4097], "is longer than 4,096 bytes"),
    ] {
        let ended = home.yuctl(&["login"], input);
        let first_line = format!("error: the key {fault}, so nothing was saved");
        assert_eq!((ended.code, ended.err.lines().next()), (2, Some(first_line.as_str())));
    }
    assert_eq!(fs::read_to_string(home.paths().saved_key()).unwrap(), "sk-good");
}

#[test]
fn a_closed_standard_output_ends_the_command_quietly() {
    let home = Home::new();
    fs::write(home.path("key"), "sk-key").unwrap();
    // Unlike a pipe, a socket that is shut down stays so while another test's child holds a copy of it.
    let (output, _reader) = std::os::unix::net::UnixStream::pair().unwrap();
    output.shutdown(std::net::Shutdown::Write).unwrap();
    let mut login = home.command(&["login"]);
    login.stdin(fs::File::open(home.path("key")).unwrap()).stdout(std::os::fd::OwnedFd::from(output));
    let ended = login.output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(141), Vec::new()));
}
