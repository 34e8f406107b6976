//! Finding symbols in a workspace, and planning changes to them. `docs/code.md` says what users can expect.
//!
//! Syntax says what a `target` may mean, and a language server which uses belong to it. Nothing here writes.

mod extract;
mod references;
mod rename;
mod splice;
mod target;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use parking_lot::Mutex;
use tokio::task::block_in_place;
use yu_proto::Problem;
use yu_proto::v1::refactor_request::Refactoring;
use yu_proto::v1::{CodeSymbol, FindDefinitionsResponse, SymbolQuery};

use super::launch::Launch;
use super::question::Inquiry;
use super::syntax::{Language, Source};
use super::{Failure, Pool};
use crate::config::LanguageServers;
use crate::exec::Spec;
use crate::shorten::abridged;
use crate::workspace::{FileEdit, Files, Workspace};
use target::{Place, Target};

const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_RESULTS: usize = 500;
/// A server finds the other files by the project's own settings.
const MAX_SHOWN_FILES: usize = 200;
/// A script is often in no project, or left out of its own, and is then known only if it is shown.
const MAX_SHOWN_SCRIPTS: usize = 2_000;
/// Files that hold code among other things, which is not parsed.
const MIXED: [&str; 4] = ["astro", "ipynb", "svelte", "vue"];
const MAX_LISTED: usize = 20;

/// A refactoring that has not been made.
pub struct Proposal {
    pub title: String,
    pub edits: Vec<FileEdit>,
    pub notes: Vec<String>,
}

pub struct Codebase {
    files: Files,
    pool: Arc<Pool>,
    /// `None` for a server that may not run.
    servers: BTreeMap<String, Option<Launch>>,
}

/// The source files that hold a word.
#[derive(Default)]
struct Holders {
    /// Sorted.
    paths: Vec<PathBuf>,
    /// On those that cannot be parsed.
    notes: Vec<String>,
}

impl Codebase {
    /// `sandbox` is that of a run's commands. Starts nothing.
    pub fn new(workspace: Workspace, pool: Arc<Pool>, servers: &LanguageServers, sandbox: &Spec) -> Self {
        let servers =
            servers.enabled().into_iter().map(|(name, settings)| (name, Launch::new(settings, sandbox)));
        Self { files: Files::new(workspace), pool, servers: servers.collect() }
    }

    pub fn outline(&self, path: &str) -> Result<Vec<CodeSymbol>, Problem> {
        block_in_place(|| {
            let source = self.load(&Place::parse(&self.files, path)?.path)?;
            Ok(source.declarations().iter().map(|declaration| source.symbol(declaration)).collect())
        })
    }

    pub fn definitions(&self, query: &SymbolQuery) -> Result<FindDefinitionsResponse, Problem> {
        block_in_place(|| {
            let target = Target::parse(&self.files, query)?;
            let Holders { paths, mut notes } = self.holders(target.name())?;
            let declared = self.search(&target, &paths, Target::declarations);
            let symbols = declared.filter_map(|(source, at)| Some(source.symbol(source.declaration_at(at)?)));
            Ok(FindDefinitionsResponse { symbols: bounded(symbols, &mut notes), notes })
        })
    }

    pub async fn propose(&self, refactoring: &Refactoring) -> Result<Proposal, Problem> {
        match refactoring {
            Refactoring::Rename(rename) => self.rename(rename).await,
            Refactoring::Extract(extract) => block_in_place(|| {
                let place = Place::parse(&self.files, &extract.place)?;
                extract::propose(&*self.load(&place.path)?, &self.name(&place.path), &place, &extract.name)
            }),
        }
    }

    /// As it can be typed again.
    fn name(&self, path: &Path) -> String {
        self.files.workspace().display(path)
    }

    fn load(&self, path: &Path) -> Result<Arc<Source>, Problem> {
        let refuse = |why: &dyn std::fmt::Display| {
            Problem::invalid(format!("cannot parse {}: {why}", self.name(path)))
        };
        let language = Language::of(path)
            .ok_or_else(|| refuse(&"it is no Rust, Python, TypeScript, JavaScript or Go file"))?;
        let bytes = self.files.open(path).and_then(read_start).map_err(|error| refuse(&error))?;
        Ok(Arc::new(Source::new(path.into(), language, as_text(&bytes).map_err(|why| refuse(&why))?)))
    }

    fn holders(&self, word: &str) -> Result<Holders, Problem> {
        let found = Mutex::new(Holders::default());
        let visited = self.files.workspace().visit(Path::new(""), || {
            |file: crate::workspace::Found| {
                let is_mixed =
                    file.path.extension().is_some_and(|own| MIXED.iter().any(|known| own == *known));
                let is_code = file.kind.is_file() && (is_mixed || Language::of(file.path).is_some());
                let read = || read_if_holding(file.open()?, word);
                let Some(Ok(Some(bytes))) = is_code.then(read) else { return };
                match if is_mixed { Err("its code is not parsed") } else { as_text(&bytes) } {
                    Ok(_) => found.lock().paths.push(file.path.into()),
                    Err(why) => {
                        found.lock().notes.push(format!("{} was left out: {why}.", self.name(file.path)))
                    }
                }
            }
        });
        visited.map_err(|error| Problem::invalid(format!("cannot search the workspace: {error}")))?;
        let Holders { mut paths, mut notes } = found.into_inner();
        paths.sort();
        notes.sort();
        Ok(Holders { paths, notes: abridged(notes.iter(), MAX_LISTED) })
    }

