//! One file for each command: its arguments, and an `execute` that carries it out.

mod agents;
mod allowance;
mod approvals;
mod backends;
mod cancel;
mod chat;
mod code;
mod completions;
mod config;
mod daemon;
mod diff;
mod doctor;
mod knowledge;
mod login;
mod manual;
mod mcp;
mod memory;
mod pools;
mod profile;
mod ps;
mod refactor;
mod resume;
mod route;
mod run;
mod service;
mod session;
mod ship;
mod stats;
mod steer;
mod tail;
mod team;
mod top;
mod trace;
mod trust;
mod undo;
mod web;

use std::process::ExitCode;

use crate::error::Result;
use crate::terminal::Console;

#[derive(Debug, PartialEq, clap::Subcommand)]
// Building the arguments of every command would take more memory than all else that a client does.
#[command(defer = true)]
pub enum Command {
    /// Give the agent a task, and watch it work
    Run(run::Run),
    /// Have the task done by the coding agent
    Coding(run::Run),
    /// Review paths, a commit range, or the uncommitted changes
    Review(run::Run),
    /// Design a change, without making it
    Plan(run::Run),
    /// Find code and documentation
    Search(run::Run),
    /// Fix the errors that language servers find
    Lsp(run::Run),
    /// Write a message for what is staged, and commit it
    Commit(run::Run),
    /// Write documentation
    Doc(run::Run),
    /// Take a task to a verified branch and a pull request, in a clean copy of a repository
    Ship(Box<ship::Ship>),
    /// Show which coding agents can do a shipment's work
    Backends,
    /// Show which agent and model a task would get, without running it
    Route(route::Route),
    /// List the agent types
    Agents,
    /// Talk with the agent, one message after another
    Chat(chat::Chat),
    /// List the runs that are active
    Ps(ps::Ps),
    /// Show a run from its start, and follow it to its end
    Tail(tail::Tail),
    /// Carry on with a run that was interrupted, stopped at a limit or cancelled
    Resume(resume::Resume),
    /// List, search, show, continue, copy, export or delete conversations
    #[command(subcommand)]
    Session(session::Session),
    /// Have several agents work together
    #[command(subcommand)]
    Team(team::Team),
    /// Add words to a run's next request
    Steer(steer::Steer),
    /// End a run and its commands
    Cancel(cancel::Cancel),
    /// Show a run's requests, calls and verdict as a timeline, a record or a page
    Trace(trace::Trace),
    /// Watch runs, approvals, pools and spending on one screen
    Top,
    /// Show what a run changed, as a patch
    Diff(diff::Diff),
    /// Revert what a run changed, around later edits; given again, restore it
    Undo(undo::Target),
    /// Merge what a --worktree run changed into your files
    Apply(undo::Target),
    /// Search the project's documents and doc comments
    Knowledge(knowledge::Knowledge),
    /// Show a file's outline, or a symbol's definition, references or callers
    Code(code::Code),
    /// Rename a symbol, or extract an interface
    Refactor(refactor::Refactor),
    /// List the questions that runs are waiting on
    Approvals,
    /// Allow what a run asks
    Approve(approvals::Approve),
    /// Refuse what a run asks
    Deny(approvals::Deny),
    /// Show what this project's settings and MCP files would run, and allow it
    Trust(trust::Trust),
    /// Be an editor's agent, over the Agent Client Protocol on standard input and output
    Acp(run::Options),
    /// List and try MCP servers, or be one
    #[command(subcommand)]
    Mcp(mcp::Mcp),
    /// Store, list and search what is remembered from run to run
    #[command(subcommand)]
    Memory(memory::Memory),
    /// List the skills at hand, or show one
    Skills(profile::Skills),
    /// Show the personality that applies here
    Personality,
    /// Search the web or fetch a page, through DeepSeek's API
    #[command(subcommand)]
    Web(web::Web),
    /// Show what was spent, and what the cache saved
    Stats(stats::Stats),
    /// List each project's pool, the cached prefix that its sessions start from
    Pools,
    /// Save your DeepSeek API key or a forge's token, typed or read from standard input
    Login(login::Login),
    /// Show each setting that applies here, and where it came from
    Config,
    /// Check the settings, the key, the API and this machine
    Doctor,
    /// Have systemd run the daemon
    #[command(subcommand)]
    Service(service::Service),
    /// Inspect, start or stop the daemon
    #[command(subcommand)]
    Daemon(daemon::Daemon),
    /// Print the script that completes commands and flags in a shell
    Completions(completions::Completions),
    /// Write a manual page for each command
    Manual(manual::Manual),
}

impl Command {
    pub async fn execute(self, console: &Console) -> Result<ExitCode> {
        match self {
            Self::Run(run) => run.execute(console).await,
            Self::Coding(run) => run.execute_as("coding", console).await,
            Self::Review(run) => run.execute_as("review", console).await,
            Self::Plan(run) => run.execute_as("plan", console).await,
            Self::Search(run) => run.execute_as("search", console).await,
            Self::Lsp(run) => run.execute_as("lsp", console).await,
            Self::Commit(run) => run.execute_as("commit", console).await,
            Self::Doc(run) => run.execute_as("doc", console).await,
            Self::Ship(ship) => ship.execute(console).await,
            Self::Backends => backends::execute(console).await,
            Self::Route(route) => route.execute(console).await,
            Self::Agents => agents::execute(console).await,
            Self::Chat(chat) => chat.execute(console).await,
            Self::Ps(ps) => ps.execute(console).await,
            Self::Tail(tail) => tail.execute(console).await,
            Self::Resume(resume) => resume.execute(console).await,
            Self::Session(session) => session.execute(console).await,
            Self::Team(team) => team.execute(console).await,
            Self::Steer(steer) => steer.execute(console).await,
            Self::Cancel(cancel) => cancel.execute(console).await,
            Self::Trace(trace) => trace.execute(console).await,
            Self::Top => top::execute(console).await,
            Self::Diff(diff) => diff.execute(console).await,
            Self::Undo(run) => run.undo(console).await,
            Self::Apply(run) => run.apply(console).await,
            Self::Knowledge(knowledge) => knowledge.execute(console).await,
            Self::Code(code) => code.execute(console).await,
            Self::Refactor(refactor) => refactor.execute(console).await,
            Self::Approvals => approvals::list(console).await,
            Self::Approve(approve) => approve.execute(console).await,
            Self::Deny(deny) => deny.execute(console).await,
            Self::Trust(trust) => trust.execute(console).await,
            Self::Acp(options) => crate::editors::acp::serve(options.into()).await,
            Self::Mcp(mcp) => mcp.execute(console).await,
            Self::Memory(memory) => memory.execute(console).await,
            Self::Skills(skills) => skills.execute(console).await,
            Self::Personality => profile::personality(console).await,
            Self::Web(web) => web.execute(console).await,
            Self::Stats(stats) => stats.execute(console).await,
            Self::Pools => pools::execute(console).await,
            Self::Login(login) => login.execute(console),
            Self::Config => config::execute(console).await,
            Self::Doctor => doctor::execute(console).await,
            Self::Service(service) => service.execute(console).await,
            Self::Daemon(daemon) => daemon.execute(console).await,
            Self::Completions(completions) => completions.execute(console),
            Self::Manual(manual) => manual.execute(console),
        }
    }
}
