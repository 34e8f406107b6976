//! `yuctl trace`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use serde_json::json;
use yu_proto::Problem;
use yu_proto::v1::TraceRequest;

use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::Line;
use crate::render::trace::{self, Timeline};
use crate::terminal::{Console, Format};

#[derive(Debug, PartialEq, clap::Args)]
pub struct Trace {
    /// The run's id, or the start of it
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    run: String,
    /// Write a page with diffs and a plot to FILE: by default yu-trace-RUN.html, and - for standard output
    #[arg(long, value_name = "FILE")]
    html: Option<Option<PathBuf>>,
    /// Include the model's reasoning, instead of only its length and hash
    #[arg(long)]
    trace_reasoning: bool,
}

impl Trace {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        let timeline =
            read(TraceRequest { run: self.run, reasoning: self.trace_reasoning, after_seq: 0 }).await?;
        match self.html {
            Some(file) => {
                let file = file.unwrap_or_else(|| format!("yu-trace-{}.html", timeline.run.run).into());
                write_page(&timeline, &file, console)?;
            }
            None => console.show_all(&timeline.entries, || trace::listing(&timeline, console.width()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn read(request: TraceRequest) -> Result<Timeline, Problem> {
    let mut client = connect().await?;
    let mut responses = call!(client, traces.trace(request)).await?;
    let mut timeline = Timeline::default();
    while let Some(response) = responses.message().await? {
        timeline.add(response);
    }
    Ok(timeline)
}

fn write_page(timeline: &Timeline, file: &Path, console: &Console) -> Result<()> {
    let page = trace::page(timeline);
    match console.format() {
        Format::Text if file == "-" => console.bytes(page.as_bytes()),
        Format::Json if file == "-" => Err(Problem::invalid("under --json, standard output holds only JSON")
            .hint("Give --html a file, or leave out --json.")
            .into()),
        Format::Text | Format::Json => {
            let path = file.to_string_lossy();
            std::fs::write(file, page).map_err(|error| {
                Problem::invalid(format!("cannot write {path}: {error}")).hint("Give --html another file.")
            })?;
            console.show(&json!({ "run": timeline.run.run, "path": path }), || vec![Line::plain(&path)])
        }
    }
}
