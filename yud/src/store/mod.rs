//! The one SQLite database. Every statement is in this module, one file for each group of tables.

mod agents;
mod bill;
mod board;
mod error;
mod grants;
mod knowledge;
mod mail;
mod memory;
mod messages;
mod orders;
mod outbox;
mod parts;
mod pictures;
mod pools;
mod pruning;
mod readings;
mod runs;
mod sessions;
mod shipments;
mod snapshots;
mod stays;
mod submissions;
mod teams;
mod transfers;
mod turns;
mod worktrees;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, Params, Row};
use rusqlite_migration::{M, Migrations};
use tokio::sync::watch;

pub use bill::Spender;
pub use error::StoreError;
pub use knowledge::{KnowledgeBase, Passage, Reading};
pub use messages::Speaker;
pub use orders::Order;
pub use outbox::Delivery;
pub use pools::{BYTES_PER_TOKEN, LastRequest, StoredPool};
pub use readings::{Cue, LinesPooled, LinesRead, PastTask};
pub use shipments::{Docket, Progress};
pub use snapshots::{Change, FolderChange, Keep, Origin, StoredTree, TreeFile, Version};
pub use stays::Stay;
pub use teams::Terms;
pub use turns::OpenTurn;
pub use worktrees::Worktree;

const MIGRATIONS: &[M<'static>] = &[
    M::up(include_str!("migrations/01-runs.sql")),
    M::up(include_str!("migrations/02-pictures.sql")),
    M::up(include_str!("migrations/03-team-runs.sql")),
    M::up(include_str!("migrations/04-memory.sql")),
    M::up(include_str!("migrations/05-knowledge.sql")),
    M::up(include_str!("migrations/06-teams.sql")),
    M::up(include_str!("migrations/07-shipments.sql")),
    M::up(include_str!("migrations/08-outbox.sql")),
    M::up(include_str!("migrations/09-submissions.sql")),
    M::up(include_str!("migrations/10-readings.sql")),
    M::up(include_str!("migrations/11-stays.sql")),
    M::up(include_str!("migrations/12-pool-accounts.sql")),
    M::up(include_str!("migrations/13-mirrored-trees.sql")),
];

pub type Result<T> = std::result::Result<T, StoreError>;

/// A place in a list that starts with the most recently used: the time, and the id that breaks ties.
pub type LastUse = (i64, String);

/// The database, behind its one connection. Calls are synchronous: a commit takes tens of microseconds.
#[derive(Clone)]
pub struct Store {
    connection: Arc<Mutex<Connection>>,
    commits: watch::Sender<()>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let mut connection = connect(path, OpenFlags::default())?;
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON;
             PRAGMA journal_size_limit = 8388608; PRAGMA cache_size = -1000;",
        )?;
        connection.set_prepared_statement_cache_capacity(64);
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(Self::on(connection))
    }

    /// For looking at a database that a daemon may be using. Its schema may be an older one.
    pub fn open_read_only(path: &Path) -> Result<Self> {
        Ok(Self::on(connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?))
    }

    fn on(connection: Connection) -> Self {
        Self { connection: Arc::new(Mutex::new(connection)), commits: watch::Sender::default() }
    }

    /// Changes with each later commit.
    pub fn commits(&self) -> watch::Receiver<()> {
        self.commits.subscribe()
    }

    /// Reads every page, and gives the schema's version if all are sound.
    pub fn check(&self) -> Result<u32> {
        let connection = self.connection.lock();
        match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
            verdict if verdict == "ok" => version(&connection),
            verdict => Err(StoreError::Damaged(verdict.replace('\n', " "))),
        }
    }

    /// Moves the write-ahead log into the database's own file.
    pub fn checkpoint(&self) -> Result<()> {
        Ok(self.connection.lock().query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }

    pub fn read<T>(&self, query: impl FnOnce(&Tables) -> Result<T>) -> Result<T> {
        query(&Tables(&self.connection.lock()))
    }

    /// Like `write`, and leaves nothing of what it deletes in the file or its log.
    pub fn erase(&self, delete: impl FnOnce(&Tables) -> Result<()>) -> Result<()> {
        self.connection.lock().pragma_update(None, "secure_delete", true)?;
        let deleted = self.write(delete);
        self.connection.lock().pragma_update(None, "secure_delete", false)?;
        deleted.and_then(|()| self.checkpoint())
    }

    /// Commits all that `update` does, or none of it.
    pub fn write<T>(&self, update: impl FnOnce(&Tables) -> Result<T>) -> Result<T> {
        self.transact(update)
    }

    /// Like `write`, for an update that can also fail for reasons of its own.
    pub fn transact<T, E: From<StoreError>>(
        &self,
        update: impl FnOnce(&Tables) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let mut connection = self.connection.lock();
        let transaction = connection.transaction().map_err(StoreError::from)?;
        let value = update(&Tables(&transaction))?;
        transaction.commit().map_err(StoreError::from)?;
        // Without a receiver, this does nothing.
        let _ = self.commits.send(());
        Ok(value)
    }
}

/// Refuses a newer or unreadable database before anything is written.
fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let size = |path: &Path| path.metadata().map(|file| file.len()).ok();
    // SQLite would take it for a new database, and delete the log.
    if size(path) == Some(0) && size(&path.with_extension("db-wal")) > Some(0) {
        return Err(StoreError::Damaged("it is empty, and its write-ahead log is not".into()));
    }
    let connection = Connection::open_with_flags(path, flags)?;
    // Otherwise merely closing it would merge the log into it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    version(&connection)?;
    Ok(connection)
}

fn version(connection: &Connection) -> Result<u32> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() { Err(StoreError::TooNew) } else { Ok(version) }
}

/// The tables, while the connection is held.
pub struct Tables<'a>(&'a Connection);

impl Tables<'_> {
    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.changes_any(sql, params).map(drop)
    }

    fn changes_any(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.0.prepare_cached(sql)?.execute(params)? > 0)
    }

    fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.0.prepare_cached(sql)?.exists(params)?)
    }

    /// The first column of the first row.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        self.first(sql, params, |row| Ok(row.get(0)?))
    }

    fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| Ok(row.get(0)?))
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
    fn a_write_that_finds_no_room_says_so_and_works_once_there_is() {
        let store = Store::with_runs(&[]);
        let limit = |pages| store.connection.lock().pragma_update(None, "max_page_count", pages).unwrap();
        let add = || store.write(|tables| tables.add_session("s", &"x".repeat(99_999)));
        limit(1);
        assert_eq!(add().unwrap_err().to_string(), "the disk that holds the database is full");
        limit(999);
        add().unwrap();
    }

    #[test]
    fn the_log_that_a_newer_daemon_left_in_a_crash_is_not_merged() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let newer = Connection::open(&path).unwrap();
        newer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        newer.execute_batch("PRAGMA journal_mode = WAL; PRAGMA user_version = 999").unwrap();
        drop(newer);

        let files = || ["db", "db-wal"].map(|name| std::fs::read(folder.path().join(name)).unwrap());
        let before = files();
        assert!(matches!(Store::open(&path), Err(StoreError::TooNew)));
        assert_eq!(files(), before);
    }

    #[test]
    fn the_log_of_an_emptied_database_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [path, log] = ["yu.db", "yu.db-wal"].map(|name| folder.path().join(name));
        std::fs::write(&path, "").and_then(|()| std::fs::write(&log, "pages")).unwrap();
        assert!(matches!(Store::open(&path), Err(StoreError::Damaged(_))));
        assert_eq!(std::fs::read(log).unwrap(), b"pages");
    }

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
