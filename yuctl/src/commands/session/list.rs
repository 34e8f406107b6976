//! `yuctl session list` and `yuctl session search`

use std::path::Path;

use clap::value_parser;
use tonic::Code;
use yu_proto::v1::ListSessionsRequest;

use crate::caller;
use crate::client::connect;
use crate::error::Result;
use crate::render::session;
use crate::terminal::{Console, now_ms};

#[derive(Debug, PartialEq, clap::Args)]
pub struct Scope {
    /// Those of every project
    #[arg(short, long)]
    all: bool,
    /// At most this many
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    limit: u32,
}

impl Scope {
    pub async fn list(self, search: String, console: &Console) -> Result<()> {
        let mut client = connect().await?;
        let project = caller::project(Path::new(".")).ok().filter(|_| !self.all);
        let mut request =
            ListSessionsRequest { project, search, page_size: self.limit, ..Default::default() };
        let sessions = match client.list_sessions(request.clone()).await {
            // The folder is no workspace, as the home folder is not.
            Err(problem) if problem.code == Code::InvalidArgument => {
                request.project = None;
                client.list_sessions(request.clone()).await?
            }
            listed => listed?,
        };
        if sessions.is_empty() {
            let none =
                if request.search.is_empty() { "No sessions yet" } else { "No session has those words" };
            let place = request.project.map_or("", |_| " in this project. --all looks in every project");
            console.remark(&format!("{none}{place}."));
            return Ok(());
        }
        console.show_all(&sessions, || session::listing(&sessions, now_ms(), console.width()))
    }
}
