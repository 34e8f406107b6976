//! `yuctl mcp`

use std::path::Path;
use std::process::ExitCode;

use yu_proto::v1::{
    CallMcpToolRequest, DescribeMcpServerRequest, DescribeMcpServerResponse, ListMcpServersRequest,
    McpServer, McpServerState, StopMcpServerRequest,
};
use yu_proto::{Paths, Problem};

use crate::caller::caller;
use crate::client::{call, connect};
use crate::error::Result;
use crate::render::text::{self, Line};
use crate::render::{table, theme};
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Subcommand)]
pub enum Mcp {
    /// List the servers that runs would have here, with their state and last error
    List,
    /// Start a server, and show its tools, resources and prompts
    Tools {
        /// The server's name, as `yuctl mcp list` shows it
        server: String,
    },
    /// Call one of a server's tools
    Call {
        /// The server's name, as `yuctl mcp list` shows it
        server: String,
        /// The tool's name, without the server's
        tool: String,
        /// A JSON object
        arguments: Option<String>,
    },
    /// End a server; its next use starts it afresh
    Stop {
        /// The server's name, as `yuctl mcp list` shows it
        server: String,
    },
    /// Offer yu's agents to another agent, on standard input and output
    Serve(super::run::Options),
}

impl Mcp {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        match self {
            Self::List => list(console).await,
            Self::Tools { server } => tools(server, console).await,
            Self::Call { server, tool, arguments } => {
                let arguments = arguments.unwrap_or_default();
                call(CallMcpToolRequest { caller: Some(caller(here())?), server, tool, arguments }, console)
                    .await
            }
            Self::Serve(options) => crate::editors::mcp::serve(options.into()).await,
            Self::Stop { server } => stop(server, console).await,
        }
    }
}

fn here() -> &'static Path {
    Path::new(".")
}

async fn list(console: &Console) -> Result<ExitCode> {
    let request = ListMcpServersRequest { caller: Some(caller(here())?) };
    let listed = call!(connect().await?, mcp.list_mcp_servers(request)).await?;
    if !listed.servers.is_empty() {
        console.show_all(&listed.servers, || listing(&listed.servers, console.width()))?;
    } else if listed.faults.is_empty() {
        let file = Paths::from_env()?.config.join("mcp.config.json");
        console.remark(&format!("No MCP servers. Define them in {}.", file.display()));
    }
    if listed.faults.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    Err(Problem::invalid(listed.faults.join("\n")).hint("Correct the file, or remove it.").into())
}

async fn tools(server: String, console: &Console) -> Result<ExitCode> {
    let request = DescribeMcpServerRequest { caller: Some(caller(here())?), server };
    let offered = call!(connect().await?, mcp.describe_mcp_server(request)).await?;
    console.show(&offered, || catalogue(&offered, console.width()))?;
    Ok(ExitCode::SUCCESS)
}

async fn call(request: CallMcpToolRequest, console: &Console) -> Result<ExitCode> {
    let answer = call!(connect().await?, mcp.call_mcp_tool(request)).await?;
    console.show(&answer, || Line::each(&answer.text, theme::PLAIN))?;
    Ok(if answer.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn stop(server: String, console: &Console) -> Result<ExitCode> {
    let request = StopMcpServerRequest { caller: Some(caller(here())?), server };
    let stopped = call!(connect().await?, mcp.stop_mcp_server(request)).await?;
    console.show(&stopped, || vec![Line::plain("Stopped.")])?;
    Ok(ExitCode::SUCCESS)
}

fn listing(servers: &[McpServer], width: usize) -> Vec<Line> {
    let row = |server: &McpServer| {
        let (state, style) = match server.state() {
            McpServerState::Stopped | McpServerState::Unspecified => ("stopped", theme::PLAIN),
            McpServerState::Starting => ("starting", theme::PLAIN),
            McpServerState::Running => ("running", theme::GOOD),
            McpServerState::Failed => ("failed", theme::WARN),
            McpServerState::Untrusted => ("waits for `yuctl trust`", theme::WARN),
            McpServerState::Disabled => ("disabled", theme::DIM),
            McpServerState::Invalid => ("invalid", theme::WARN),
        };
        let [name, transport, source] =
            [&server.name, &server.transport, &server.source].map(|cell| Line::plain(cell));
        vec![name, Line::styled(state, style), transport, source]
    };
    let mut lines =
        table::listing(&["SERVER", "STATE", "TRANSPORT", "FROM"], servers.iter().map(row).collect(), width);
    for server in servers.iter().filter(|server| !server.last_error.is_empty()) {
        let label = Line::styled(&format!("{}: ", server.name), theme::WARN);
        lines.push(Line::default());
        lines.extend(text::hang(&label, Line::each(&server.last_error, theme::PLAIN), width));
    }
    lines
}

fn catalogue(offered: &DescribeMcpServerResponse, width: usize) -> Vec<Line> {
    let row = |kind: &str, name: &str, words: &str| {
        vec![Line::styled(kind, theme::DIM), Line::plain(name), Line::headline(words, theme::PLAIN)]
    };
    let tools = offered.tools.iter().map(|tool| {
        row(if tool.read_only { "read-only tool" } else { "tool" }, &tool.name, &tool.description)
    });
    let resources = offered.resources.iter().map(|one| row("resource", &one.uri, &one.description));
    let prompts = offered.prompts.iter().map(|prompt| row("prompt", &prompt.name, &prompt.description));
    table::listing(&["KIND", "NAME", "DESCRIPTION"], tools.chain(resources).chain(prompts).collect(), width)
}
