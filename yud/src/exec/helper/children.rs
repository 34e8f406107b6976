//! Watching and ending a process's children.

use std::os::fd::OwnedFd;
use std::{fs, io};

use bstr::ByteSlice;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, getpid, kill_process, set_child_subreaper, wait, waitid,
    waitpid,
};

use crate::exec::wire::Peer;
use crate::exec::{Exit, sys};

/// Makes descendants that lose their parent our children, so that none can slip away.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

pub enum Event {
    Ended(Pid, Exit),
    Stopped(Pid),
    /// The peer has sent something, or hung up.
    Readable,
}

pub struct Events(OwnedFd);

impl Events {
    pub fn new() -> io::Result<Self> {
        sys::child_signals().map(Self)
    }

    pub fn next(&self, peer: Option<&Peer>) -> io::Result<Event> {
        let mut readable = false;
        loop {
            let _ = rustix::io::read(&self.0, &mut [0; size_of::<libc::signalfd_siginfo>()]);
            match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some((child, status))) if status.stopped() => return Ok(Event::Stopped(child)),
                Ok(Some((child, status))) => {
                    let signal = status.terminating_signal().map(Exit::Signal);
                    let exit = status.exit_status().map(Exit::Code).or(signal).unwrap_or(Exit::KILLED);
                    return Ok(Event::Ended(child, exit));
                }
                Ok(None) | Err(Errno::CHILD) if readable => return Ok(Event::Readable),
                Ok(None) | Err(Errno::CHILD) => {}
                Err(error) => return Err(error.into()),
            }
            let sources = [Some(&self.0), peer.map(|peer| &peer.0)];
            let mut sources: Vec<_> =
                sources.into_iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
            retry_on_intr(|| poll(&mut sources, None))?;
            readable = sources.get(1).is_some_and(|peer| !peer.revents().is_empty());
        }
    }
}

pub fn any() -> bool {
    waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok()
}

/// Kills and reaps all descendants, a generation at a time, apart from `spared` children and theirs.
///
/// Only children are signalled: until we reap one, its number cannot pass to another process.
pub fn end_all_but(spared: &[Pid]) -> io::Result<()> {
    while any() {
        let mut doomed = list()?;
        // With the sandbox off, a child may have become another user's, and would be waited for in vain.
        doomed.retain(|child| !spared.contains(child) && kill_process(*child, Signal::KILL).is_ok());
        if doomed.is_empty() {
            break;
        }
        for child in doomed {
            waitpid(Some(child), WaitOptions::empty())?;
        }
    }
    Ok(())
}

fn list() -> io::Result<Vec<Pid>> {
    let us = getpid();
    let processes =
        fs::read_dir("/proc")?.filter_map(|entry| parse(entry.ok()?.file_name().as_encoded_bytes()));
    Ok(processes.filter(|&process| parent(process) == Some(us)).collect())
}

fn parent(process: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{}/stat", process.as_raw_pid())).ok()?;
    // The name, in brackets, may hold anything. The state and the parent follow it.
    parse(stat.rsplit_once_str(")")?.1.fields().nth(1)?)
}

fn parse(number: &[u8]) -> Option<Pid> {
    Pid::from_raw(number.to_str().ok()?.parse().ok()?)
}
