//! Team runs, and their members' parts in them.

use yu_proto::v1::{RunKind, RunState};

use super::{Result, Tables, now_ms};

impl Tables<'_> {
    pub fn team_record(&self, run: &str) -> Result<Option<String>> {
        self.value("SELECT record FROM team_runs WHERE run = ?", [run])
    }

    pub fn save_team_record(&self, run: &str, record: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO team_runs VALUES (?, ?)", (run, record))
    }

    /// Hands `session` over to the team run, and gives the part the steering that the team has had.
    pub fn add_part(&self, part: &str, session: &str, team_run: &str) -> Result<()> {
        self.execute("UPDATE sessions SET run = ?, title = '' WHERE id = ?", (team_run, session))?;
        self.execute(
            "INSERT INTO runs (id, session, part_of, kind, state, title, started_ms) VALUES (?, ?, ?, ?, ?, '', ?)",
            (part, session, team_run, RunKind::Part as i32, RunState::Ended as i32, now_ms()),
        )?;
        let sql =
            "INSERT INTO steering (run, text) SELECT ?, text FROM steering WHERE run = ? ORDER BY number";
        self.execute(sql, (part, team_run))
    }

    pub fn parts(&self, team_run: &str) -> Result<Vec<String>> {
        self.column("SELECT id FROM runs WHERE part_of = ? ORDER BY number", [team_run])
    }

    /// A parked team run of this session whose members' worktrees are still there.
    pub fn parked_team_run(&self, session: &str) -> Result<Option<String>> {
        let sql = "SELECT team.id FROM runs AS team JOIN runs AS part ON part.part_of = team.id
                   JOIN worktrees ON worktrees.id = part.id WHERE team.session = ? AND team.state = ? AND NOT removed";
        self.value(sql, (session, RunState::Parked as i32))
    }

    /// Takes from the team's steering what at least one member has heard.
    pub fn remove_heard_steering(&self, team_run: &str) -> Result<()> {
        let sql = "DELETE FROM steering WHERE run = ?1 AND EXISTS (
            SELECT 1 FROM runs WHERE part_of = ?1 AND NOT EXISTS (
                SELECT 1 FROM steering AS copy WHERE copy.run = runs.id AND copy.text = steering.text))";
        self.execute(sql, [team_run])
    }

    pub fn forget_changes(&self, part: &str) -> Result<()> {
        self.execute("DELETE FROM changes WHERE run = ?", [part])?;
        self.execute("DELETE FROM folder_changes WHERE run = ?", [part])
    }
}
