//! `yuctl login`

use std::fs::DirBuilder;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::ExitCode;

use yu_proto::{Paths, Problem};

use crate::error::{Error, Result};
use crate::render::text::Line;
use crate::terminal::{Console, read_secret};

const MAX_KEY_BYTES: usize = 4096;

const KEY_HINT: &str = "Give only the key. You can create one at https://platform.deepseek.com/api_keys";

#[derive(Debug, PartialEq, clap::Args)]
pub struct Login {
    /// Save a token for this GitHub or Gitea host instead, such as github.com
    #[arg(long, value_name = "HOST", value_parser = host)]
    forge: Option<String>,
}

impl Login {
    pub fn execute(self, console: &Console) -> Result<ExitCode> {
        let paths = Paths::from_env()?;
        let (noun, owner, file, hint) = match &self.forge {
            Some(host) => ("token", host.as_str(), paths.saved_token(host), "Give only the token."),
            None => ("key", "DeepSeek API", paths.saved_key(), KEY_HINT),
        };
        let input = read_input(&format!("{owner} {noun} (not shown): "))
            .map_err(|error| Problem::invalid(format!("cannot read the {noun}: {error}")))?
            .ok_or(Error::Interrupted)?;
        let secret = parse(&input).map_err(|fault| {
            Problem::invalid(format!("the {noun} {fault}, so nothing was saved")).hint(hint)
        })?;
        let path = file.display().to_string();
        save(secret, &paths, &file).map_err(|error| {
            Problem::invalid(format!("cannot save the {noun} to {path}: {error}"))
                .hint("Set YU_HOME to a folder that you can write to.")
        })?;
        console.show(&serde_json::json!({ "path": path }), || {
            vec![Line::plain(&format!("Saved the {noun} to {path}."))]
        })?;
        if self.forge.is_none() && std::env::var_os("DEEPSEEK_API_KEY").is_some_and(|key| !key.is_empty()) {
            console.remark("DEEPSEEK_API_KEY is set here, and is used instead until you unset it.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A host with its port, also out of an address.
fn host(given: &str) -> Result<String, &'static str> {
    let rest = given.split_once("://").map_or(given, |(_, rest)| rest);
    let host = rest.split('/').next().unwrap_or_default().trim_end_matches(":443").to_lowercase();
    let is_host = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c));
    is_host.then_some(host).ok_or("expected a host, such as github.com or git.example.com:3000")
}

/// `None` if the user pressed Ctrl-C at the prompt.
fn read_input(prompt: &str) -> io::Result<Option<Vec<u8>>> {
    if io::stdin().is_terminal() {
        return read_secret(prompt);
    }
    let mut input = Vec::new();
    io::stdin().take(MAX_KEY_BYTES as u64 + 1).read_to_end(&mut input)?;
    Ok(Some(input))
}

/// The errors never quote the input, which may be a secret.
fn parse(input: &[u8]) -> Result<&str, &'static str> {
    let key = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input).trim_ascii();
    match str::from_utf8(key) {
        _ if input.len() > MAX_KEY_BYTES => Err("is too long"),
        Ok("") => Err("is empty"),
        Ok(key) if key.contains(char::is_whitespace) => Err("has whitespace inside"),
        Ok(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(key),
        _ => Err("has characters other than printable ASCII"),
    }
}

fn save(key: &str, paths: &Paths, path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(&paths.config)?;
    // A temporary file has mode 0600 from its first moment.
    let mut file = tempfile::NamedTempFile::new_in(&paths.config)?;
    file.write_all(key.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
