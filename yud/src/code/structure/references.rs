//! A symbol's uses: resolved by a language server where one answers, and otherwise found by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::block_in_place;
use yu_proto::Problem;
use yu_proto::v1::{CodeReference, FindReferencesResponse, SymbolQuery};

use super::target::Target;
use super::{Codebase, Holders, MAX_LISTED, bounded, explain};
use crate::code::lsp;
use crate::code::syntax::{Language, Source};

/// The offsets that a server has named, by file.
type Resolved = BTreeMap<PathBuf, (Arc<Source>, BTreeSet<usize>)>;

impl Codebase {
    pub async fn references(
        &self,
        query: &SymbolQuery,
        only_calls: bool,
    ) -> Result<FindReferencesResponse, Problem> {
        let target = Target::parse(&self.files, query)?;
        let Holders { paths, mut notes } = block_in_place(|| self.holders(target.name()))?;
        let candidates = block_in_place(|| self.candidates(&target, &paths));
        let (mut resolved, mut symbols, mut unresolved) = (Resolved::new(), 0, Vec::new());
        for (source, offset) in &candidates {
            let is_known = resolved.get(&source.path).is_some_and(|(_, offsets)| offsets.contains(offset));
            if is_known || unresolved.contains(&source.language.family()) {
                continue;
            }
            if symbols == MAX_LISTED {
                notes.push("Further symbols of that name were left out.".into());
                break;
            }
            match self.resolve(source, *offset, &paths, &mut resolved).await {
                Ok(()) => symbols += 1,
                Err(Problem { cause, hint, .. }) => {
                    unresolved.push(source.language.family());
                    let note = format!(
                        "Some were found by name alone, because {cause}. {}",
                        hint.unwrap_or_default()
                    );
                    notes.push(note.trim_end().into());
                }
            }
        }
        if symbols > 1 {
            notes.push(format!(
                "These are the uses of {symbols} symbols of that name. Give a file and line for one."
            ));
        }

        let describe = |source: Arc<Source>, offsets: Vec<usize>, resolved| {
            offsets.into_iter().filter_map(move |offset| {
                let is_use = source.declaration_at(offset).is_none() && !source.is_comment(offset);
                (is_use && (!only_calls || source.is_call(offset)))
                    .then(|| reference(&source, offset, resolved))
            })
        };
        let mut references = block_in_place(|| {
            let unasked = paths
                .iter()
                .filter(|path| Language::of(path).is_some_and(|it| unresolved.contains(&it.family())));
            let by_name =
                unasked.filter(|path| !resolved.contains_key(*path)).filter_map(|path| self.load(path).ok());
            let by_name = by_name
                .flat_map(|source| describe(Arc::clone(&source), source.mentions(target.name()), false));
            let exact = resolved
                .values()
                .flat_map(|(source, at)| describe(Arc::clone(source), at.iter().copied().collect(), true));
            bounded(exact.chain(by_name), &mut notes)
        });
        references.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(FindReferencesResponse { references, notes })
    }

    /// Adds the places of the symbol at `offset`.
    async fn resolve(
        &self,
        source: &Arc<Source>,
        offset: usize,
        paths: &[PathBuf],
        resolved: &mut Resolved,
    ) -> Result<(), Problem> {
        let inquiry = self.inquiry(source, paths)?;
        let answer = inquiry.references(source, offset).await.map_err(|it| explain(&inquiry, source, &it))?;
        let locations = lsp::locations(inquiry.launch.root(), &answer);
        // Even a symbol that nothing uses has its declaration.
        if locations.is_empty() {
            let file = self.name(&source.path);
            return Err(Problem::invalid(format!("{} does not know the symbol in {file}", inquiry.server)));
        }
        for (path, positions) in locations {
            let Ok(source) = block_in_place(|| self.as_shown(&inquiry, &path)) else { continue };
            let (source, offsets) = resolved.entry(path).or_insert((source, BTreeSet::new()));
            offsets.extend(positions.into_iter().map(|position| source.offset(position)));
        }
        Ok(())
    }
}

fn reference(source: &Source, offset: usize, resolved: bool) -> CodeReference {
    let ((line, column), within) = (source.place(offset), source.names_around(offset).join("."));
    CodeReference {
        path: source.path.to_string_lossy().into(),
        line,
        column,
        within,
        text: source.line_at(offset),
        resolved,
    }
}
