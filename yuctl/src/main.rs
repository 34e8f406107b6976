//! The command line of yu. It submits tasks to the daemon and shows their events.
//!
//! `commands` has one file for each command. They reach the daemon through `client`, turn what it
//! says into text with the pure functions of `render`, and write that through `terminal`.

mod caller;
mod cli;
mod client;
mod commands;
mod editors;
mod error;
mod follow;
mod interrupts;
mod prompt;
#[cfg(test)]
mod reference;
mod render;
mod systemd;
mod terminal;

use std::process::ExitCode;

use yu_proto::Problem;

use cli::Cli;
use error::{Error, Result};
use terminal::Console;

fn main() -> ExitCode {
    let cli = Cli::parse_words(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    release_memory();
    let console = Console::new(cli.format());
    execute(cli, &console).unwrap_or_else(|error| {
        if let Error::Problem(problem) = &error {
            console.problem(problem);
        }
        error.exit_code()
    })
}

fn execute(cli: Cli, console: &Console) -> Result<ExitCode> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Problem::internal(format!("cannot start: {error}")))?
        .block_on(cli.command.execute(console))
}

/// Parsing the command line takes several times the memory of all that follows, and glibc would keep it.
#[allow(unsafe_code)]
fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it gives back only pages that hold no allocation.
    unsafe {
        libc::malloc_trim(0);
    }
}
