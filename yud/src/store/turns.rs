//! The writing calls that are under way, so that what they did can be found after a crash.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use git2::Oid;

use super::snapshots::{oid, origin, path};
use super::{Origin, Result, Tables, count, now_ms};

pub struct OpenTurn {
    pub run: String,
    pub root: PathBuf,
    pub origin: Origin,
    /// The one file that it writes. `None` for a command, which may write any.
    pub path: Option<PathBuf>,
    /// The bytes that it is putting there.
    pub aim: Option<Oid>,
    pub began: SystemTime,
}

impl Tables<'_> {
    pub fn open_turn(&self, run: &str, root: &Path, origin: Origin, path: Option<&Path>) -> Result<()> {
        let path = path.map(|path| path.as_os_str().as_bytes()).unwrap_or_default();
        let sql = "INSERT OR REPLACE INTO turns (run, path, root, origin, began_ms) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, (run, path, root.as_os_str().as_bytes(), origin.name(), now_ms()))
    }

    pub fn aim_turn(&self, run: &str, path: &Path, blob: Oid) -> Result<()> {
        let row = (blob.as_bytes(), run, path.as_os_str().as_bytes());
        self.execute("UPDATE turns SET aim = ? WHERE run = ? AND path = ?", row)
    }

    pub fn close_turn(&self, run: &str, path: Option<&Path>) -> Result<()> {
        let path = path.map(|path| path.as_os_str().as_bytes()).unwrap_or_default();
        self.execute("DELETE FROM turns WHERE run = ? AND path = ?", (run, path))
    }

    pub fn close_all_turns(&self) -> Result<()> {
        self.execute("DELETE FROM turns WHERE true", [])
    }

    pub fn open_turns(&self) -> Result<Vec<OpenTurn>> {
        self.all("SELECT * FROM turns", [], |row| {
            Ok(OpenTurn {
                run: row.get("run")?,
                root: path(row, "root")?,
                origin: origin(row)?,
                path: Some(path(row, "path")?).filter(|path| !path.as_os_str().is_empty()),
                aim: row.get::<_, Option<Vec<u8>>>("aim")?.as_deref().map(oid).transpose()?,
                began: SystemTime::UNIX_EPOCH + Duration::from_millis(count(row, "began_ms")?),
            })
        })
    }
}
