//! The process that runs one command, and lives as long as any of its descendants.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;

use super::children::{self, Event, Events};
use super::shell::Shell;
use crate::exec::confine::Confinement;
use crate::exec::wire::{Peer, Report};
use crate::exec::{Command, Exit};

pub fn run(
    daemon: Peer,
    shell: &Shell,
    command: &Command,
    streams: [OwnedFd; 3],
    confinement: &Confinement,
) -> anyhow::Result<()> {
    children::adopt_orphans()?;
    let events = Events::new()?;
    let mut stderr = Some(File::from(streams[2].try_clone()?));
    let started = shell.start(command, streams, confinement).map_err(|error| format!("{error:#}"));
    let mut shell = started.as_ref().ok().copied();
    daemon.reply(&Report::Started(started.map(drop)));

    let mut listening = true;
    let mut alive = shell.is_some();
    while alive {
        let exit = match events.next(listening.then_some(&daemon))? {
            Event::Ended(child, exit) => shell.take_if(|shell| *shell == child).map(|_| exit),
            Event::Stopped(_) => None,
            Event::Readable if daemon.was_nudged() => {
                children::end_all_but(&[])?;
                confinement.as_container().inspect(|container| container.kill(command));
                shell.take().map(|_| Exit::KILLED)
            }
            Event::Readable => {
                listening = false;
                None
            }
        };
        alive = children::any();
        if exit.is_some() || !alive {
            let undone = confinement.guards.sweep();
            if let Some(mut stderr) = stderr.take() {
                for path in undone {
                    let _ = writeln!(
                        stderr,
                        "yu: the sandbox protects {}, so the change to it was undone",
                        path.display()
                    );
                }
            }
        }
        if let Some(exit) = exit {
            daemon.reply(&Report::Exited { exit, left_processes: alive });
        }
    }
    Ok(())
}
