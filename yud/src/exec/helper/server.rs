//! The process that takes commands from the daemon and gives each a keeper.

use std::os::fd::OwnedFd;

use anyhow::anyhow;
use rustix::process::{DumpableBehavior, Pid, Signal};
use rustix::thread::UnshareFlags;

use super::children::{self, Event, Events};
use super::keeper;
use super::shell::Shell;
use crate::exec::confine::{Confinement, Container};
use crate::exec::wire::{Peer, Ready, Report};
use crate::exec::{Command, Exit, Spec, sys};

pub fn run(daemon: Peer, spec: &Spec, mut confinement: Confinement) -> anyhow::Result<()> {
    // Keeps commands out of the memory and descriptors of this process and its keepers.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    children::adopt_orphans()?;
    let shell = Shell::new(spec, &confinement);
    let events = Events::new()?;
    let mut keepers: Vec<Pid> = Vec::new();
    daemon.reply(&Ready::Ok(confinement.strength()));

    loop {
        match events.next(Some(&daemon))? {
            Event::Ended(child, exit) => {
                keepers.retain(|&keeper| keeper != child);
                // A keeper that failed or was killed has left its work to us.
                if exit != Exit::Code(0) {
                    children::end_all_but(&keepers)?;
                    confinement.guards.sweep();
                }
            }
            // A stopped keeper could not end its command.
            Event::Stopped(keeper) => rustix::process::kill_process(keeper, Signal::CONT)?,
            // The daemon then sends the command to a new sandbox.
            Event::Readable if confinement.as_container().is_some_and(Container::is_stale) => break,
            Event::Readable => {
                let Ok(Some((command, attached))) = daemon.request::<Command>() else { break };
                let [channel, streams @ ..] =
                    <[OwnedFd; 4]>::try_from(attached).map_err(|_| anyhow!("descriptors were lost"))?;
                let channel = Peer(channel);
                channel.reply(&Report::Accepted);
                if keepers.is_empty() {
                    confinement.note_guarded();
                }
                match confinement.renew().and_then(|()| Ok(sys::fork(UnshareFlags::empty())?)) {
                    Ok(Some(keeper)) => keepers.push(keeper),
                    Ok(None) => {
                        drop(daemon);
                        let kept = keeper::run(channel, &shell, &command, streams, &confinement);
                        std::process::exit(kept.is_err().into());
                    }
                    Err(error) => channel.reply(&Report::Started(Err(format!("{error:#}")))),
                }
            }
        }
    }
    if let Some(container) = confinement.as_container() {
        container.remove();
    } else if keepers.is_empty() {
        return Ok(());
    }
    children::end_all_but(&[])?;
    confinement.guards.sweep();
    Ok(())
}
