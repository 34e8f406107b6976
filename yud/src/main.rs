use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use listenfd::ListenFd;
use rustix::process::{Resource, Rlimit};
use serde::Serialize;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use yu_proto::{Paths, Problem};
use yud::systemd::Journal;

/// The daemon of yu. `yuctl` starts it when needed.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Args {
    /// Leave the terminal's session, and print "ready" once listening, or else why not
    #[arg(long)]
    detach: bool,
    #[command(subcommand)]
    report: Option<Report>,
}

#[derive(Clone, Copy, clap::Subcommand)]
enum Report {
    /// Check this installation, print the findings as JSON, and exit
    Doctor,
    /// Print the settings that apply in this folder as JSON, and exit
    Config,
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|flag| flag == yud::exec::SUPERVISE_FLAG) {
        return yud::exec::supervise();
    }
    let args = Args::parse();
    let Err(error) = args.report.map_or_else(|| serve(&args), report) else { return ExitCode::SUCCESS };
    let problem = error.downcast::<Problem>().unwrap_or_else(|error| Problem::internal(format!("{error:#}")));
    let hint = problem.hint.iter().map(|hint| format!("{hint}\n")).collect::<String>();
    let complaint = format!("{}\n{hint}", problem.cause);
    let _ = io::stderr().write_all(complaint.as_bytes());
    if args.detach {
        // Standard error is the log, which a full disk keeps empty.
        let _ = io::stdout().write_all(complaint.as_bytes());
    }
    problem.exit_code().into()
}

fn serve(args: &Args) -> anyhow::Result<()> {
    if args.detach {
        yud::exec::detach()?;
    }
    // This changes the environment, so it must come before any thread.
    let activated = ListenFd::from_env().take_unix_listener(0)?;
    yud::exec::limit_heaps();
    start_logging();
    // The usual 1,024 descriptors would not last for two hundred runs.
    let most = rustix::process::getrlimit(Resource::Nofile).maximum;
    let _ = rustix::process::setrlimit(
        Resource::Nofile,
        Rlimit { current: most.min(Some(1 << 16)), maximum: most },
    );

    let ready = || if args.detach { writeln!(io::stdout(), "ready") } else { Ok(()) };
    block_on(yud::daemon::run(Paths::from_env()?, activated, ready))?
}

fn start_logging() {
    let level =
        std::env::var("YU_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    // Reporting a line that a full disk refused would panic.
    let log =
        tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr).log_internal_errors(false);
    // The MCP library logs addresses and messages, which may hold secrets.
    let discreet = Targets::new().with_default(level).with_target("rmcp", LevelFilter::OFF);
    if Journal::is_stderr() {
        log.event_format(Journal).finish().with(discreet).init();
    } else {
        log.finish().with(discreet).init();
    }
}

fn report(report: Report) -> anyhow::Result<()> {
    let situation = yud::doctor::Situation::here()?;
    match report {
        Report::Doctor => print(&block_on(situation.diagnose())?),
        Report::Config => print(&situation.configuration()?),
    }
}

fn print(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}

/// Does not wait for blocking work that `work` has given up on.
fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    // A run's step can take a millisecond, so in a crowd the usual 61 between looks at the socket keep clients waiting.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().event_interval(4).build()?;
    let value = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(value)
}
