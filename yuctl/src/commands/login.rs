//! `yuctl login`

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;

use yu_proto::{Credential, MAX_KEY_BYTES, Paths, Problem};

use crate::error::{Error, Result};
use crate::render::text::Line;
use crate::terminal::{Console, read_secret};

#[derive(Debug, PartialEq, clap::Args)]
pub struct Login {
    /// Save a token for this GitHub or Gitea host instead, such as github.com
    #[arg(long, value_name = "HOST")]
    forge: Option<String>,
}

impl Login {
    pub fn execute(self, console: &Console) -> Result<ExitCode> {
        let (paths, credential) = (Paths::from_env()?, Credential::new(self.forge.as_deref())?);
        let (noun, owner) = (credential.noun(), credential.owner());
        let input = read_input(&format!("{owner} {noun} (not shown): "))
            .map_err(|error| Problem::invalid(format!("cannot read the {noun}: {error}")))?
            .ok_or(Error::Interrupted)?;
        let saved = credential.save(&paths, &input)?;
        console.show(&saved, || vec![Line::plain(&format!("Saved the {noun} to {}.", saved.path))])?;
        if self.forge.is_none() && std::env::var_os("DEEPSEEK_API_KEY").is_some_and(|key| !key.is_empty()) {
            console.remark("DEEPSEEK_API_KEY is set here, and is used instead until you unset it.");
        }
        Ok(ExitCode::SUCCESS)
    }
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
