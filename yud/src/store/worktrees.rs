//! The copies of a workspace in which runs work.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rusqlite::Row;

use super::snapshots::path;
use super::{Result, Tables, now_ms};

#[derive(Debug, Clone)]
pub struct Worktree {
    /// The id of the run that it was made for.
    pub id: String,
    pub root: PathBuf,
    /// The root of the workspace that was copied.
    pub origin: PathBuf,
    /// The commit that was checked out there.
    pub base: Option<String>,
    /// The ignored paths that commands borrow from there.
    pub lent: Vec<PathBuf>,
    pub removed: bool,
}

impl Tables<'_> {
    pub fn save_worktree(&self, worktree: &Worktree) -> Result<()> {
        let Worktree { id, root, origin, base, lent, removed } = worktree;
        let lent: Vec<u8> =
            lent.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        self.execute(
            "INSERT INTO worktrees (id, root, origin, base, lent, removed, made_ms) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT DO UPDATE SET origin = ?3, base = ?4, lent = ?5, removed = ?6",
            (id, root.as_os_str().as_bytes(), origin.as_os_str().as_bytes(), base, lent, removed, now_ms()),
        )
    }

    pub fn worktree(&self, id: &str) -> Result<Option<Worktree>> {
        self.first("SELECT * FROM worktrees WHERE id = ?", [id], read_worktree)
    }

    pub fn unassign_worktree(&self, run: &str) -> Result<()> {
        self.execute("UPDATE runs SET worktree = NULL WHERE id = ?", [run])
    }

    pub fn assign_worktree(&self, run: &str, worktree: &str) -> Result<()> {
        self.execute("UPDATE runs SET worktree = ? WHERE id = ?", (worktree, run))
    }

    pub fn worktree_of(&self, run: &str) -> Result<Option<Worktree>> {
        let sql = "SELECT * FROM worktrees WHERE id = (SELECT worktree FROM runs WHERE id = ?)";
        self.first(sql, [run], read_worktree)
    }

    /// The run of this session whose worktree is still there with changes in it.
    pub fn unapplied_worktree(&self, session: &str) -> Result<Option<String>> {
        let sql = "SELECT runs.id FROM runs JOIN worktrees ON worktrees.id = worktree
                   WHERE session = ? AND NOT removed AND EXISTS (SELECT 1 FROM changes WHERE run = runs.id)
                     AND NOT EXISTS (SELECT 1 FROM runs AS transfer WHERE transfer.target = runs.id AND transfer.outcome = ?)";
        self.value(sql, (session, yu_proto::v1::Outcome::Done as i32))
    }

    /// The worktrees that were made before `time_ms` and are still there.
    pub fn worktrees_before(&self, time_ms: i64) -> Result<Vec<Worktree>> {
        self.all("SELECT * FROM worktrees WHERE NOT removed AND made_ms < ?", [time_ms], read_worktree)
    }
}

fn read_worktree(row: &Row) -> Result<Worktree> {
    let lent: Vec<u8> = row.get("lent")?;
    let lent = lent.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    Ok(Worktree {
        id: row.get("id")?,
        root: path(row, "root")?,
        origin: path(row, "origin")?,
        base: row.get("base")?,
        lent: lent.map(|path| OsStr::from_bytes(path).into()).collect(),
        removed: row.get("removed")?,
    })
}
