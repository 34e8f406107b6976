//! The helper: three kinds of single-threaded process, each the reaper of all below it.
//!
//! ```text
//! warden           outside the sandbox; ends what is left if the server dies
//! └ server         sets the sandbox up and takes commands; process 1 where there are namespaces
//!   └ keeper       one for each command, so that its descendants can be told from others'
//!     └ bash -c
//! ```

mod children;
mod keeper;
mod server;
mod shell;
mod variables;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::Context;
use rustix::process::{Pid, WaitOptions};
use rustix::thread::UnshareFlags;

use super::confine::lend::Relocation;
use super::confine::{self, Confinement, Container, Folders, Forbidden};
use super::wire::{Peer, Ready};
use super::{Mode, Spec, Strength, sys};

/// The first argument that makes the program a helper.
pub const SUPERVISE_FLAG: &str = "--supervise";

/// Not the daemon's name, so that nothing that looks for the daemon finds a helper.
pub(super) const NAME: &str = "yu-sandbox";

const ENDED: &str = "ended";

/// How a server tells the warden to try something weaker.
const EXIT_FORBIDDEN: i32 = 77;

/// The helper's `main`. It must be called before any thread starts or any file is opened.
pub fn supervise() -> ExitCode {
    if connect().and_then(watch_over).is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Moves the channel off standard input, so that dropping it closes it.
fn connect() -> anyhow::Result<Peer> {
    sys::close_inherited()?;
    let daemon = Peer(std::io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::io::stdout())?;
    Ok(daemon)
}

fn watch_over(daemon: Peer) -> anyhow::Result<()> {
    let spec = prepare(&daemon).inspect_err(|error| refuse(&daemon, error))?;
    let mut mark = hold_mark(&spec).inspect_err(|error| refuse(&daemon, error))?;
    let served = confine_and_serve(daemon, &spec);
    let _ = mark.write_all(ENDED.as_bytes());
    served
}

/// A file for the successor of a killed daemon: locked while the sandbox lives, and written as it ends.
fn hold_mark(spec: &Spec) -> anyhow::Result<File> {
    Folders::tmp_of(spec)?;
    let mark = File::create(spec.scratch.join(ENDED))?;
    mark.lock_shared()?;
    Ok(mark)
}

/// Blocks until the last process of the sandbox with this scratch folder has ended, and tells when that was.
pub fn ended_at(scratch: &std::path::Path) -> Option<std::time::SystemTime> {
    let mark = File::options().append(true).open(scratch.join(ENDED)).ok()?;
    mark.lock().and_then(|()| mark.metadata()).ok().filter(|mark| mark.len() > 0)?.modified().ok()
}

fn confine_and_serve(daemon: Peer, spec: &Spec) -> anyhow::Result<()> {
    if spec.mode == Mode::Container {
        return watch_over_container(daemon, spec);
    }
    children::adopt_orphans()?;
    if spec.mode == Mode::Off {
        return serve_in_child(daemon, spec, || Confinement::off(spec));
    }
    let folders = Folders::claim(spec).inspect_err(|error| refuse(&daemon, error))?;
    let user = confine::User::current()?;
    match sys::fork(user.namespaces()) {
        Ok(None) => serve(daemon, spec, Confinement::namespaces(spec, &folders, &user)),
        Ok(Some(server)) => {
            if outlive(server)? != Some(EXIT_FORBIDDEN) {
                return Ok(());
            }
        }
        // A machine that is short of processes or memory is no reason for a weaker sandbox.
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::OutOfMemory) => {
            refuse(&daemon, &error.into());
            return Ok(());
        }
        Err(_) => {}
    }
    if sys::landlock_abi() == 0 {
        daemon.reply(&Ready::Ok(Strength::None));
        return Ok(());
    }
    serve_in_child(daemon, spec, || Confinement::landlock(spec, &folders))
}

/// This warden adopts no orphans: those that an engine leaves may serve the user's other containers.
fn watch_over_container(daemon: Peer, spec: &Spec) -> anyhow::Result<()> {
    let start = || {
        let folders = Folders::claim(spec)?;
        let variables = variables::for_commands(spec, &Vec::new(), &Relocation::default());
        let (mut container, guards) = Container::plan(spec, &folders, &variables)?;
        container.start()?;
        Ok((folders, container, guards))
    };
    let (_folders, container, guards) = start().inspect_err(|error| refuse(&daemon, error))?;
    let Some(server) = sys::fork(UnshareFlags::empty())? else {
        serve(daemon, spec, Ok(Confinement::container(container, guards)))
    };
    if outlive(server)? != Some(0) {
        container.remove();
        guards.sweep();
    }
    Ok(())
}

fn prepare(daemon: &Peer) -> anyhow::Result<Spec> {
    sys::block_signals();
    rustix::thread::set_name(&std::ffi::CString::new(NAME)?)?;
    rustix::process::setsid()?;
    std::env::set_current_dir("/")?;
    let (spec, _) = daemon.request::<Spec>()?.context("the daemon hung up")?;
    confine::lend::prepare(&spec)?;
    Ok(spec)
}

fn serve_in_child(
    daemon: Peer,
    spec: &Spec,
    confine: impl FnOnce() -> anyhow::Result<Confinement>,
) -> anyhow::Result<()> {
    match sys::fork(UnshareFlags::empty())? {
        Some(server) => outlive(server).map(drop),
        None => serve(daemon, spec, confine()),
    }
}

/// Waits for the server, ends what it left, and gives its exit code.
fn outlive(server: Pid) -> anyhow::Result<Option<i32>> {
    // A stopped server would never notice the daemon's end, so it counts as dead.
    let status = rustix::process::waitpid(Some(server), WaitOptions::UNTRACED)?;
    children::end_all_but(&[])?;
    Ok(status.and_then(|(_, status)| status.exit_status()))
}

fn serve(daemon: Peer, spec: &Spec, confinement: anyhow::Result<Confinement>) -> ! {
    std::process::exit(match confinement {
        Ok(confinement) => server::run(daemon, spec, confinement).is_err().into(),
        Err(error) if error.is::<Forbidden>() => EXIT_FORBIDDEN,
        Err(error) => {
            refuse(&daemon, &error);
            1
        }
    })
}

fn refuse(daemon: &Peer, error: &anyhow::Error) {
    daemon.reply(&Ready::Err(format!("{error:#}")));
}
