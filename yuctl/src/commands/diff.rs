//! `yuctl diff`

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;
use yu_proto::Problem;
use yu_proto::v1::{DiffRequest, FileDiff};

use crate::client::{call, connect};
use crate::error::Result;
use crate::render::diff;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Diff {
    /// The run's id, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    run: String,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    file: &'a FileDiff,
    patch: &'a str,
}

impl Diff {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let mut client = connect().await?;
        let exact = console.takes_bytes();
        let request = DiffRequest { run: self.run, binary: exact };
        let mut pieces = call!(client, changes.diff(request)).await?;
        let (mut patch, mut files) = (Vec::new(), 0);
        while let Some(piece) = pieces.message().await.map_err(Problem::from)? {
            patch.extend(piece.patch);
            let Some(file) = piece.file else { continue };
            files += 1;
            if file.omitted {
                let why = "it is too large, unreadable, or holds a secret that blocks the push";
                console.remark(&format!("{} changed too, but is left out: {why}.", file.path));
            }
            if exact {
                console.bytes(&patch)?;
            } else {
                let patch = String::from_utf8_lossy(&patch);
                console.show(&Shown { file: &file, patch: &patch }, || diff::patch(&patch))?;
            }
            patch.clear();
        }
        if files == 0 {
            console.remark("The run has changed no file.");
        }
        Ok(ExitCode::SUCCESS)
    }
}