    /// The offsets that `find` gives in those of the files that the target may be in.
    fn search<'a>(
        &'a self,
        target: &'a Target,
        paths: &'a [PathBuf],
        find: fn(&Target, &Source) -> Vec<usize>,
    ) -> impl Iterator<Item = (Arc<Source>, usize)> + 'a {
        let sources =
            paths.iter().filter(|path| target.may_be_in(path)).filter_map(|path| self.load(path).ok());
        sources.flat_map(move |source| {
            find(target, &source).into_iter().map(move |at| (Arc::clone(&source), at))
        })
    }

    /// The target's declarations. With none, its mentions, since it may be a local name or a library's.
    fn candidates(&self, target: &Target, paths: &[PathBuf]) -> Vec<(Arc<Source>, usize)> {
        let first = |find| self.search(target, paths, find).take(MAX_RESULTS).collect::<Vec<_>>();
        Some(first(Target::declarations))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| first(Target::mentions))
    }

    /// The server for `source`, which is shown its files among `paths`.
    fn inquiry(&self, source: &Source, paths: &[PathBuf]) -> Result<Inquiry<'_>, Problem> {
        let refuse =
            |why: &str| Problem::invalid(format!("no language server {why} for {}", self.name(&source.path)));
        let mut launches =
            self.servers.iter().filter_map(|(name, launch)| Some((name, launch.as_ref()?))).peekable();
        if launches.peek().is_none() && !self.servers.is_empty() {
            return Err(refuse("may run").hint("None is started with the sandbox `container`."));
        }
        let fitting: Vec<_> = launches.filter(|(_, launch)| launch.settings.covers(&source.path)).collect();
        match fitting.iter().find(|(_, launch)| launch.is_installed()) {
            None if fitting.is_empty() => {
                Err(refuse("is enabled").hint("See `language_servers` in `yuctl config`."))
            }
            None => Err(refuse("is installed").hint(source.language.installation())),
            Some(&(server, launch)) => {
                let is_script = source.language.family() == Language::TypeScript;
                let most = if is_script { MAX_SHOWN_SCRIPTS } else { MAX_SHOWN_FILES };
                let own = paths.iter().filter(|path| launch.settings.covers(path)).take(most);
                let shown = block_in_place(|| own.filter_map(|path| self.load(path).ok()).collect());
                Ok(Inquiry { pool: &self.pool, server, launch, shown })
            }
        }
    }

    /// The text that the server has of a file.
    fn as_shown(&self, inquiry: &Inquiry, path: &Path) -> Result<Arc<Source>, Problem> {
        inquiry.shown.iter().find(|source| source.path == path).cloned().map_or_else(|| self.load(path), Ok)
    }
}

fn explain(inquiry: &Inquiry, source: &Source, failure: &Failure) -> Problem {
    let problem = Problem::invalid(format!("the language server {} {failure}", inquiry.server));
    match failure {
        Failure::Start(_) | Failure::Died => problem.hint(source.language.installation()),
        Failure::Hung | Failure::Late => problem.hint("It may still be loading the project; try again."),
        Failure::Refused(_) | Failure::Oversteps(_) => problem,
    }
}

/// Asks for one of the `candidates`, each of which starts with its place.
fn ambiguity(cause: String, candidates: impl ExactSizeIterator<Item = String>) -> Problem {
    let places = abridged(candidates, MAX_LISTED).join("\n");
    Problem::invalid(cause).hint(format!("Give one of these places as the file:\n{places}"))
}

fn bounded<T>(mut results: impl Iterator<Item = T>, notes: &mut Vec<String>) -> Vec<T> {
    let first = results.by_ref().take(MAX_RESULTS).collect();
    notes.extend(results.next().map(|_| format!("These are the first {MAX_RESULTS}.")));
    first
}

/// Enough of a file to know whether it is too large.
fn read_start(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
}

/// If the word is anywhere in the file, enough of it to know whether it is too large.
fn read_if_holding(mut file: impl Read, word: &str) -> io::Result<Option<Vec<u8>>> {
    let mut part = read_start(&mut file)?;
    if has_word(&part, word) {
        return Ok(Some(part));
    }
    while part.len() as u64 > MAX_FILE_BYTES {
        let next = [&part[part.len() - word.len()..], &read_start(&mut file)?].concat();
        if has_word(&next, word) {
            return Ok(Some(part));
        }
        part = next;
    }
    Ok(None)
}

fn as_text(bytes: &[u8]) -> Result<&str, &'static str> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err("it is larger than 2 MiB");
    }
    str::from_utf8(bytes).map_err(|_| "it is not UTF-8")
}

fn has_word(bytes: &[u8], word: &str) -> bool {
    let joins = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    bytes.find_iter(word).any(|at| !joins(bytes[..at].last()) && !joins(bytes.get(at + word.len())))
}
