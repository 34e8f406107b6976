//! The lines in which tools say that they lack something to run at all.

const SIGNS: &[&str] = &[
    // A program. The shell's own word is its exit code, which npm passes on and make reports.
    "] Error 127",
    "] Error 126",
    "No rule to make target",
    "no makefile found",
    "Missing script:",
    "error: no such command",
    "Failed to spawn:",
    // A module.
    "No module named",
    "Cannot find module",
    "Cannot find package",
    "can't open file",
    // The network.
    "Could not resolve host",
    "Couldn't resolve host",
    "Temporary failure in name resolution",
    "Name or service not known",
    "Network is unreachable",
    "network is unreachable",
    "failed to lookup address",
    "dial tcp: lookup",
    "getaddrinfo EAI_AGAIN",
    "getaddrinfo ENOTFOUND",
    "Could not transfer artifact",
    "UnknownHostException",
];

pub fn is_told_by(line: &str) -> bool {
    SIGNS.iter().any(|sign| line.contains(sign))
}
