//! Standing teams and their members.

use prost::Message;
use rusqlite::Row;
use yu_proto::v1::{Caller, RunKind, RunOptions, Team, TeamMember, TeamMemberState, TeamState};

use super::runs::usage;
use super::{Result, StoreError, Tables, decode};

/// What counts against the budget of the team in the row, for all time.
macro_rules! spent {
    () => {
        "(SELECT total(usd + (SELECT total(usd) FROM unreported WHERE run = runs.id))
          FROM members JOIN runs USING (session) WHERE team = teams.id)"
    };
}

macro_rules! select_teams {
    ($rest:literal) => {
        concat!("SELECT *, ", spent!(), " - attended_usd AS unattended_usd FROM teams ", $rest)
    };
}

macro_rules! select_members {
    ($rest:literal) => {
        concat!(
            "SELECT members.*, total(usd) AS usd,
                    ifnull(sum(hit), 0) AS hit, ifnull(sum(miss), 0) AS miss, ifnull(sum(output), 0) AS output,
                    (SELECT count(*) FROM mailboxes WHERE session = members.session AND run IS NULL) AS unread,
                    (SELECT id FROM runs WHERE session = members.session AND kind = ?1 ORDER BY number DESC) AS run
             FROM members LEFT JOIN runs USING (session) ",
            $rest,
            " GROUP BY members.rowid ORDER BY members.rowid"
        )
    };
}

/// What a team's runs start with, and its limits.
#[derive(Default)]
pub struct Terms {
    /// Without its secrets.
    pub caller: Caller,
    pub options: RunOptions,
    /// Whether the saved key is meant for the server that the team talks to.
    pub may_use_login: bool,
    pub budget_usd: f64,
    pub reply_limit: u32,
}

