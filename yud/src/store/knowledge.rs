//! Each workspace's knowledge base: the files that were read, and their passages.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::Oid;
use yu_proto::v1::{GetKnowledgeStatusResponse, SkippedFile};

use super::snapshots::{oid, path};
use super::{Result, Tables};

/// A passage's row id is its file's id, followed by its line in this many bits.
const LINE_BITS: u32 = 22;
/// How much more a word counts in a heading than in the text.
const HEADING_WEIGHT: f64 = 3.0;
const MAX_LISTED_SKIPS: u32 = 20;

#[derive(Debug, Clone, Copy)]
pub struct KnowledgeBase {
    id: i64,
    pub fingerprint: Option<i64>,
}

impl KnowledgeBase {
    fn table(self) -> String {
        format!("passages_{}", self.id)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    pub heading: String,
    /// Where the text starts, from 1. No two passages of a file start on one line.
    pub line: u32,
    pub text: String,
}

/// A file as it was read.
pub struct Reading {
    pub blob: Oid,
    /// Or why it was left out.
    pub passages: std::result::Result<Vec<Passage>, &'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PassageId(i64);

impl Tables<'_> {
    pub fn knowledge_base(&self, root: &Path) -> Result<Option<KnowledgeBase>> {
        let sql = "SELECT id, fingerprint FROM knowledge_bases WHERE root = ?";
        self.first(sql, [root.as_os_str().as_bytes()], |row| {
            Ok(KnowledgeBase { id: row.get(0)?, fingerprint: row.get(1)? })
        })
    }

    pub fn add_knowledge_base(&self, root: &Path) -> Result<KnowledgeBase> {
        self.execute("INSERT INTO knowledge_bases (root) VALUES (?)", [root.as_os_str().as_bytes()])?;
        let base = KnowledgeBase { id: self.0.last_insert_rowid(), fingerprint: None };
        let columns = "heading, text, tokenize = 'porter unicode61 remove_diacritics 2'";
        // By default FTS5 rewrites its index each time that has grown fourfold, which large projects feel.
        self.0.execute_batch(&format!(
            "CREATE VIRTUAL TABLE {0} USING fts5 ({columns});
             INSERT INTO {0} ({0}, rank) VALUES ('automerge', 16), ('crisismerge', 64);",
            base.table()
        ))?;
        Ok(base)
    }

    pub fn set_knowledge_fingerprint(&self, base: KnowledgeBase, fingerprint: Option<i64>) -> Result<()> {
        self.execute("UPDATE knowledge_bases SET fingerprint = ? WHERE id = ?", (fingerprint, base.id))
    }

    pub fn knowledge_files(&self, base: KnowledgeBase) -> Result<HashMap<PathBuf, Oid>> {
        let files = self.all("SELECT path, blob FROM knowledge_files WHERE base = ?", [base.id], |row| {
            Ok((path(row, "path")?, oid(&row.get::<_, Vec<u8>>(1)?)?))
        })?;
        Ok(files.into_iter().collect())
    }

    pub fn knowledge_file(&self, base: KnowledgeBase, path: &Path) -> Result<Option<Oid>> {
        let sql = "SELECT blob FROM knowledge_files WHERE base = ? AND path = ?";
        self.first(sql, (base.id, path.as_os_str().as_bytes()), |row| oid(&row.get::<_, Vec<u8>>(0)?))
    }

    /// Replaces what is known of these files. One without a reading is removed.
    pub fn set_knowledge(&self, base: KnowledgeBase, files: &[(PathBuf, Option<Reading>)]) -> Result<()> {
        // FTS5 writes a new segment whenever row ids go down, so all old rows go before the new ones come.
        for (path, _) in files {
            let sql = "DELETE FROM knowledge_files WHERE base = ? AND path = ? RETURNING id";
            let file = (base.id, path.as_os_str().as_bytes());
            if let Some(id) = self.first(sql, file, |row| Ok(row.get::<_, i64>(0)?))? {
                let sql = format!("DELETE FROM {} WHERE rowid >= ? AND rowid < ?", base.table());
                self.execute(&sql, (id << LINE_BITS, (id + 1) << LINE_BITS))?;
            }
        }
        let mut read = files.iter().filter_map(|(path, reading)| Some((path, reading.as_ref()?)));
        read.try_for_each(|(path, reading)| self.add_reading(base, path, reading))
    }

