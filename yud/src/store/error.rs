//! What can go wrong with the database, told apart by what the user can do about it.

use rusqlite::{ErrorCode, ffi};
use rusqlite_migration::MigrationDefinitionError;
use yu_proto::Problem;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the disk that holds the database is full")]
    Full,
    /// SQLite reports a quota or a limit on file size as it does a failing disk.
    #[error("the database's disk is full or failing, or a quota was reached ({0})")]
    Disk(rusqlite::Error),
    #[error("the database is damaged: {0}")]
    Damaged(String),
    #[error("the database was written by a newer yu")]
    TooNew,
    #[error("the database failed: {0}")]
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| (error.code, error.extended_code)) {
            Some((ErrorCode::DiskFull, _)) => Self::Full,
            Some((_, ffi::SQLITE_IOERR_SHMSIZE)) => Self::Full,
            Some((ErrorCode::SystemIoFailure, _)) => Self::Disk(error),
            Some((ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _)) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Sqlite(error),
        }
    }
}

impl From<rusqlite_migration::Error> for StoreError {
    fn from(error: rusqlite_migration::Error) -> Self {
        use rusqlite_migration::Error::{MigrationDefinition, RusqliteError};
        match error {
            RusqliteError { err, .. } => err.into(),
            MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead) => Self::TooNew,
            other => Self::Damaged(other.to_string()),
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let hint = match error {
            StoreError::Full | StoreError::Disk(_) => {
                "Free some disk space, and try again. Nothing was deleted."
            }
            StoreError::Damaged(_) => {
                "Nothing was deleted. To start afresh, run `yuctl daemon stop` and move the yu.db* files aside."
            }
            StoreError::TooNew => "Upgrade yu. The database was left as it is.",
            StoreError::Sqlite(_) => {
                "Check that yu.db and its folder are yours to write. Nothing was deleted."
            }
        };
        let problem = match error {
            StoreError::Full => Problem::exhausted,
            StoreError::Damaged(_) => Problem::data_loss,
            StoreError::Disk(_) | StoreError::TooNew | StoreError::Sqlite(_) => Problem::internal,
        };
        problem(error.to_string()).hint(hint)
    }
}
