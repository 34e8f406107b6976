//! `yuctl service`

use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use yu_proto::{Paths, Problem};

use crate::client::{Client, launch};
use crate::error::Result;
use crate::render::text::Line;
use crate::systemd::{self, LISTEN, SERVICE, SOCKET, Units};
use crate::terminal::Console;

const RELOAD: &[&str] = &["daemon-reload"];

#[derive(Debug, PartialEq, clap::Subcommand)]
pub enum Service {
    /// Write the systemd user units, so that systemd starts and watches the daemon
    Install,
    /// Stop the daemon if it is idle, and remove the units
    Uninstall,
}

/// What was done, and what was not.
#[derive(Default, Serialize)]
struct Record {
    written: Vec<PathBuf>,
    removed: Vec<PathBuf>,
    ran: Vec<String>,
    /// The command that failed, and those that would have followed it.
    left: Vec<String>,
    /// A daemon that is at work keeps the socket.
    busy: bool,
    #[serde(skip)]
    failure: Option<String>,
}

impl Service {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let (paths, units) = (Paths::from_env()?, Units::of_user()?);
        let record = match (self, units.socket()) {
            (_, Some(other)) if other != paths.socket() => {
                let cause = format!("the installed units serve another home, at {}", other.display());
                let hint = "Run `yuctl service uninstall` with the YU_HOME or XDG_STATE_HOME of that one.";
                return Err(Problem::invalid(cause).hint(hint).into());
            }
            (Self::Install, _) => install(&paths, &units).await?,
            (Self::Uninstall, Some(_)) => uninstall(&paths, &units).await?,
            (Self::Uninstall, None) => {
                console.remark("The service is not installed.");
                return Ok(ExitCode::SUCCESS);
            }
        };
        console.show(&record, || record.describe())?;
        let Some(failure) = record.failure else { return Ok(ExitCode::SUCCESS) };
        let hint = format!("yuctl works all the same. To finish, run:\n{}", record.left.join("\n"));
        Err(Problem::unavailable(failure).hint(hint).into())
    }
}

async fn install(paths: &Paths, units: &Units) -> Result<Record, Problem> {
    let program = launch::program()?;
    paths.create()?;
    let _starting = launch::take_start_lock(paths).await?;
    let mut record = Record { written: units.write(paths, &program)?, ..Record::default() };
    record.systemctl(RELOAD).await;
    record.systemctl(&["enable", SOCKET]).await;
    if record.failure.is_some() {
        // The next client has systemd listen, once no daemon does.
        return Ok(record);
    }
    record.busy = !make_way(paths).await?;
    if !record.busy {
        record.systemctl(LISTEN).await;
    }
    Ok(record)
}

async fn uninstall(paths: &Paths, units: &Units) -> Result<Record, Problem> {
    paths.create()?;
    let _starting = launch::take_start_lock(paths).await?;
    if !make_way(paths).await? {
        return Err(Problem::unavailable("the daemon is at work, so nothing was changed")
            .hint("Try again when `yuctl ps` shows no run, or interrupt them with `yuctl daemon stop`."));
    }
    let mut record = Record::default();
    record.systemctl(&["stop", SOCKET, SERVICE]).await;
    record.removed = units.remove()?;
    record.systemctl(RELOAD).await;
    Ok(record)
}

/// Stops an idle daemon, and tells whether none is left.
async fn make_way(paths: &Paths) -> Result<bool, Problem> {
    match Client::connect(paths).await? {
        Some(client) => client.stop_if_idle().await,
        None => Ok(true),
    }
}

impl Record {
    async fn systemctl(&mut self, words: &[&str]) {
        if self.failure.is_none() {
            self.failure = systemd::systemctl(words).await.err();
        }
        if self.failure.is_none() { &mut self.ran } else { &mut self.left }.push(systemd::as_typed(words));
    }

    fn describe(&self) -> Vec<Line> {
        let written = self.written.iter().map(|file| format!("Wrote {}", file.display()));
        let removed = self.removed.iter().map(|file| format!("Removed {}", file.display()));
        let ran = self.ran.iter().map(|command| format!("Ran {command}"));
        let busy =
            self.busy.then(|| "The daemon is at work, and goes on. systemd starts the next one.".into());
        written.chain(removed).chain(ran).chain(busy).map(|line| Line::plain(&line)).collect()
    }
}
