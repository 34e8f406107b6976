//! Renaming a symbol. The server's edits are checked before they are trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::block_in_place;
use yu_proto::Problem;
use yu_proto::v1::Rename;

use super::splice::{self, Splice};
use super::target::Target;
use super::{Codebase, Holders, MAX_LISTED, Proposal, ambiguity, explain};
use crate::code::lsp::{self, TextEdit};
use crate::code::question::Inquiry;
use crate::code::syntax::Source;
use crate::shorten::abridged;

type Rewrites = BTreeMap<PathBuf, Rewrite>;

/// What a rename does to one file.
struct Rewrite {
    before: Arc<Source>,
    after: Arc<Source>,
    splices: Vec<Splice>,
}

impl Codebase {
    pub(super) async fn rename(
        &self,
        Rename { symbol, new_name: new }: &Rename,
    ) -> Result<Proposal, Problem> {
        let query = symbol.clone().unwrap_or_default();
        let target = Target::parse(&self.files, &query)?;
        let old = target.name();
        let Holders { paths, mut notes } = block_in_place(|| self.holders(old))?;
        let candidates = block_in_place(|| self.candidates(&target, &paths));
        let Some((source, offset)) = candidates.first() else {
            let there = if query.places.is_empty() { "in the workspace" } else { "there" };
            return Err(Problem::not_found(format!("there is no symbol `{}` {there}", query.name)));
        };
        if old == new {
            return Err(Problem::invalid(format!("the symbol is already named `{new}`")));
        }
        if !source.language.allows_name(new) {
            return Err(Problem::invalid(format!("`{new}` is a keyword, or no identifier")));
        }

        let inquiry = self.inquiry(source, &paths)?;
        let rewrites = self.rewrites(&inquiry, source, *offset, [old, new]).await;
        // Several declarations can be one symbol: overloads, or a method and those that implement it.
        let is_renamed = |(source, offset): &(Arc<Source>, usize)| {
            let rewrite = rewrites.as_ref().ok().and_then(|rewrites| rewrites.get(&source.path));
            rewrite.is_some_and(|rewrite| rewrite.touches(*offset, old))
        };
        if !candidates[1..].iter().all(is_renamed) {
            let listed = candidates.iter().map(|(source, offset)| self.candidate(source, *offset));
            let Problem { cause, hint, code } = ambiguity(format!("`{}` is ambiguous", query.name), listed);
            let why = rewrites.err().map(|problem| format!(", and {}", problem.cause)).unwrap_or_default();
            return Err(Problem { cause: cause + &why, hint, code });
        }
        let rewrites = rewrites?;
        let Some(home) = rewrites.get(&source.path) else {
            let place = self.candidate(source, *offset);
            return Err(Problem::invalid(format!("{} cannot rename the symbol at {place}", inquiry.server))
                .hint("It may be a library's, or in a file that is no part of the project."));
        };
        block_in_place(|| {
            rewrites.values().try_for_each(|rewrite| self.expect_no_twin(rewrite, [old, new]))
        })?;
        self.expect_same_uses(&inquiry, &rewrites, home, *offset, new).await?;
        notes.extend(block_in_place(|| self.leftovers(&inquiry, &paths, &rewrites, old)));
        let edits = rewrites.values().map(|rewrite| rewrite.before.edit_into(&rewrite.after)).collect();
        Ok(Proposal { title: format!("Rename {} to {new}", query.name), edits, notes })
    }

    fn candidate(&self, source: &Source, offset: usize) -> String {
        let (line, column) = source.place(offset);
        format!("{}:{line}:{column}  {}", self.name(&source.path), source.line_at(offset))
    }

    async fn rewrites(
        &self,
        inquiry: &Inquiry<'_>,
        source: &Arc<Source>,
        offset: usize,
        [old, new]: [&str; 2],
    ) -> Result<Rewrites, Problem> {
        let answer = inquiry.rename(source, offset, new).await;
        let files = answer.and_then(|answer| lsp::edits(inquiry.launch.root(), &answer));
        let mut rewrites = Rewrites::new();
        for (path, edits) in files.map_err(|failure| explain(inquiry, source, &failure))? {
            let rewrite =
                block_in_place(|| self.as_shown(inquiry, &path).map(|it| Rewrite::new(it, edits, old)))?;
            let rewrite = rewrite.ok_or_else(|| {
                Problem::invalid(format!("the edits of {} do not fit {}", inquiry.server, self.name(&path)))
                    .hint("The file may have just changed; try again.")
            })?;
            if !rewrite.splices.is_empty() {
                rewrites.insert(path, rewrite);
            }
        }
        Ok(rewrites)
    }

