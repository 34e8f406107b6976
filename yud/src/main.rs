use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use rustix::process::{Resource, Rlimit};
use tracing::level_filters::LevelFilter;
use yu_proto::{Paths, Problem};

/// The daemon of yu. `yuctl` starts it when needed.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// Leave the terminal's session, and print "ready" once listening
    #[arg(long)]
    detach: bool,
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|flag| flag == yud::exec::SUPERVISE_FLAG) {
        return yud::exec::supervise();
    }
    let Err(error) = serve(&Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("yud: {error:#}");
    if let Some(hint) = error.downcast_ref::<Problem>().and_then(|problem| problem.hint.as_ref()) {
        eprintln!("{hint}");
    }
    ExitCode::FAILURE
}

fn serve(args: &Args) -> anyhow::Result<()> {
    if args.detach {
        yud::exec::detach()?;
    }
    let level =
        std::env::var("YU_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    // The usual 1,024 descriptors would not last for two hundred runs.
    let most = rustix::process::getrlimit(Resource::Nofile).maximum;
    let _ = rustix::process::setrlimit(
        Resource::Nofile,
        Rlimit { current: most.min(Some(1 << 16)), maximum: most },
    );

    let ready = || if args.detach { writeln!(std::io::stdout(), "ready") } else { Ok(()) };
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(yud::daemon::run(Paths::from_env()?, ready));
    runtime.shutdown_background();
    served
}
