//! Telling from a failed command's output that the sandbox was the likely cause.

use std::path::{Path, PathBuf};

use super::{Mode, Spec, Strength, view};

/// All of these are in lower case.
const NO_NETWORK: &[&str] = &[
    "could not resolve host",
    "could not resolve proxy",
    "couldn't resolve host",
    "temporary failure in name resolution",
    "temporary failure resolving",
    "name or service not known",
    "failed to lookup address",
    "getaddrinfo eai_again",
    "getaddrinfo enotfound",
    "dial tcp: lookup",
    "unknownhostexception",
    "network is unreachable",
    "enetunreach",
];
const NO_SOCKETS: &[&str] =
    &["socket: permission denied", "listen eacces", "connect eacces", "socket.socket.__init__"];
const NO_LISTENER: &[&str] = &["connection refused", "econnrefused", "failed to connect to"];
const READ_ONLY: &[&str] = &["read-only file system", "erofs", "could not write config file"];
const DENIED: &[&str] = &["permission denied", "eacces"];
const ABSENT: &[&str] = &["no such file or directory", "enoent", "not found", "cannot connect to"];
const PROTECTED: &[&str] = &[".git/config", ".git/hooks", ".yu/", "config file"];

/// Each costs a look at the disk.
const MAX_PATHS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocked {
    Network,
    /// Nothing listens on the sandbox's loopback, which is not the host's.
    Loopback,
    Write,
    /// Git's hooks or settings, or `.yu`.
    Protected,
    /// Landlock refuses reading, writing and sockets in the same words.
    Access,
    /// This exists on the host, and is not shown.
    Hidden(PathBuf),
}

/// A guess, which holds only for a command that failed. If it had the network, that was not the cause.
pub fn blocked_by(output: &str, strength: Strength, spec: &Spec) -> Option<Blocked> {
    let lines: Vec<_> = output.lines().map(|line| (line, line.to_lowercase())).collect();
    let saying = |signs: &'static [&str]| {
        let matching = lines.iter().filter(move |(_, lower)| signs.iter().any(|sign| lower.contains(sign)));
        matching.map(|(line, _)| *line)
    };
    let says = |signs| saying(signs).next().is_some();
    let is_beyond = |path: &&Path| !path.starts_with(&spec.workspace);
    match strength {
        Strength::None => None,
        _ if says(NO_NETWORK) => Some(Blocked::Network),
        Strength::Landlock { .. } if says(NO_SOCKETS) || says(NO_LISTENER) => Some(Blocked::Network),
        Strength::Landlock { .. } => {
            // In a workspace that can be written, it is the file's own mode that refuses.
            let is_own = |line| subject(line).is_some_and(|path| !is_beyond(&path)) || line.contains(": ./");
            saying(DENIED).any(|line| spec.mode == Mode::ReadOnly || !is_own(line)).then_some(Blocked::Access)
        }
        Strength::Namespaces | Strength::Container => {
            if let Some(line) = saying(READ_ONLY).next() {
                let is_protected = PROTECTED.iter().any(|name| line.contains(name));
                return Some(if is_protected { Blocked::Protected } else { Blocked::Write });
            }
            let mut missed = saying(ABSENT).filter_map(subject).filter(is_beyond).take(MAX_PATHS);
            let hidden = missed.find(|path| !view::is_system(path) && path.exists());
            hidden.map(|path| Blocked::Hidden(path.into())).or(says(NO_LISTENER).then_some(Blocked::Loopback))
        }
    }
}

/// The last absolute path in a line. One at its very start names the program that complains.
fn subject(line: &str) -> Option<&Path> {
    let words = line.split([' ', '\'', '"', '`', '‘', '’', '(', ')']).skip(1);
    let words = words.map(|word| word.trim_start_matches("unix://").trim_end_matches([':', ',', '.']));
    words.filter(|word| word.len() > 1 && word.starts_with('/')).last().map(Path::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LANDLOCK: Strength = Strength::Landlock { abi: 4 };

    #[track_caller]
    fn check(strength: Strength, outputs: &[&str], expected: Option<Blocked>) {
        let spec = Spec { workspace: "/work/project".into(), ..Spec::default() };
        for output in outputs {
            assert_eq!(blocked_by(output, strength, &spec), expected, "{output}");
        }
    }

    #[test]
    fn each_tool_s_words_for_a_missing_network_are_known() {
        let outputs = [
            "curl: (6) Could not resolve host: example.com",
            "fatal: unable to access 'https://example.com/a/': Could not resolve host: example.com",
            "Caused by:\n  [6] Could not resolve hostname (Could not resolve host: example.com)",
            "npm error request to https://example.com/a failed, reason: getaddrinfo EAI_AGAIN example.com",
            "Failed to establish a new connection: [Errno -3] Temporary failure in name resolution')': /simple/a/",
            "  cause: dns error\n  cause: failed to lookup address information: Temporary failure in name resolution",
            "dial tcp: lookup example.com on 192.0.2.1:53: dial udp 192.0.2.1:53: socket: permission denied",
            "urllib.error.URLError: <urlopen error [Errno -2] Name or service not known>",
        ];
        check(Strength::Namespaces, &outputs, Some(Blocked::Network));
        check(LANDLOCK, &outputs, Some(Blocked::Network));
        check(Strength::None, &outputs, None);
    }

    #[test]
    fn under_landlock_even_a_local_server_needs_the_network() {
        let refused =
            "curl: (7) Failed to connect to 127.0.0.1 port 9 after 0 ms: Couldn't connect to server";
        let python = "    _socket.socket.__init__(self, family, type, proto, fileno)\nPermissionError: [Errno 13] Permission denied";
        check(
            LANDLOCK,
            &[refused, python, "listen EACCES: permission denied 127.0.0.1"],
            Some(Blocked::Network),
        );
        check(Strength::Namespaces, &[refused], Some(Blocked::Loopback));
    }

    #[test]
    fn a_refused_write_is_told_from_one_to_git_s_settings() {
        check(
            Strength::Namespaces,
            &["touch: cannot touch '/usr/a': Read-only file system"],
            Some(Blocked::Write),
        );
        let protected = [
            "error: could not write config file .git/config: Device or resource busy",
            "bash: line 1: .git/hooks/pre-commit: Read-only file system",
        ];
        check(Strength::Namespaces, &protected, Some(Blocked::Protected));
        check(LANDLOCK, &["touch: cannot touch '/usr/a': Permission denied"], Some(Blocked::Access));
    }

    #[test]
    fn a_missing_path_counts_only_if_the_host_has_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let output = format!("ls: cannot access '{}': No such file or directory", file.path().display());
        check(Strength::Namespaces, &[&output], Some(Blocked::Hidden(file.path().into())));
        drop(file);
        check(Strength::Namespaces, &[&output], None);
    }

    #[test]
    fn ordinary_failures_are_not_blamed_on_the_sandbox() {
        let outputs = [
            "test adds ... FAILED",
            "/bin/sh: 1: foo: not found",
            "make: /bin/sh: No such file or directory",
            "bash: line 1: ./build.sh: Permission denied",
            "cat: /work/project/a: Permission denied",
        ];
        check(Strength::Namespaces, &outputs, None);
        check(LANDLOCK, &outputs, None);
    }
}
