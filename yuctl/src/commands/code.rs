//! `yuctl code`

use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use yu_proto::v1::{FindDefinitionsRequest, FindReferencesRequest, OutlineRequest, SymbolQuery};

use crate::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{code, theme};
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Code {
    /// The folder to work in
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    workspace: PathBuf,
    #[command(subcommand)]
    question: Question,
}

#[derive(Debug, PartialEq, clap::Subcommand)]
enum Question {
    /// List what a file declares
    Outline {
        /// A source file of the workspace
        file: String,
    },
    /// Show where a symbol is declared
    Definition(Symbol),
    /// Show where a symbol is used
    References(Symbol),
    /// Show where a symbol is called, and by what
    Callers(Symbol),
}

#[derive(Debug, PartialEq, clap::Args)]
struct Symbol {
    /// Such as `total` or `Cart.total`
    name: String,
    /// Where it is declared: a folder, FILE or FILE:LINE
    #[arg(value_name = "FILE")]
    places: Vec<String>,
}

impl From<Symbol> for SymbolQuery {
    fn from(Symbol { name, places }: Symbol) -> Self {
        Self { name, places }
    }
}

impl Code {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let caller = Some(caller::caller(&self.workspace)?);
        let mut client = connect().await?;
        let only_calls = matches!(self.question, Question::Callers(_));
        match self.question {
            Question::Outline { file } => {
                let symbols =
                    call!(client, code.outline(OutlineRequest { caller, path: file })).await?.symbols;
                show(console, &symbols, code::outline, &[])
            }
            Question::Definition(symbol) => {
                let request = FindDefinitionsRequest { caller, symbol: Some(symbol.into()) };
                let found = call!(client, code.find_definitions(request)).await?;
                show(console, &found.symbols, code::definition, &found.notes)
            }
            Question::References(symbol) | Question::Callers(symbol) => {
                let request = FindReferencesRequest { caller, symbol: Some(symbol.into()), only_calls };
                let found = call!(client, code.find_references(request)).await?;
                show(console, &found.references, code::reference, &found.notes)
            }
        }
    }
}

/// Exits with 1 if nothing is found, as `grep` does.
fn show<T: Serialize>(
    console: &Console,
    found: &[T],
    line: fn(&T) -> Line,
    notes: &[String],
) -> Result<ExitCode> {
    console.show_all(found, || found.iter().map(line).collect())?;
    console.tell(&notes.iter().map(|note| Line::styled(note, theme::DIM)).collect::<Vec<_>>());
    if found.is_empty() {
        console.remark("None found.");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
