//! `yuctl team create`, `list`, `status`, `shutdown` and `delete`

use std::path::PathBuf;

use yu_proto::v1::{
    CreateTeamRequest, DeleteTeamRequest, GetTeamRequest, ListTeamsRequest, ShutDownTeamRequest, Team,
    TeamMember, TeamState,
};

use crate::caller::caller;
use crate::client::{all_pages, call, connect};
use crate::commands::run::Options;
use crate::error::Result;
use crate::render::standing;
use crate::render::text::Line;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
#[command(mut_args(|flag| match flag.get_id().as_str() {
    "agent" | "worktree" => flag.hide(true),
    "budget" => flag.help("Pause the team once it has spent this many US dollars since your last word to it"),
    _ => flag,
}))]
pub struct Create {
    /// What to call the team
    name: String,
    /// Each member's name and agent type, such as lead:plan coder:coding reviewer:review
    #[arg(value_name = "MEMBER:TYPE", required = true)]
    members: Vec<String>,
    /// The folder that the team works in
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    #[command(flatten)]
    options: Options,
}

impl Create {
    pub async fn execute(self, console: &Console) -> Result<()> {
        let member = |written: &String| {
            let (name, agent_type) = written.split_once(':').unwrap_or((written, written));
            TeamMember { name: name.into(), agent_type: agent_type.into(), ..TeamMember::default() }
        };
        let request = CreateTeamRequest {
            name: self.name,
            members: self.members.iter().map(member).collect(),
            caller: Some(caller(&self.workspace)?),
            options: Some(self.options.into()),
        };
        let team = call!(connect().await?, teams.create_team(request)).await?.team.unwrap_or_default();
        show(&team, console)?;
        console.remark(&format!("Give it work with `yuctl team send {} MEMBER TEXT`.", team.name));
        Ok(())
    }
}

pub async fn list(console: &Console) -> Result<()> {
    let all = all_pages!(connect().await?, teams.list_teams(ListTeamsRequest::default()).teams).await?;
    if all.is_empty() {
        console.remark("No teams. `yuctl team create NAME MEMBER:TYPE…` makes one.");
        return Ok(());
    }
    console.show_all(&all, || standing::teams(&all, console.width()))
}

pub async fn status(team: String, console: &Console) -> Result<()> {
    let found = call!(connect().await?, teams.get_team(GetTeamRequest { team })).await?;
    show(&found.team.unwrap_or_default(), console)
}

pub async fn shut_down(team: String, console: &Console) -> Result<()> {
    let request = ShutDownTeamRequest { team };
    let team = call!(connect().await?, teams.shut_down_team(request)).await?.team.unwrap_or_default();
    show(&team, console)?;
    console.remark(&format!(
        "Its work stays in your files. `yuctl team delete {}` removes the team.",
        team.name
    ));
    Ok(())
}

pub async fn delete(team: String, console: &Console) -> Result<()> {
    let request = DeleteTeamRequest { team };
    let team = call!(connect().await?, teams.delete_team(request)).await?.team.unwrap_or_default();
    if team.state() == TeamState::Deleted {
        return console.show(&team, || vec![Line::plain(&format!("Deleted team {}.", team.name))]);
    }
    show(&team, console)?;
    console.remark("It goes once its members have finished their step. `yuctl cancel RUN` cuts one short.");
    Ok(())
}

fn show(team: &Team, console: &Console) -> Result<()> {
    console.show(team, || standing::status(team, console.width()))
}
