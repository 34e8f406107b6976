//! The process that runs one command, and lives as long as any of its descendants.

use rustix::process::Pid;

use super::children::{self, Event, Events};
use crate::exec::Exit;
use crate::exec::view::Guards;
use crate::exec::wire::{Peer, Report};

pub fn run(daemon: Peer, start: impl FnOnce() -> anyhow::Result<Pid>, guards: &Guards) -> anyhow::Result<()> {
    children::adopt_orphans()?;
    let events = Events::new()?;
    let started = start().map_err(|error| format!("{error:#}"));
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
                shell.take().map(|_| Exit::KILLED)
            }
            Event::Readable => {
                listening = false;
                None
            }
        };
        alive = children::any();
        if exit.is_some() || !alive {
            guards.sweep();
        }
        if let Some(exit) = exit {
            daemon.reply(&Report::Exited(exit));
        }
    }
    Ok(())
}
