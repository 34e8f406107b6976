//! The one SQLite database. Every statement is in this module, one file for each group of tables.

mod bill;
mod grants;
mod messages;
mod orders;
mod pools;
mod pruning;
mod runs;
mod sessions;
mod snapshots;
mod transfers;
mod turns;
mod worktrees;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Params, Row};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use yu_proto::Problem;

pub use bill::{Breakdown, Spender};
pub use messages::Speaker;
pub use orders::Order;
pub use pools::{BYTES_PER_TOKEN, LastRequest, StoredPool};
pub use snapshots::{Change, FolderChange, Origin, TreeFile, TreeId, Version};
pub use turns::OpenTurn;
pub use worktrees::Worktree;

const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("schema.sql"))];

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the database holds a damaged record: {0}")]
    Damaged(String),
    #[error("the database was written by a newer yu")]
    TooNew,
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let hint = match &error {
            StoreError::TooNew => "Upgrade yu. The database was left as it is.",
            StoreError::Sqlite(sqlite) if sqlite.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
                "Free some disk space, and try again. Nothing was deleted."
            }
            _ => {
                "Check the disk. Nothing was deleted: to start afresh, stop the daemon and move yu.db aside."
            }
        };
        Problem::internal(error.to_string()).hint(hint)
    }
}

/// The database, behind its one connection. Calls are synchronous: a commit takes tens of microseconds.
#[derive(Clone)]
pub struct Store(Arc<Mutex<Connection>>);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let mut connection = Connection::open(path)?;
        // Asked before anything is written, so that a newer or damaged database stays untouched.
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version as usize > MIGRATIONS.len() {
            return Err(StoreError::TooNew);
        }
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON;
             PRAGMA journal_size_limit = 8388608;",
        )?;
        connection.set_prepared_statement_cache_capacity(64);
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => StoreError::Sqlite(err),
            rusqlite_migration::Error::MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead) => {
                StoreError::TooNew
            }
            other => StoreError::Damaged(other.to_string()),
        })?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    pub fn read<T>(&self, query: impl FnOnce(&Tables) -> Result<T>) -> Result<T> {
        query(&Tables(&self.0.lock()))
    }

    /// Commits all that `update` does, or none of it.
    pub fn write<T>(&self, update: impl FnOnce(&Tables) -> Result<T>) -> Result<T> {
        let mut connection = self.0.lock();
        let transaction = connection.transaction()?;
        let value = update(&Tables(&transaction))?;
        transaction.commit()?;
        Ok(value)
    }
}

/// The tables, while the connection is held.
pub struct Tables<'a>(&'a Connection);

impl Tables<'_> {
    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.0.prepare_cached(sql)?.query_and_then(params, read)?.next().transpose()
    }
}

/// A fresh id for a run or a session: short enough to type, without look-alike letters.
pub fn new_id() -> String {
    const ALPHABET: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
    (0..10).map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())])).collect()
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// SQLite's integers are signed; no count comes near the difference.
fn count(row: &Row, column: &str) -> Result<u64> {
    Ok(row.get::<_, i64>(column)?.cast_unsigned())
}

fn decode<T: prost::Message + Default>(row: &Row, column: &str) -> Result<T> {
    T::decode(row.get::<_, Vec<u8>>(column)?.as_slice())
        .map_err(|error| StoreError::Damaged(error.to_string()))
}

#[cfg(test)]
impl Store {
    /// An empty database that holds the given runs.
    pub fn with_runs(runs: &[&str]) -> Self {
        let store = Self::open(Path::new(":memory:")).unwrap();
        let add = |tables: &Tables, run| {
            tables.add_session(run, "/work")?;
            tables.add_run(run, run, yu_proto::v1::RunKind::Task, "task")
        };
        store.write(|tables| runs.iter().copied().try_for_each(|run| add(tables, run))).unwrap();
        store
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_or_damaged_database_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let (newer, damaged) = (folder.path().join("newer"), folder.path().join("damaged"));
        Connection::open(&newer).unwrap().pragma_update(None, "user_version", 999).unwrap();
        std::fs::write(&damaged, "not a database ".repeat(100)).unwrap();

        for (path, cause) in [(newer, "written by a newer yu"), (damaged, "not a database")] {
            let before = std::fs::read(&path).unwrap();
            let error = Store::open(&path).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
            assert_eq!(std::fs::read(&path).unwrap(), before);
        }
    }
}
