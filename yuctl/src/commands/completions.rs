//! `yuctl completions`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::error::Result;
use crate::terminal::{Console, Format};

#[derive(Debug, PartialEq, clap::Args)]
pub struct Completions {
    /// The shell to print them for
    shell: Shell,
}

impl Completions {
    /// They are for the name that this program was called by, which may be `yu`.
    pub fn execute(self, console: &Console) -> Result<ExitCode> {
        let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let name = called.file_name().unwrap_or_default().to_string_lossy();
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), name, &mut script);
        let script = String::from_utf8_lossy(&script);
        match console.format() {
            Format::Json => console.json(&serde_json::json!({ "script": script }))?,
            Format::Text => console.text(&script)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
