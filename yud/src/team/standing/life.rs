//! A team's life: how it is founded, and the moves between its states.

use std::collections::HashSet;

use yu_proto::Problem;
use yu_proto::v1::TeamState::{Active, Creating, Deleted, Deleting, Failed, ShutdownRequested, Unspecified};
use yu_proto::v1::{Team, TeamMember, TeamState};

use super::{ALL, BOARD, DAEMON, USER, mail, member};
use crate::agent::AgentTypes;
use crate::store::{self, Store, Tables, Terms};

const MAX_MEMBERS: usize = 64;
const MAX_NAME_CHARS: usize = 40;

/// Every move that a team can make.
const MOVES: [(TeamState, TeamState); 6] = [
    (Creating, Active),
    (Active, ShutdownRequested),
    (ShutdownRequested, Deleting),
    (Deleting, Deleted),
    (Creating, Failed),
    (Failed, Deleting),
];

/// The only way in which a team's state changes.
pub fn advance(tables: &Tables, team: &str, to: TeamState) -> Result<(), Problem> {
    let team = tables.team(team)?;
    if !MOVES.contains(&(team.state(), to)) {
        return Err(refusal(&team, &format!("cannot move to `{}`", word(to))));
    }
    tables.set_team_state(&team.team, to)?;
    match to {
        ShutdownRequested => mail::notify(tables, &team, "The team is shut down.")?,
        Deleted => tables.empty_team(&team.team)?,
        Unspecified | Creating | Active | Deleting | Failed => {}
    }
    Ok(())
}

/// Says what the team's state rules out, and what can be done in it.
pub(super) fn refusal(team: &Team, consequence: &str) -> Problem {
    let name = &team.name;
    let hint = match team.state() {
        Unspecified | Creating => "Try again in a moment.".into(),
        Active => format!("First shut it down with `yuctl team shutdown {name}`."),
        ShutdownRequested | Failed => {
            format!("`yuctl team delete {name}` is all that is left to do with it.")
        }
        Deleting => "It goes once its members have finished their step.".into(),
        Deleted => "`yuctl team create` makes a new one.".into(),
    };
    Problem::precondition(format!("team {name} is in the state `{}`, and {consequence}", word(team.state())))
        .hint(hint)
}

fn word(state: TeamState) -> String {
    state.as_str_name().trim_start_matches("TEAM_STATE_").to_lowercase()
}

/// A team as the user has asked for it.
pub struct Charter<'a> {
    pub name: &'a str,
    pub members: &'a [TeamMember],
    pub workspace: &'a str,
    pub terms: &'a Terms,
}

impl Charter<'_> {
    /// Returns the id of the team, which is active.
    pub fn found(&self, store: &Store, types: &AgentTypes) -> Result<String, Problem> {
        check_name(self.name, "team")?;
        self.check_members(types)?;
        let team = store::new_id();
        store.transact(|tables| {
            if tables.team_named(self.name)?.is_some() {
                return Err(Problem::exists(format!("there is a team `{}` already", self.name))
                    .hint("Choose another name, or shut that one down and delete it."));
            }
            Ok(tables.add_team(&team, self.name, self.workspace)?)
        })?;
        if let Err(problem) = store.transact(|tables| self.staff(tables, &team)) {
            store.transact(|tables| advance(tables, &team, Failed))?;
            return Err(problem);
        }
        Ok(team)
    }

    fn staff(&self, tables: &Tables, team: &str) -> Result<(), Problem> {
        tables.set_terms(team, self.terms)?;
        for member in self.members {
            let session = store::new_id();
            tables.add_session(&session, self.workspace)?;
            tables.add_member(team, &session, member)?;
        }
        advance(tables, team, Active)
    }

    fn check_members(&self, types: &AgentTypes) -> Result<(), Problem> {
        let choices: Vec<_> =
            types.iter().flatten().filter(|it| member::can_serve(it)).map(|it| it.name.clone()).collect();
        let refuse = |cause: String| {
            let form = "Write each member as NAME:TYPE, with a name of its own.";
            Err(Problem::invalid(cause).hint(format!("{form} The types are: {}.", choices.join(", "))))
        };
        if !(1..=MAX_MEMBERS).contains(&self.members.len()) {
            return refuse(format!("a team has from 1 to {MAX_MEMBERS} members"));
        }
        let mut taken = HashSet::new();
        for TeamMember { name, agent_type, .. } in self.members {
            check_name(name, "member")?;
            if [USER, ALL, BOARD, DAEMON].contains(&name.to_lowercase().as_str()) {
                return refuse(format!("`{name}` is an address that no member can have"));
            }
            if !taken.insert(name.to_lowercase()) {
                return refuse(format!("the member `{name}` is repeated"));
            }
            match types.get(agent_type) {
                Ok(known) if member::can_serve(&known) => {}
                Ok(_) => return refuse(format!("an agent of the type `{agent_type}` cannot be a member")),
                Err(problem) => return refuse(problem.cause),
            }
        }
        Ok(())
    }
}

fn check_name(name: &str, noun: &str) -> Result<(), Problem> {
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        && name.chars().count() <= MAX_NAME_CHARS;
    if is_plain {
        return Ok(());
    }
    let hint = format!("Use at most {MAX_NAME_CHARS} letters and digits, with `-` or `_` between them.");
    Err(Problem::invalid(format!("`{name:.MAX_NAME_CHARS$}` cannot be a {noun}'s name")).hint(hint))
}
