//! `code` and `refactor`: the structure of the workspace's source files, and changes to it.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use tokio::task::block_in_place;
use yu_proto::v1::refactor_request::Refactoring;
use yu_proto::v1::{CodeReference, CodeSymbol, Extract, FileChange, Rename, SymbolQuery};

use super::text::counted;
use super::{Access, Arguments, Desk, Observation, Tool, ToolError, lenient, parse, text_of};
use crate::code::{Codebase, Proposal};
use crate::workspace::FileEdit;

pub fn code_tools(codebase: Codebase) -> [Arc<dyn Tool>; 2] {
    let codebase = Arc::new(codebase);
    [Arc::new(Code(Arc::clone(&codebase))), Arc::new(Refactor(codebase))]
}

#[derive(Deserialize)]
struct Symbol {
    #[serde(alias = "name", alias = "old")]
    symbol: String,
    #[serde(default, alias = "file_path")]
    path: Option<String>,
}

impl From<Symbol> for SymbolQuery {
    fn from(Symbol { symbol, path }: Symbol) -> Self {
        Self { name: symbol, places: path.into_iter().collect() }
    }
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Question {
    Outline {
        #[serde(alias = "file_path")]
        path: String,
    },
    Definition(Symbol),
    References(Symbol),
    Callers(Symbol),
}

struct Code(Arc<Codebase>);

#[async_trait]
impl Tool for Code {
    fn name(&self) -> &str {
        "code"
    }

    fn right(&self) -> &str {
        "grep"
    }

    fn access(&self) -> Access {
        Access::Reads
    }

    fn help(&self) -> Option<&str> {
        Some(
            "{action: \"outline\", path} or {action: \"definition\"|\"references\"|\"callers\", symbol, path?}: for Rust, \
             Python, TypeScript, JavaScript and Go. symbol is `name` or `Type.name`; path (FILE or FILE:LINE) says \
             where it is declared.",
        )
    }

    fn subject(&self, arguments: &Arguments) -> String {
        subject(arguments)
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let name = |path: &str| desk.workspace.display(path.as_ref());
        let question = parse(arguments)?;
        let only_calls = matches!(question, Question::Callers(_));
        let (lines, notes): (Vec<_>, _) = match question {
            Question::Outline { path } => {
                let show = |it: &CodeSymbol| {
                    format!("{}{}-{} {}", " ".repeat(it.depth as usize), it.line, it.end_line, it.signature)
                };
                (self.0.outline(&path)?.iter().map(show).collect(), Vec::new())
            }
            Question::Definition(symbol) => {
                let show = |it: &CodeSymbol| {
                    format!("{}:{}-{} {}: {}", name(&it.path), it.line, it.end_line, it.name, it.signature)
                };
                let found = self.0.definitions(&symbol.into())?;
                (found.symbols.iter().map(show).collect(), found.notes)
            }
            Question::References(symbol) | Question::Callers(symbol) => {
                let show = |CodeReference { path, line, within, text, .. }: &CodeReference| {
                    let gap = if within.is_empty() { "" } else { " in " };
                    format!("{}:{line}{gap}{within}: {text}", name(path))
                };
                let found = self.0.references(&symbol.into(), only_calls).await?;
                (found.references.iter().map(show).collect(), found.notes)
            }
        };
        let (summary, nothing) =
            (format!("{} found", lines.len()), lines.is_empty().then(|| "None found.".into()));
        Ok(Observation::new([notes, lines, nothing.into_iter().collect()].concat().join("\n"), summary))
    }
}

#[derive(Deserialize)]
struct RefactorArgs {
    #[serde(flatten)]
    change: Change,
    #[serde(default, deserialize_with = "lenient::flag")]
    dry_run: bool,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Change {
    Rename {
        #[serde(flatten)]
        symbol: Symbol,
        #[serde(alias = "new")]
        new_name: String,
    },
    Extract {
        name: String,
        #[serde(alias = "file_path")]
        path: String,
    },
}

struct Refactor(Arc<Codebase>);

#[async_trait]
impl Tool for Refactor {
    fn name(&self) -> &str {
        "refactor"
    }

    fn right(&self) -> &str {
        "edit"
    }

    fn access(&self) -> Access {
        Access::Writes
    }

    fn help(&self) -> Option<&str> {
        Some(
            "{action: \"rename\", symbol, new_name, path?, dry_run?}: renames a symbol in all files, by scope. \
             {action: \"extract\", name, path, dry_run?}: makes the TypeScript interface `name` of the inline object \
             type or the class at path (FILE or FILE:LINE).",
        )
    }

    fn subject(&self, arguments: &Arguments) -> String {
        subject(arguments)
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let RefactorArgs { change, dry_run } = parse(arguments)?;
        let refactoring = match change {
            Change::Rename { symbol, new_name } => {
                Refactoring::Rename(Rename { symbol: Some(symbol.into()), new_name })
            }
            Change::Extract { name, path } => Refactoring::Extract(Extract { name, place: path }),
        };
        let Proposal { edits, notes, .. } = self.0.propose(&refactoring).await?;
        if !dry_run {
            desk.expect_writable()?;
            desk.commit(&edits).await?;
        }
        // An interface is new text, which the model has not seen. A rename holds no surprise.
        let shows_diff = dry_run || matches!(refactoring, Refactoring::Extract(_));
        let show = |edit: &FileEdit| {
            let FileChange { added, removed, diff, .. } = edit.describe();
            let diff = if shows_diff { &diff } else { "" };
            format!("{} +{added} -{removed}\n{diff}", desk.workspace.display(&edit.path))
        };
        let files = counted(edits.len(), "file");
        let lead = if dry_run { format!("Would change {files}:\n") } else { format!("Changed {files}:\n") };
        let text = lead + &block_in_place(|| edits.iter().map(show).collect::<String>()) + &notes.join("\n");
        Ok(Observation::new(text.trim_end(), files))
    }
}

fn subject(arguments: &Arguments) -> String {
    format!(
        "{} {}",
        text_of(arguments, &["action"]),
        text_of(arguments, &["symbol", "name", "old", "path", "file_path"])
    )
}
