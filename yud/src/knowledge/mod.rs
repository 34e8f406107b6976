//! Full-text search over a workspace's documents and doc comments. `docs/knowledge.md` says what users can expect.
//!
//! The index mirrors the workspace's [`Tree`], and catches up with it before each search. A `source` file is cut
//! into passages by `documents` or `comments`; a `query` finds them, and a `hit` shows one.

mod camel_case;
mod cjk;
mod comments;
mod documents;
mod hit;
mod passages;
mod query;
mod source;
#[cfg(test)]
mod tests;
mod update;

use std::path::PathBuf;

use tokio::task::block_in_place;
use yu_proto::v1::{GetKnowledgeStatusResponse, KnowledgeHit};

pub use query::Query;
pub use update::update;

use crate::store::{self, KnowledgeBase, Tables};
use crate::workspace::{Look, Tree};

const DEFAULT_HITS: u32 = 10;
const MAX_HITS: u32 = 100;
/// Ranking takes over a microsecond for each passage, and a word that more of them hold says little.
const MAX_RANKED: u32 = 3000;

/// The best passages of the files as they now are. A `limit` of 0 is the default.
pub async fn search(tree: &Tree, query: &Query, limit: u32) -> store::Result<Vec<KnowledgeHit>> {
    let limit = if limit == 0 { DEFAULT_HITS } else { limit.min(MAX_HITS) };
    let find_after = async |look| {
        let base = update(tree, look, |_| ()).await?;
        block_in_place(|| tree.blobs().store().read(|tables| find(tables, base, query, limit)))
    };
    let mut found = find_after(Look::WhereTouched).await?;
    // A watcher can miss a change, and not every ignore rule is in a watched file.
    let paths: Vec<_> = found.iter().map(|(path, _)| path.clone()).collect();
    if tree.has_missed(&paths).await? || paths.iter().map(PathBuf::as_path).any(tree.workspace().ignores()) {
        found = find_after(Look::Everywhere).await?;
    }
    Ok(found.into_iter().map(|(_, hit)| hit).collect())
}

fn find(
    tables: &Tables,
    base: KnowledgeBase,
    query: &Query,
    limit: u32,
) -> store::Result<Vec<(PathBuf, KnowledgeHit)>> {
    for (expression, partial) in [(query.all_words(), false), (query.any_word(), true)] {
        let Some(expression) = expression else { continue };
        let mut best = Vec::new();
        // With too many to rank, those that have the words in a heading get the first chance.
        if !partial && tables.matches_more_than(base, &expression, MAX_RANKED)? {
            best = tables.best_passages(base, &query::in_heading(&expression), MAX_RANKED, limit)?;
        }
        if best.len() < limit as usize {
            let ranked = if partial { u32::MAX } else { MAX_RANKED };
            let mut others = tables.best_passages(base, &expression, ranked, limit)?;
            others.retain(|id| !best.contains(id));
            best.extend(others.into_iter().take(limit as usize - best.len()));
        }
        let mut found = Vec::new();
        for id in best {
            if let Some((path, passage)) = tables.marked_passage(base, id, &expression, hit::MARK)? {
                let hit = KnowledgeHit { partial, ..hit::describe(&path, &passage) };
                found.push((path, hit));
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}

/// Brings an index that exists up to date, unless someone else is at that.
pub async fn status(tree: &Tree) -> store::Result<GetKnowledgeStatusResponse> {
    let (store, root) = (tree.blobs().store(), tree.workspace().root());
    let updating = tree.mirroring.try_lock().is_err();
    let mut status = GetKnowledgeStatusResponse::default();
    if let Some(base) = store.read(|tables| tables.knowledge_base(root))? {
        if !updating {
            update(tree, Look::Everywhere, |_| ()).await?;
        }
        status = store.read(|tables| tables.knowledge_status(base))?;
    }
    Ok(GetKnowledgeStatusResponse { workspace: root.to_string_lossy().into(), updating, ..status })
}
