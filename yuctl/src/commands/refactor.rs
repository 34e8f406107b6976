//! `yuctl refactor`

use std::path::PathBuf;
use std::process::ExitCode;

use yu_proto::v1::refactor_request::Refactoring;
use yu_proto::v1::{Extract, RefactorRequest, Rename, SymbolQuery};

use crate::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::{code, units};
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Refactor {
    /// The folder to work in
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    workspace: PathBuf,
    /// Show the changes without making them
    #[arg(long, global = true)]
    dry_run: bool,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, PartialEq, clap::Subcommand)]
enum Action {
    /// Rename a symbol in every file, through its language server
    Rename {
        /// Such as `total` or `Cart.total`
        old: String,
        /// The name that it gets
        new: String,
        /// Where it is declared, if several have that name: a folder, FILE or FILE:LINE
        #[arg(value_name = "FILE")]
        places: Vec<String>,
    },
    /// Turn a TypeScript inline object type, or a class's public members, into an interface
    Extract {
        /// The interface's name
        name: String,
        /// FILE, or FILE:LINE if it has several types or classes
        file: String,
    },
}

impl Refactor {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let refactoring = Some(match self.action {
            Action::Rename { old, new, places } => {
                Refactoring::Rename(Rename { symbol: Some(SymbolQuery { name: old, places }), new_name: new })
            }
            Action::Extract { name, file } => Refactoring::Extract(Extract { name, place: file }),
        });
        let request = RefactorRequest {
            caller: Some(caller::caller(&self.workspace)?),
            dry_run: self.dry_run,
            refactoring,
        };
        let mut client = connect().await?;
        let done = call!(client, code.refactor(request)).await?;
        console.show(&done, || code::changes(&done.changes))?;
        done.notes.iter().for_each(|note| console.remark(note));
        let files = units::count(done.changes.len(), "file");
        console.remark(&if self.dry_run {
            format!("This would change {files}.")
        } else {
            format!("Changed {files}. `yuctl undo {}` reverts that.", done.run)
        });
        Ok(ExitCode::SUCCESS)
    }
}
