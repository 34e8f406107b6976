//! A client's environment variables, and which of them are secrets.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use jiff::tz::TimeZone;
use rustix::fs::{Access, access};

/// A name that holds one of these anywhere is a secret.
const SECRET_STEMS: &[&str] =
    &["APIKEY", "ACCESSKEY", "AUTHTOKEN", "CREDENTIAL", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET"];

/// These count only as the end of a word, so `TOKENIZERS_PARALLELISM` and `KEYBOARD` stay.
const SECRET_ENDINGS: &[&str] = &["KEY", "KEYS", "TOKEN"];

/// These count only as a whole word, so `GIT_AUTHOR_NAME`, `PATH` and `OLDPWD` stay.
const SECRET_WORDS: &[&str] =
    &["AUTH", "BEARER", "COOKIE", "CREDS", "DSN", "JWT", "PASS", "PAT", "PWD", "WEBHOOK"];

/// How well-known providers' tokens begin.
const SECRET_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "-----BEGIN",
];

/// Variables that differ between one user's terminals, and mean nothing to a server.
const OF_THE_TERMINAL: &[&str] = &[
    "_",
    "COLORTERM",
    "COLUMNS",
    "GPG_TTY",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "LINES",
    "NVIM",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "STY",
    "TTY",
];

/// How the names of more such variables start.
const OF_THE_TERMINAL_STARTS: &[&str] = &[
    "ALACRITTY_",
    "ATUIN_",
    "DEEPSEEK_",
    "GHOSTTY_",
    "GNOME_TERMINAL_",
    "ITERM_",
    "KITTY_",
    "KONSOLE_",
    "SSH_",
    "STARSHIP_",
    "TERM",
    "TMUX",
    "VSCODE_",
    "WEZTERM_",
    "WINDOW",
    "WT_",
    "XDG_SESSION_",
    "ZELLIJ",
];

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Environment(BTreeMap<String, OsString>);

impl Environment {
    /// A variable's value. An empty one counts as unset, as it does for most programs.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(name).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_os_str()))
    }

    pub fn home(&self) -> Option<&Path> {
        self.get("HOME").map(Path::new)
    }

    pub fn time_zone(&self) -> TimeZone {
        time_zone(self.text("TZ").unwrap_or_default())
    }

    /// The absolute folders on `PATH`, in order.
    pub fn path(&self) -> impl Iterator<Item = PathBuf> {
        std::env::split_paths(self.get("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute())
    }

    /// The program that a shell would run for `name`.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let is_program = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
        self.path().map(|folder| folder.join(name)).find(is_program)
    }

    /// What a shared server is given, so that a user's terminals all find the same one.
    #[must_use]
    pub fn without_terminal(&self) -> Self {
        let matters = |name: &str| {
            !OF_THE_TERMINAL.contains(&name)
                && !OF_THE_TERMINAL_STARTS.iter().any(|start| name.starts_with(start))
        };
        self.iter().filter(|(name, _)| matters(name)).collect()
    }

    /// What commands are given and what is stored. `keep` names variables that stay whatever they look like.
    #[must_use]
    pub fn without_secrets(&self, keep: &[String]) -> Self {
        // A short key is a local server's placeholder, and could be part of any value.
        let key = self.text("DEEPSEEK_API_KEY").filter(|key| key.len() >= 16);
        let holds_key = |value: &OsStr| key.is_some_and(|key| value.to_string_lossy().contains(key));
        let stays = |name: &str, value| {
            keep.iter().any(|kept| kept == name) || !(looks_secret(name, value) || holds_key(value))
        };
        self.iter().filter(|&(name, value)| stays(name, value)).collect()
    }
}

impl<N: Into<String>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// Shows names only: values may be secrets.
impl std::fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

/// The zone that a value of `TZ` names, or else the system's.
pub fn time_zone(tz: &str) -> TimeZone {
    let named = |name| TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok();
    Some(tz.trim_start_matches(':'))
        .filter(|name| !name.is_empty())
        .and_then(named)
        .unwrap_or_else(TimeZone::system)
}

pub fn looks_secret(name: &str, value: &OsStr) -> bool {
    let name = name.to_ascii_uppercase();
    let value = value.as_encoded_bytes();
    let secret_word =
        |word: &str| SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    SECRET_STEMS.iter().any(|stem| name.contains(stem))
        || (name != "PWD" && name.split(|c: char| !c.is_ascii_alphabetic()).any(secret_word))
        // Git reads these only as a complete set, and the values often hold an authorisation header.
        || ["GIT_CONFIG_COUNT", "GIT_CONFIG_VALUE_"].iter().any(|start| name.starts_with(start))
        || (value.len() >= 20 && SECRET_PREFIXES.iter().any(|prefix| value.starts_with_str(prefix)))
        || has_url_password(value)
}

/// Whether the text holds `scheme://user:password@host`.
fn has_url_password(text: &[u8]) -> bool {
    text.split_str("://").skip(1).any(|rest| {
        let authority = rest.split(|byte| b"/ ".contains(byte)).next().unwrap_or_default();
        authority.rsplit_once_str("@").is_some_and(|(user, _)| user.contains(&b':'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_ordinary_variables() {
        let secret = [
            ("DEEPSEEK_API_KEY", "x"),
            ("GITHUB_TOKEN", "x"),
            ("PGPASSWORD", "x"),
            ("MYSQL_PWD", "x"),
            ("npm_config__authToken", "x"),
            ("SSH_AUTH_SOCK", "/run/agent"),
            ("DATABASE_URL", "postgres://app:hunter2@db/app"),
            ("MINE", "sk-0123456789abcdef0123456789abcdef"),
        ];
        let ordinary = [
            ("PATH", "/bin"),
            ("PWD", "/work"),
            ("GIT_AUTHOR_NAME", "A"),
            ("TOKENIZERS_PARALLELISM", "false"),
            ("LANG", "sk-SK"),
            ("REMOTE", "ssh://git@example.com:22/a"),
        ];
        let all: Environment = secret.into_iter().chain(ordinary).collect();
        assert_eq!(all.without_secrets(&[]), ordinary.into_iter().collect());
        assert_eq!(all.without_secrets(&["PGPASSWORD".into()]).text("PGPASSWORD"), Some("x"));
    }
}