    fn add_reading(&self, base: KnowledgeBase, path: &Path, reading: &Reading) -> Result<()> {
        let (passages, skipped) =
            (reading.passages.as_deref().unwrap_or(&[]), reading.passages.as_ref().err());
        self.execute(
            "INSERT INTO knowledge_files (base, path, blob, passages, skipped) VALUES (?, ?, ?, ?, ?)",
            (base.id, path.as_os_str().as_bytes(), reading.blob.as_bytes(), passages.len() as i64, skipped),
        )?;
        let first = self.0.last_insert_rowid() << LINE_BITS;
        let sql = format!("INSERT INTO {} (rowid, heading, text) VALUES (?, ?, ?)", base.table());
        let mut insert = self.0.prepare_cached(&sql)?;
        for Passage { heading, line, text } in passages {
            insert.execute((first + i64::from(*line), heading, text))?;
        }
        Ok(())
    }

    /// Whether more than `count` passages match the FTS5 expression.
    pub fn matches_more_than(&self, base: KnowledgeBase, expression: &str, count: u32) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {}(?) LIMIT 1 OFFSET ?", base.table());
        self.exists(&sql, (expression, count))
    }

    /// The best `limit` among the first `ranked` passages that match the FTS5 expression.
    pub fn best_passages(
        &self,
        base: KnowledgeBase,
        expression: &str,
        ranked: u32,
        limit: u32,
    ) -> Result<Vec<PassageId>> {
        let sql = format!(
            "SELECT id FROM (SELECT rowid AS id, bm25({0}, {HEADING_WEIGHT:?}) AS score FROM {0}(?) LIMIT ?)
             ORDER BY score, id LIMIT ?",
            base.table()
        );
        self.all(&sql, (expression, ranked, limit), |row| Ok(PassageId(row.get(0)?)))
    }

    /// A passage and its file, with `mark` before and after each word of its text that the expression matches.
    pub fn marked_passage(
        &self,
        base: KnowledgeBase,
        id: PassageId,
        expression: &str,
        mark: char,
    ) -> Result<Option<(PathBuf, Passage)>> {
        let sql = format!(
            "SELECT heading, highlight({0}, 1, ?3, ?3), (SELECT path FROM knowledge_files WHERE id = ?4) AS path
             FROM {0}(?1) WHERE rowid = ?2",
            base.table()
        );
        let line = (id.0 % (1 << LINE_BITS)) as u32;
        self.first(&sql, (expression, id.0, mark.to_string(), id.0 >> LINE_BITS), |row| {
            Ok((path(row, "path")?, Passage { heading: row.get(0)?, line, text: row.get(1)? }))
        })
    }

    pub fn knowledge_status(&self, base: KnowledgeBase) -> Result<GetKnowledgeStatusResponse> {
        let sql = "SELECT path, skipped FROM knowledge_files WHERE base = ? AND skipped NOT NULL ORDER BY path LIMIT ?";
        let first_skipped = self.all(sql, (base.id, MAX_LISTED_SKIPS), |row| {
            Ok(SkippedFile { path: path(row, "path")?.to_string_lossy().into(), reason: row.get(1)? })
        })?;
        let sql = "SELECT count(*) - count(skipped), ifnull(sum(passages), 0), count(skipped)
                   FROM knowledge_files WHERE base = ?";
        let (files, passages, skipped) =
            self.first(sql, [base.id], |row| Ok(row.try_into()?))?.unwrap_or_default();
        Ok(GetKnowledgeStatusResponse {
            indexed: true,
            files,
            passages,
            skipped,
            first_skipped,
            ..Default::default()
        })
    }

    /// Removes the knowledge of the workspaces whose tree has been forgotten.
    pub(super) fn prune_knowledge(&self) -> Result<()> {
        let sql = "DELETE FROM knowledge_bases WHERE root NOT IN (SELECT root FROM trees) RETURNING id";
        let gone = self.all(sql, [], |row| Ok(KnowledgeBase { id: row.get(0)?, fingerprint: None }))?;
        gone.into_iter()
            .try_for_each(|base| Ok(self.0.execute_batch(&format!("DROP TABLE {}", base.table()))?))
    }
}
