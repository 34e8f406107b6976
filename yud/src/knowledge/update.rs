//! Making the index mirror the tree.

use std::collections::HashMap;
use std::path::PathBuf;

use git2::Oid;
use tokio::task::{block_in_place, yield_now};
use yu_proto::v1::IndexKnowledgeResponse;

use super::source::{self, Format};
use crate::store::{self, KnowledgeBase, Reading, Tables};
use crate::workspace::{Contents, Files, Look, Tree, Workspace};

/// Every run needs the database, so one commit takes only this much text, or this many files.
const BATCH_BYTES: usize = 256 << 10;
const BATCH_FILES: usize = 100;

/// A file with the contents that the index should have of it, if any.
type Chore = (PathBuf, Option<Oid>);

/// Builds the index if need be. What was done is kept if this is cancelled.
pub async fn update(
    tree: &Tree,
    look: Look,
    progress: impl Fn(IndexKnowledgeResponse),
) -> store::Result<KnowledgeBase> {
    let _alone = tree.mirroring.lock().await;
    let (store, workspace) = (tree.blobs().store(), tree.workspace());
    let fingerprint = tree.catch_up(look).await?;
    let base = match store.read(|tables| tables.knowledge_base(workspace.root()))? {
        Some(base) if look == Look::WhereTouched && base.fingerprint == Some(fingerprint.into()) => {
            return Ok(base);
        }
        Some(base) => base,
        None => store.write(|tables| tables.add_knowledge_base(workspace.root()))?,
    };
    let since = base.fingerprint.filter(|_| look == Look::WhereTouched);
    let contents = tree.contents(since, |path| Format::of(path).is_some()).await?;
    let fingerprint = contents.fingerprint;
    let chores = block_in_place(|| {
        store
            .read(|tables| known(tables, base, &contents))
            .map(|known| chores(workspace, look, contents, known))
    })?;

    let (files, total) = (Files::new(workspace.clone()), chores.len() as u32);
    let (mut left, mut is_exact) = (chores.into_iter(), true);
    while left.len() > 0 {
        progress(IndexKnowledgeResponse { done: total - left.len() as u32, total });
        block_in_place(|| {
            let batch = read_batch(&files, &mut left, &mut is_exact);
            store.write(|tables| {
                tables.set_knowledge_fingerprint(base, None)?;
                tables.set_knowledge(base, &batch)
            })
        })?;
        yield_now().await;
    }
    store.write(|tables| tables.set_knowledge_fingerprint(base, is_exact.then_some(fingerprint.into())))?;
    progress(IndexKnowledgeResponse { done: total, total });
    Ok(base)
}

/// What the index has of these files; of all, if they are the whole tree.
fn known(tables: &Tables, base: KnowledgeBase, contents: &Contents) -> store::Result<HashMap<PathBuf, Oid>> {
    if contents.is_whole {
        return tables.knowledge_files(base);
    }
    let mut known = HashMap::new();
    for (_, path) in &contents.files {
        known.extend(tables.knowledge_file(base, path)?.map(|blob| (path.clone(), blob)));
    }
    Ok(known)
}

/// The tree also holds files that are ignored, such as those that git tracks or that an agent wrote.
fn chores(
    workspace: &Workspace,
    look: Look,
    contents: Contents,
    mut known: HashMap<PathBuf, Oid>,
) -> Vec<Chore> {
    let (mut is_ignored, mut chores) = (workspace.ignores(), Vec::new());
    for (blob, path) in contents.files {
        let indexed = known.remove(&path);
        // Reading every folder's rules takes longer than a search may.
        if indexed == blob && look == Look::WhereTouched {
            continue;
        }
        let wanted = blob.filter(|_| !is_ignored(&path));
        if wanted != indexed {
            chores.push((path, wanted));
        }
    }
    chores.extend(known.into_keys().map(|path| (path, None)));
    // Shallow files first: they are the likeliest to matter when a word is too common to rank all that hold it.
    chores.sort_by_cached_key(|(path, _)| (path.iter().count(), path.clone()));
    chores
}

/// Clears `is_exact` if a file has changed again since the tree saw it.
fn read_batch(
    files: &Files,
    chores: &mut impl Iterator<Item = Chore>,
    is_exact: &mut bool,
) -> Vec<(PathBuf, Option<Reading>)> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES
        && batch.len() < BATCH_FILES
        && let Some((path, wanted)) = chores.next()
    {
        let reading = wanted.and_then(|blob| source::read(files, &path, blob));
        *is_exact &= reading.as_ref().map(|reading| reading.blob) == wanted;
        let passages = reading.iter().flat_map(|reading| reading.passages.iter().flatten());
        bytes += passages.map(|passage| passage.text.len()).sum::<usize>();
        batch.push((path, reading));
    }
    batch
}
