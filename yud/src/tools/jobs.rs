//! `job_output` and `job_kill`: background commands, and the output that a digest left out.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use regex::bytes::Regex;
use serde::Deserialize;
use tokio::task::block_in_place;

use super::{Access, Arguments, Desk, Observation, Tool, ToolError, bash, lenient, parse, text_of};
use crate::shell::{Ending, Job, MAX_LOG_BYTES};
use crate::store::{Change, Origin};

const DEFAULT_WAIT: Duration = Duration::from_secs(300);
const DEFAULT_LINES: u64 = 400;
const PAGE_BYTES: usize = 30_000;
const LINE_BYTES: usize = 2_000;

#[derive(Deserialize)]
struct Args {
    #[serde(default, alias = "job_id", alias = "id", deserialize_with = "lenient::count")]
    job: Option<u64>,
    #[serde(default, deserialize_with = "lenient::flag")]
    wait: bool,
    #[serde(default, deserialize_with = "lenient::count")]
    timeout: Option<u64>,
    #[serde(default, deserialize_with = "lenient::count")]
    offset: Option<u64>,
    #[serde(default, deserialize_with = "lenient::count")]
    limit: Option<u64>,
    pattern: Option<String>,
}

impl Args {
    fn job(&self, desk: &Desk) -> Result<Arc<Job>, ToolError> {
        let missing =
            "There is no such job. Only the latest commands are kept: run it again to see its output.";
        desk.shell.job(self.job).ok_or_else(|| ToolError::Refused(missing.into()))
    }
}

pub struct JobOutput;

#[async_trait]
impl Tool for JobOutput {
    fn name(&self) -> &str {
        "job_output"
    }

    fn right(&self) -> &str {
        "bash"
    }

    fn access(&self) -> Access {
        Access::Runs
    }

    fn help(&self) -> Option<&str> {
        Some(
            "{job, wait?, timeout?, offset?, limit?, pattern?}: a job's state and new output; with wait, once it ends \
             or timeout seconds pass. With offset or pattern (a regex): those lines of all its output.",
        )
    }

    fn subject(&self, arguments: &Arguments) -> String {
        text_of(arguments, &["job", "job_id", "id"])
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let args: Args = parse(arguments)?;
        let job = args.job(desk)?;
        if args.offset.or(args.limit).is_some() || args.pattern.is_some() {
            return block_in_place(|| page(&job, &args));
        }
        let wait = if args.wait || args.timeout.is_some() {
            bash::limit(desk, args.timeout, DEFAULT_WAIT)
        } else {
            Duration::ZERO
        };
        let waited = async { tokio::time::timeout(wait, job.wait()).await };
        attend(desk, &job, waited).await
    }
}

pub struct JobKill;

#[async_trait]
impl Tool for JobKill {
    fn name(&self) -> &str {
        "job_kill"
    }

    fn right(&self) -> &str {
        "bash"
    }

    fn access(&self) -> Access {
        Access::Runs
    }

    fn help(&self) -> Option<&str> {
        Some("{job}: ends a background job and all that it started.")
    }

    fn subject(&self, arguments: &Arguments) -> String {
        JobOutput.subject(arguments)
    }

    async fn call(&self, desk: &Arc<Desk>, arguments: &Arguments) -> Result<Observation, ToolError> {
        let job = parse::<Args>(arguments)?.job(desk)?;
        Ok(Observation { failed: false, ..attend(desk, &job, job.kill()).await? })
    }
}

/// What changes while an agent that may write waits for a job is the run's.
async fn attend(desk: &Desk, job: &Job, wait: impl Future) -> Result<Observation, ToolError> {
    let wait = async { drop(wait.await) };
    let changes = if desk.rights.may_write() {
        desk.changes.during(Origin::Call, wait).await?.1
    } else {
        wait.await;
        Vec::new()
    };
    Ok(report(desk, job, &changes))
}

/// A job's state and new output.
pub(super) fn report(desk: &Desk, job: &Job, changes: &[Change]) -> Observation {
    // The state is taken first, so that an ended job's output is complete.
    let (ending, output) = (job.exit().map(Ending::Exited), job.take_output());
    desk.note_command(changes, &output);
    let number = job.number;
    let (summary, advice) = match ending {
        Some(ending) => (format!("job {number}: {ending}"), String::new()),
        None => (
            format!("job {number} is running"),
            format!(r#"; use job_output {{"job": {number}, "wait"?: true}} or job_kill"#),
        ),
    };
    let mut text = bash::with_status(&output, &format!("{summary}{advice}"));
    let failed = ending.is_some_and(|ending| !ending.is_success());
    text.extend(failed.then(|| bash::blocked(desk, &output)).flatten().map(bash::how_to_ask));
    Observation { failed, ..Observation::new(text, summary) }
}

/// Numbered lines of a job's whole output.
fn page(job: &Job, args: &Args) -> Result<Observation, ToolError> {
    let pattern = args.pattern.as_deref().map(Regex::new).transpose().map_err(ToolError::refused)?;
    let (mut text, mut number, mut shown) = (String::new(), 0, 0);
    let mut more = false;
    job.read_log(|line| {
        number += 1;
        let found = pattern.as_ref().map_or(Some(0), |pattern| pattern.find(line).map(|found| found.start()));
        let Some(found) = found.filter(|_| number >= args.offset.unwrap_or(1)) else { return true };
        more = shown >= args.limit.unwrap_or(DEFAULT_LINES) || text.len() > PAGE_BYTES;
        if !more {
            let from = if line.len() > LINE_BYTES { found.saturating_sub(LINE_BYTES / 2) } else { 0 };
            let part = &line[from..line.len().min(from + LINE_BYTES)];
            let _ = writeln!(
                text,
                "{number}: {}{}",
                String::from_utf8_lossy(part),
                if part == line { "" } else { " [line cut]" }
            );
            shown += 1;
        }
        !more
    })
    .map_err(ToolError::refused)?;
    text += &match (more, job.is_log_whole()) {
        (true, _) => format!("[Go on with offset {number}.]"),
        (false, true) => format!("[The output ends at line {number}.]"),
        (false, false) => {
            format!("[Only the first {} MiB, up to line {number}, were kept.]", MAX_LOG_BYTES >> 20)
        }
    };
    Ok(Observation::new(text, format!("{shown} lines")))
}
