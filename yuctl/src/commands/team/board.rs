//! `yuctl team task`

use yu_proto::v1::{
    BoardEdit, BoardIds, BoardStatus, ClaimBoardTaskRequest, CreateBoardTaskRequest, DeleteBoardTaskRequest,
    GetBoardTaskRequest, ListBoardTasksRequest, UpdateBoardTaskRequest,
};

use super::Name;
use crate::caller;
use crate::client::{Client, all_pages, call, connect};
use crate::error::Result;
use crate::render::standing;
use crate::render::text::Line;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Args)]
pub struct Board {
    #[command(flatten)]
    name: Name,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, PartialEq, clap::Subcommand)]
enum Action {
    /// Put a task on the board
    Create {
        /// One line
        #[arg(required = true)]
        subject: Vec<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// List the tasks, oldest first
    List,
    /// Show a task
    Get(Id),
    /// Change a task; completing it wakes those who waited on it
    Update {
        #[command(flatten)]
        task: Id,
        /// One line
        #[arg(long)]
        subject: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Give a task to a member, unless another has it
    Claim {
        #[command(flatten)]
        task: Id,
        /// Its owner to be
        member: String,
    },
    /// Take a task off the board
    Delete(Id),
}

#[derive(Debug, PartialEq, clap::Args)]
struct Id {
    /// The task's id
    id: String,
}

#[derive(Debug, PartialEq, clap::Args)]
struct Fields {
    /// What the subject leaves out
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// How far it has come
    #[arg(long)]
    status: Option<Status>,
    /// The member who is woken when it can start; '' for nobody
    #[arg(long, value_name = "MEMBER")]
    owner: Option<String>,
    /// The tasks that must be completed first; '' for none
    #[arg(long, value_name = "ID,…", value_delimiter = ',', aliases = ["depends-on", "blocked-by"])]
    after: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Status {
    Pending,
    #[value(alias = "in-progress")]
    InProgress,
    #[value(alias = "done")]
    Completed,
}

impl Fields {
    fn edit(self, subject: Option<String>) -> Option<BoardEdit> {
        let status = match self.status {
            None => BoardStatus::Unspecified,
            Some(Status::Pending) => BoardStatus::Pending,
            Some(Status::InProgress) => BoardStatus::InProgress,
            Some(Status::Completed) => BoardStatus::Completed,
        };
        let after =
            self.after.map(|ids| BoardIds { ids: ids.into_iter().filter(|id| !id.is_empty()).collect() });
        Some(BoardEdit {
            subject,
            description: self.description,
            status: status.into(),
            owner: self.owner,
            after,
        })
    }
}

impl Board {
    pub async fn execute(self, console: &Console) -> Result<()> {
        let (mut client, team, caller) =
            (connect().await?, self.name.team, Some(caller::without_directory()));
        let task = match self.action {
            Action::List => return list(client, team, console).await,
            Action::Create { subject, fields } => {
                let request =
                    CreateBoardTaskRequest { team, edit: fields.edit(Some(subject.join(" "))), caller };
                call!(client, teams.create_board_task(request)).await?.task
            }
            Action::Get(Id { id }) => {
                let request = GetBoardTaskRequest { team, id };
                call!(client, teams.get_board_task(request)).await?.task
            }
            Action::Update { task: Id { id }, subject, fields } => {
                let request = UpdateBoardTaskRequest { team, id, edit: fields.edit(subject), caller };
                call!(client, teams.update_board_task(request)).await?.task
            }
            Action::Claim { task: Id { id }, member } => {
                let request = ClaimBoardTaskRequest { team, id, member, caller };
                call!(client, teams.claim_board_task(request)).await?.task
            }
            Action::Delete(Id { id }) => {
                let request = DeleteBoardTaskRequest { team, id, caller };
                let task = call!(client, teams.delete_board_task(request)).await?.task.unwrap_or_default();
                return console.show(&task, || vec![Line::plain(&format!("Deleted task {}.", task.id))]);
            }
        };
        let task = task.unwrap_or_default();
        console.show(&task, || standing::task(&task, console.width()))
    }
}

async fn list(mut client: Client, team: String, console: &Console) -> Result<()> {
    let request = ListBoardTasksRequest { team, ..Default::default() };
    let all = all_pages!(client, teams.list_board_tasks(request).tasks).await?;
    if all.is_empty() {
        console.remark("The board is empty.");
        return Ok(());
    }
    console.show_all(&all, || standing::board(&all, console.width()))
}
