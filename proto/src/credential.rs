//! Saving a key, which `yuctl` does by itself and the daemon for other clients.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::v1::LoginResponse;
use crate::{Paths, Problem};

pub const MAX_KEY_BYTES: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Credential {
    ApiKey,
    /// For a host with its port.
    ForgeToken(String),
}

impl Credential {
    /// `forge` is a host, or an address on one.
    pub fn new(forge: Option<&str>) -> Result<Self, Problem> {
        let Some(given) = forge else { return Ok(Self::ApiKey) };
        let rest = given.split_once("://").map_or(given, |(_, rest)| rest);
        let host = rest.split('/').next().unwrap_or_default().trim_end_matches(":443").to_lowercase();
        if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c)) {
            return Err(Problem::invalid("the forge is not a host")
                .hint("Write it like github.com or git.example.com:3000."));
        }
        Ok(Self::ForgeToken(host))
    }

    pub fn noun(&self) -> &'static str {
        if *self == Self::ApiKey { "key" } else { "token" }
    }

    /// Whom it is shown to.
    pub fn owner(&self) -> &str {
        match self {
            Self::ApiKey => "DeepSeek API",
            Self::ForgeToken(host) => host,
        }
    }

    /// The errors never quote `input`, which may be a secret.
    pub fn save(&self, paths: &Paths, input: &[u8]) -> Result<LoginResponse, Problem> {
        let noun = self.noun();
        let (file, hint) = match self {
            Self::ApiKey => (
                paths.saved_key(),
                "Give only the key. You can create one at https://platform.deepseek.com/api_keys",
            ),
            Self::ForgeToken(host) => (paths.saved_token(host), "Give only the token."),
        };
        let secret = parse(input).map_err(|fault| {
            Problem::invalid(format!("the {noun} {fault}, so nothing was saved")).hint(hint)
        })?;
        let path = file.display().to_string();
        write(secret, &paths.config, &file).map_err(|error| {
            Problem::precondition(format!("cannot save the {noun} to {path}: {error}"))
                .hint("Set YU_HOME to a folder that you can write to.")
        })?;
        Ok(LoginResponse { path })
    }
}

fn parse(input: &[u8]) -> Result<&str, &'static str> {
    let key = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input).trim_ascii();
    match str::from_utf8(key) {
        _ if input.len() > MAX_KEY_BYTES => Err("is longer than 4,096 bytes"),
        Ok("") => Err("is empty"),
        Ok(key) if key.contains(char::is_whitespace) => Err("has whitespace inside"),
        Ok(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(key),
        _ => Err("has characters other than printable ASCII"),
    }
}

fn write(secret: &str, folder: &Path, path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // A temporary file has mode 0600 from its first moment.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(secret.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
