//! Which session a chat or an editor opens.

use std::path::Path;

use yu_proto::Problem;
use yu_proto::v1::{CreateSessionRequest, ListSessionsRequest, Session};

use super::{call, connect};
use crate::caller;

pub enum Choice {
    New,
    Latest,
    Named(String),
}

/// The project's sessions, the most recently used first.
pub async fn recent_sessions(folder: &Path) -> Result<Vec<Session>, Problem> {
    let request = ListSessionsRequest { project: Some(caller::project(folder)?), ..Default::default() };
    connect().await?.list_sessions(request).await
}

pub async fn choose_session(folder: &Path, choice: Choice) -> Result<Session, Problem> {
    let project = caller::project(folder)?;
    match choice {
        Choice::New => {
            let request = CreateSessionRequest { project: Some(project) };
            Ok(call!(connect().await?, sessions.create_session(request)).await?.session.unwrap_or_default())
        }
        Choice::Latest => recent_sessions(folder).await?.into_iter().next().ok_or_else(|| {
            Problem::not_found("this project has no session to continue").hint("Leave out --continue.")
        }),
        Choice::Named(name) => {
            let (session, _) = connect().await?.session(&name).await?;
            // The daemon would say so too, but only after a message has been typed.
            if !Path::new(&project.directory).starts_with(&session.workspace) {
                let cause = format!("session {} belongs to {}", session.session, session.workspace);
                return Err(Problem::invalid(cause).hint("Go to that folder, or name it with --workspace."));
            }
            Ok(session)
        }
    }
}
