//! `yuctl login`

use std::fs::DirBuilder;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::process::ExitCode;

use yu_proto::{Paths, Problem};

use crate::error::{Error, Result};
use crate::render::text::Line;
use crate::terminal::{Console, read_secret};

const MAX_KEY_BYTES: usize = 4096;

pub fn execute(console: &Console) -> Result<ExitCode> {
    let paths = Paths::from_env()?;
    let input = read_input()
        .map_err(|error| Problem::invalid(format!("cannot read the key: {error}")))?
        .ok_or(Error::Interrupted)?;
    let path = paths.saved_key().display().to_string();
    save(parse(&input)?, &paths).map_err(|error| {
        Problem::invalid(format!("cannot save the key to {path}: {error}"))
            .hint("Set YU_HOME to a folder that you can write to.")
    })?;
    console.show(&serde_json::json!({ "path": path }), || {
        vec![Line::plain(&format!("Saved the key to {path}."))]
    })?;
    if std::env::var_os("DEEPSEEK_API_KEY").is_some_and(|key| !key.is_empty()) {
        console.remark("DEEPSEEK_API_KEY is set here, and is used instead until you unset it.");
    }
    Ok(ExitCode::SUCCESS)
}

/// `None` if the user pressed Ctrl-C at the prompt.
fn read_input() -> io::Result<Option<Vec<u8>>> {
    if io::stdin().is_terminal() {
        return read_secret("DeepSeek API key (not shown): ");
    }
    let mut input = Vec::new();
    io::stdin().take(MAX_KEY_BYTES as u64 + 1).read_to_end(&mut input)?;
    Ok(Some(input))
}

/// The errors never quote the input, which may be a secret.
fn parse(input: &[u8]) -> Result<&str, Problem> {
    let key = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input).trim_ascii();
    let fault = match str::from_utf8(key) {
        _ if input.len() > MAX_KEY_BYTES => "is too long",
        Ok("") => "is empty",
        Ok(key) if key.contains(char::is_whitespace) => "has whitespace inside",
        Ok(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => return Ok(key),
        _ => "has characters other than printable ASCII",
    };
    Err(Problem::invalid(format!("the key {fault}, so nothing was saved"))
        .hint("Give only the key. You can create one at https://platform.deepseek.com/api_keys"))
}

fn save(key: &str, paths: &Paths) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(&paths.config)?;
    // A temporary file has mode 0600 from its first moment.
    let mut file = tempfile::NamedTempFile::new_in(&paths.config)?;
    file.write_all(key.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(paths.saved_key())?;
    Ok(())
}
