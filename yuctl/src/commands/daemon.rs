//! `yuctl daemon`

use std::process::ExitCode;

use yu_proto::v1::{GetStatusResponse, StopResponse};
use yu_proto::{Paths, Problem};

use crate::client::{Client, connect};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::{table, units};
use crate::terminal::{Console, now_ms};

#[derive(Debug, PartialEq, clap::Subcommand)]
pub enum Daemon {
    /// Show the running daemon, or exit with 1 if there is none
    Status,
    /// Start the daemon, unless it is running
    Start,
    /// Stop the daemon, which interrupts its runs
    Stop,
}

impl Daemon {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let paths = Paths::from_env()?;
        match self {
            Self::Status => {
                let client = Client::connect(&paths).await?.ok_or_else(|| {
                    Problem::unavailable("the daemon is not running")
                        .hint("It starts with the next task, or with `yuctl daemon start`.")
                })?;
                show_status(client.status(), console)?;
            }
            Self::Start => show_status(connect().await?.status(), console)?,
            Self::Stop => match Client::connect(&paths).await? {
                Some(client) => show_stopped(client.stop().await?, console)?,
                None => console.remark("The daemon is not running."),
            },
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show_status(status: &GetStatusResponse, console: &Console) -> Result<()> {
    console.show(status, || {
        let fields = [
            ("pid", status.pid.to_string()),
            ("version", status.version.clone()),
            ("socket", status.socket.clone()),
            ("uptime", units::age(status.started_ms, now_ms())),
            ("active", units::count(status.active_runs as usize, "run")),
        ];
        table::fields(fields.map(|(name, value)| (name, vec![Line::plain(&value)])).into(), console.width())
    })
}

fn show_stopped(stopped: StopResponse, console: &Console) -> Result<()> {
    console.show(&stopped, || {
        vec![Line::plain(&match stopped.interrupted_runs {
            0 => "Stopped the daemon.".to_owned(),
            runs => format!("Stopped the daemon, and interrupted {}.", units::count(runs as usize, "run")),
        })]
    })
}
