//! The user's systemd: yu's two units, and `systemctl`.

mod units;

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

pub use units::{SERVICE, SOCKET, Units};

/// Less than a client waits for the daemon, so that it can still start one itself.
const PATIENCE: Duration = Duration::from_secs(10);

pub const JOURNAL: &str = "`journalctl --user -u yud`";

/// Runs `systemctl --user` with these words. The error says why it failed.
pub async fn systemctl(words: &[&str]) -> Result<(), String> {
    let mut command = Command::new("systemctl");
    command.arg("--user").args(words).stdin(Stdio::null()).kill_on_drop(true);
    let cause = match tokio::time::timeout(PATIENCE, command.output()).await {
        Ok(Ok(output)) if output.status.success() => return Ok(()),
        Ok(Ok(output)) if output.stderr.is_empty() => output.status.to_string(),
        Ok(Ok(output)) => String::from_utf8_lossy(output.stderr.trim_ascii()).into(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no answer within {} s", PATIENCE.as_secs()),
    };
    Err(format!("`{}` failed: {cause}", as_typed(words)))
}

pub fn as_typed(words: &[&str]) -> String {
    format!("systemctl --user {}", words.join(" "))
}

/// Whether this user has a systemd to ask. Containers and many SSH sessions have none.
pub async fn is_reachable() -> bool {
    systemctl(&["show", "--property=Version"]).await.is_ok()
}

/// Starting would not do: systemd may believe that it listens on a socket whose file is gone.
pub const LISTEN: &[&str] = &["restart", SOCKET];
