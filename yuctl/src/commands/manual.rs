//! `yuctl manual`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use yu_proto::Problem;

use crate::cli::Cli;
use crate::error::Result;
use crate::render::text::Line;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Manual {
    /// Where to write them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Manual {
    pub fn execute(self, console: &Console) -> Result<ExitCode> {
        let folder = self.folder.display().to_string();
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(|error| Problem::invalid(format!("cannot write to {folder}: {error}")))?;
        console.show(&serde_json::json!({ "folder": folder }), || {
            vec![Line::plain(&format!("Wrote the manual pages to {folder}."))]
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
