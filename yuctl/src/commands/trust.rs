//! `yuctl trust`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use yu_proto::v1::{GetTrustRequest, GetTrustResponse, RevokeTrustRequest, TrustRequest};

use crate::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{table, theme};
use crate::terminal::{Console, Keyboard};

#[derive(Debug, PartialEq, clap::Args)]
pub struct Trust {
    /// The project's folder
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Take back the trust, and the command prefixes approved in this project
    #[arg(long)]
    revoke: bool,
}

impl Trust {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let project = Some(caller::project(self.workspace.as_deref().unwrap_or(Path::new(".")))?);
        let mut client = connect().await?;
        if self.revoke {
            call!(client, approvals.revoke_trust(RevokeTrustRequest { project: project.clone() })).await?;
        }
        let mut trust =
            call!(client, approvals.get_trust(GetTrustRequest { project: project.clone() })).await?;
        if !self.revoke && !trust.trusted && !trust.programs.is_empty() {
            if let Some(keyboard) = Keyboard::listen() {
                console.tell(&describe(&trust, console.width()));
                console.tell(&[Line::styled("Let this project run these? [y/N]", theme::WARN.bold())]);
                if !keyboard
                    .line()
                    .await
                    .is_some_and(|line| ["y", "yes"].contains(&line.trim().to_lowercase().as_str()))
                {
                    return Ok(ExitCode::FAILURE);
                }
            }
            call!(client, approvals.trust(TrustRequest { project, digest: trust.digest.clone() })).await?;
            trust.trusted = true;
        }
        console.show(&trust, || describe(&trust, console.width()))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(trust: &GetTrustResponse, width: usize) -> Vec<Line> {
    let lines = |texts: &[String]| texts.iter().flat_map(|text| Line::each(text, theme::PLAIN)).collect();
    let state = match (trust.programs.is_empty(), trust.trusted) {
        (true, _) => "its settings start no program",
        (false, true) => "trusted, until its settings change",
        (false, false) => "not trusted",
    };
    let fields = vec![
        ("project", vec![Line::plain(&trust.workspace)]),
        ("runs", lines(&trust.programs)),
        ("approved", lines(&trust.approved_prefixes)),
        ("state", vec![Line::plain(state)]),
    ];
    table::fields(fields, width)
}
