//! Standing teams. A member is a session with a mailbox, and mail that wakes it starts an ordinary run there.
//!
//! The rules here read and write tables, and `runs` starts the runs that the tables then call for.

mod bell;
pub mod board;
pub mod life;
pub mod mail;
mod member;
mod tools;

use yu_proto::Problem;
use yu_proto::v1::Team;

pub use bell::Bell;
pub use member::Member;

use crate::config::nearest;
use crate::store::Tables;

/// The addresses that are no member's.
const USER: &str = "user";
const ALL: &str = "all";
const BOARD: &str = "board";
const DAEMON: &str = "yu";

/// Who sends mail or changes the board.
#[derive(Clone, Copy)]
pub enum Author<'a> {
    User,
    Member { name: &'a str, run: &'a str },
}

impl Author<'_> {
    fn name(&self) -> &str {
        match self {
            Self::User => USER,
            Self::Member { name, .. } => name,
        }
    }
}

/// The team with this name or id, without its members.
pub fn find(tables: &Tables, name: &str) -> Result<Team, Problem> {
    let missing =
        || Problem::not_found(format!("there is no team `{name}`")).hint("`yuctl team list` lists them.");
    tables.team_named(name)?.ok_or_else(missing)
}

fn expect_member(tables: &Tables, team: &Team, name: &str) -> Result<(), Problem> {
    let names = tables.member_names(&team.team)?;
    if names.iter().any(|member| member == name) {
        return Ok(());
    }
    let guess =
        nearest(name, names.iter().map(String::as_str)).map(|name| format!("Did you mean `{name}`? "));
    Err(Problem::not_found(format!("team {} has no member `{name}`", team.name)).hint(format!(
        "{}The members are: {}.",
        guess.unwrap_or_default(),
        names.join(", ")
    )))
}

#[cfg(test)]
mod tests;