/// The teams that these methods return have no members; `members` gives those.
impl Tables<'_> {
    pub fn add_team(&self, id: &str, name: &str, workspace: &str) -> Result<()> {
        let sql = "INSERT INTO teams (id, name, state, workspace) VALUES (?, ?, ?, ?)";
        self.execute(sql, (id, name, TeamState::Creating as i32, workspace))
    }

    pub fn team(&self, id: &str) -> Result<Team> {
        self.first(select_teams!("WHERE id = ?"), [id], read_team)?.ok_or_else(|| missing(id))
    }

    /// The team that has this id, or else this name.
    pub fn team_named(&self, name: &str) -> Result<Option<Team>> {
        let sql = select_teams!("WHERE id = ?1 OR (name = ?1 AND state != ?2) ORDER BY id != ?1");
        self.first(sql, (name, TeamState::Deleted as i32), read_team)
    }

    /// Those that are not deleted, by name.
    pub fn teams(&self, after_name: &str, limit: u32) -> Result<Vec<Team>> {
        let sql = select_teams!("WHERE name > ? AND state != ? ORDER BY name LIMIT ?");
        self.all(sql, (after_name, TeamState::Deleted as i32, limit), read_team)
    }

    pub fn set_team_state(&self, team: &str, state: TeamState) -> Result<()> {
        self.execute("UPDATE teams SET state = ? WHERE id = ?", (state as i32, team))
    }

    pub fn set_terms(&self, team: &str, terms: &Terms) -> Result<()> {
        let sql =
            "UPDATE teams SET caller = ?, options = ?, may_use_login = ?, budget_usd = ?, reply_limit = ?
                   WHERE id = ?";
        let (caller, options) = (terms.caller.encode_to_vec(), terms.options.encode_to_vec());
        self.execute(sql, (caller, options, terms.may_use_login, terms.budget_usd, terms.reply_limit, team))
    }

    pub fn terms(&self, team: &str) -> Result<Terms> {
        let terms = self.first("SELECT * FROM teams WHERE id = ?", [team], |row| {
            Ok(Terms {
                caller: decode(row, "caller")?,
                options: decode(row, "options")?,
                may_use_login: row.get("may_use_login")?,
                budget_usd: row.get("budget_usd")?,
                reply_limit: row.get("reply_limit")?,
            })
        })?;
        terms.ok_or_else(|| missing(team))
    }

    /// False if it was paused already.
    pub fn pause_team(&self, team: &str, why: &str) -> Result<bool> {
        self.changes_any("UPDATE teams SET pause = ? WHERE id = ? AND pause = ''", (why, team))
    }

    /// The user has spoken: the pause is over, both limits count from here, and stopped members can be woken.
    pub fn attend_team(&self, team: &str) -> Result<()> {
        self.execute(
            concat!("UPDATE teams SET pause = '', attended_usd = ", spent!(), " WHERE id = ?"),
            [team],
        )?;
        let sql = "UPDATE mailboxes SET depth = 0 WHERE depth AND session IN (SELECT session FROM members WHERE team = ?)";
        self.execute(sql, [team])?;
        let sql = "UPDATE members SET state = ?, cause = '' WHERE team = ? AND state = ?";
        self.execute(sql, (TeamMemberState::Idle as i32, team, TeamMemberState::Stopped as i32))
    }

    /// Leaves the team's id and name, and its members' sessions.
    pub fn empty_team(&self, team: &str) -> Result<()> {
        for table in ["board", "mail", "members"] {
            self.execute(&format!("DELETE FROM {table} WHERE team = ?"), [team])?;
        }
        self.execute("UPDATE teams SET pause = '', attended_usd = 0 WHERE id = ?", [team])?;
        self.set_terms(team, &Terms::default())
    }

    pub fn add_member(&self, team: &str, session: &str, member: &TeamMember) -> Result<()> {
        let sql = "INSERT INTO members (session, team, name, agent_type, state) VALUES (?, ?, ?, ?, ?)";
        self.execute(sql, (session, team, &member.name, &member.agent_type, TeamMemberState::Idle as i32))
    }

    pub fn members(&self, team: &str) -> Result<Vec<TeamMember>> {
        self.all(select_members!("WHERE team = ?2"), (RunKind::Task as i32, team), read_member)
    }

    pub fn member(&self, session: &str) -> Result<Option<TeamMember>> {
        self.first(
            select_members!("WHERE members.session = ?2"),
            (RunKind::Task as i32, session),
            read_member,
        )
    }

    pub fn member_names(&self, team: &str) -> Result<Vec<String>> {
        self.column("SELECT name FROM members WHERE team = ? ORDER BY rowid", [team])
    }

    /// The id of the team, and the name of the member, whose conversation this is.
    pub fn membership(&self, session: &str) -> Result<Option<(String, String)>> {
        let sql = "SELECT team, name FROM members WHERE session = ?";
        self.first(sql, [session], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// False if that changes nothing.
    pub fn set_member_state(&self, session: &str, state: TeamMemberState, cause: &str) -> Result<bool> {
        let sql =
            "UPDATE members SET state = ?1, cause = ?2 WHERE session = ?3 AND (state, cause) != (?1, ?2)";
        self.changes_any(sql, (state as i32, cause, session))
    }

    /// Notes that the user is told of the result at `seq` in the run's log. False if they were before.
    pub fn mark_reported(&self, session: &str, run: &str, seq: u64) -> Result<bool> {
        let sql = "UPDATE members SET reported_run = ?1, reported_seq = ?2
                   WHERE session = ?3 AND (reported_run, reported_seq) != (?1, ?2)";
        self.changes_any(sql, (run, seq.cast_signed(), session))
    }
}

fn missing(team: &str) -> StoreError {
    StoreError::Damaged(format!("team {team} is missing"))
}

fn read_team(row: &Row) -> Result<Team> {
    Ok(Team {
        team: row.get("id")?,
        name: row.get("name")?,
        state: row.get("state")?,
        workspace: row.get("workspace")?,
        members: Vec::new(),
        pause: row.get("pause")?,
        unattended_usd: row.get("unattended_usd")?,
        budget_usd: row.get("budget_usd")?,
        reply_limit: row.get("reply_limit")?,
    })
}

fn read_member(row: &Row) -> Result<TeamMember> {
    Ok(TeamMember {
        name: row.get("name")?,
        agent_type: row.get("agent_type")?,
        state: row.get("state")?,
        cause: row.get("cause")?,
        unread: row.get("unread")?,
        session: row.get("session")?,
        run: row.get::<_, Option<_>>("run")?.unwrap_or_default(),
        usage: Some(usage(row)?),
    })
}