    /// A note on where the old name still stands. Only a person can tell another symbol from what the server
    /// has missed: code that its build leaves out, or with pyright a method's overrides.
    fn leftovers(
        &self,
        inquiry: &Inquiry,
        paths: &[PathBuf],
        rewrites: &Rewrites,
        old: &str,
    ) -> Option<String> {
        let (mut declared, mut used) = (Vec::new(), Vec::new());
        for path in paths.iter().filter(|path| inquiry.launch.settings.covers(path)) {
            let changed = rewrites.get(path).map(|rewrite| Arc::clone(&rewrite.after));
            let Some(source) = changed.or_else(|| self.load(path).ok()) else { continue };
            let place = |offset| format!("{}:{}", self.name(path), source.place(offset).0);
            for offset in source.mentions(old) {
                match source.declaration_at(offset) {
                    Some(it) => declared.push(format!("{} ({})", it.names.join("."), place(offset))),
                    None => used.push(place(offset)),
                }
            }
        }
        used.dedup();
        declared.append(&mut used);
        let kept = abridged(declared.iter(), MAX_LISTED).join(", ");
        (!kept.is_empty())
            .then(|| format!("These keep the name; rename any that is the same symbol: {kept}."))
    }

    /// Refuses a name that is already declared beside a renamed declaration.
    fn expect_no_twin(&self, rewrite: &Rewrite, [old, new]: [&str; 2]) -> Result<(), Problem> {
        let all = rewrite.before.declarations();
        let named = |name| all.iter().filter(move |it| it.names.last().is_some_and(|own| own == name));
        let owners: Vec<_> = named(old)
            .filter(|renamed| rewrite.touches(renamed.offset, old))
            .map(|renamed| &renamed.names[..renamed.names.len() - 1])
            .collect();
        match named(new).find(|twin| owners.contains(&&twin.names[..twin.names.len() - 1])) {
            Some(twin) => Err(taken(new, &self.candidate(&rewrite.before, twin.offset))),
            None => Ok(()),
        }
    }

    /// Refuses a name that would hide another or be hidden, which most servers allow: the symbol must be used
    /// on the same lines afterwards.
    async fn expect_same_uses(
        &self,
        inquiry: &Inquiry<'_>,
        rewrites: &Rewrites,
        home: &Rewrite,
        offset: usize,
        new: &str,
    ) -> Result<(), Problem> {
        // An import that gets an alias is another symbol afterwards.
        let Some(moved) = home.moved(offset, new) else { return Ok(()) };
        let untouched = inquiry.shown.iter().filter(|source| !rewrites.contains_key(&source.path));
        let shown = rewrites.values().map(|rewrite| &rewrite.after).chain(untouched).cloned().collect();
        let before = used_lines(inquiry, &home.before, offset).await?;
        let after = used_lines(&Inquiry { shown, ..inquiry.clone() }, &home.after, moved).await?;
        match before.symmetric_difference(&after).next() {
            Some((path, line)) => Err(taken(new, &format!("{}:{}", self.name(path), line + 1))),
            None => Ok(()),
        }
    }
}

async fn used_lines(
    inquiry: &Inquiry<'_>,
    source: &Arc<Source>,
    offset: usize,
) -> Result<BTreeSet<(PathBuf, usize)>, Problem> {
    let answer = inquiry.references(source, offset).await.map_err(|it| explain(inquiry, source, &it))?;
    let mut lines = BTreeSet::new();
    for (path, positions) in lsp::locations(inquiry.launch.root(), &answer) {
        // Some servers count a comment's links, which keep the old name.
        let shown = inquiry.shown.iter().find(|source| source.path == path);
        let in_code =
            positions.into_iter().filter(|at| shown.is_none_or(|it| !it.is_comment(it.offset(*at))));
        block_in_place(|| lines.extend(in_code.map(|position| (path.clone(), position.line))));
    }
    Ok(lines)
}

fn taken(name: &str, place: &str) -> Problem {
    Problem::invalid(format!("`{name}` already means something else at {place}")).hint("Choose another name.")
}

impl Rewrite {
    /// `None` if an edit is not at the old name, so that the server must have had another text.
    fn new(before: Arc<Source>, edits: Vec<TextEdit>, old: &str) -> Option<Self> {
        let splice = |TextEdit { range, new_text }| Splice {
            range: before.offset(range.start)..before.offset(range.end),
            text: new_text,
        };
        // gopls also rewords doc comments.
        let mut splices: Vec<_> =
            edits.into_iter().map(splice).filter(|it| !before.is_comment(it.range.start)).collect();
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        splices.dedup();
        let is_at_name = |Splice { range, .. }: &Splice| {
            let text = &before.text;
            text.get(range.clone()).is_some_and(|replaced| replaced.contains(old))
                || text[..range.start].ends_with(old)
                || text[range.end..].starts_with(old)
        };
        let text = splice::apply(&before.text, &splices).filter(|_| splices.iter().all(is_at_name))?;
        Some(Self { after: Arc::new(before.with_text(&text)), before, splices })
    }

    /// Whether the `name` at `offset` is replaced or added to.
    fn touches(&self, offset: usize, name: &str) -> bool {
        self.splices
            .iter()
            .any(|splice| splice.range.start <= offset + name.len() && offset <= splice.range.end)
    }

    /// Where the name at `offset` is afterwards, if it is simply replaced by `new`.
    fn moved(&self, offset: usize, new: &str) -> Option<usize> {
        let index =
            self.splices.iter().position(|splice| splice.range.start == offset && splice.text == new)?;
        Some(
            self.splices[..index]
                .iter()
                .fold(offset, |at, splice| at + splice.text.len() - splice.range.len()),
        )
    }
}
