//! `yuctl doctor`

use std::process::ExitCode;

use yu_proto::v1::{Diagnosis, HealthCheck};
use yu_proto::{Paths, Problem, VERSION};

use crate::client::{Client, launch};
use crate::error::Result;
use crate::render::text::{self, Line};
use crate::render::theme;
use crate::systemd::Units;
use crate::terminal::Console;

pub async fn execute(console: &Console) -> Result<ExitCode> {
    let paths = Paths::from_env()?;
    let (found, daemon) = tokio::join!(launch::report::<Diagnosis>("doctor"), daemon(&paths));
    let found =
        found.map_or_else(|problem| vec![HealthCheck::new("yud", Err(problem))], |found| found.checks);
    let service = Units::serving(&paths).map(|units| HealthCheck::new("service", service(&units)));
    let diagnosis: Diagnosis =
        found.into_iter().chain([HealthCheck::new("daemon", daemon)]).chain(service).collect();
    console.show(&diagnosis, || describe(&diagnosis.checks, console.width()))?;
    Ok(if diagnosis.healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn daemon(paths: &Paths) -> Result<String, Problem> {
    let Some(client) = Client::connect(paths).await? else {
        return match launch::lock_holder(paths)? {
            None => Ok("not running; it starts with the next task".into()),
            Some(pid) => Err(Problem::unavailable(format!("process {pid} does not answer on its socket"))
                .hint(format!("Unless it is just starting or stopping, end it with `kill {pid}`."))),
        };
    };
    let status = client.status();
    let aside = match status.version.as_str() {
        VERSION => String::new(),
        _ if client.is_older_than(VERSION) => format!("; yuctl {VERSION} replaces it once it is idle"),
        _ => format!("; this yuctl is {VERSION}"),
    };
    Ok(format!("process {}, version {}{aside}", status.pid, status.version))
}

fn service(units: &Units) -> Result<String, Problem> {
    match units.program().filter(|program| program.is_file()) {
        Some(program) => Ok(format!("installed, and runs {}", program.display())),
        None => Err(Problem::not_found("the yud that the service names is not there")
            .hint("Run `yuctl service install` again.")),
    }
}

fn describe(checks: &[HealthCheck], width: usize) -> Vec<Line> {
    let column = checks.iter().map(|check| check.name.len() + 2).max().unwrap_or(0);
    let lines = |check: &HealthCheck| {
        let mark =
            if check.ok { Line::styled("✓ ", theme::GOOD) } else { Line::styled("✗ ", theme::BAD) };
        let said = [Line::each(&check.detail, theme::PLAIN), Line::each(&check.remedy, theme::ACCENT)];
        text::hang(&mark.with(&format!("{:column$}", check.name), theme::BOLD), said.concat(), width)
    };
    checks.iter().flat_map(lines).collect()
}
