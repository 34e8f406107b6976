//! The user and network namespaces.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;

use rustix::process::{Gid, Uid, getegid, geteuid};
use rustix::thread::{CapabilitySet, UnshareFlags};

use crate::exec::sys;

/// Marks a failure that comes from the machine's rules, so that a weaker method may be tried.
#[derive(Debug, thiserror::Error)]
#[error("namespaces are forbidden here")]
pub struct Forbidden;

/// Who we are outside the namespaces.
pub struct User {
    uid: Uid,
    gid: Gid,
    may_mount: bool,
}

impl User {
    pub fn current() -> io::Result<Self> {
        let may_mount = rustix::thread::capabilities(None)?.effective.contains(CapabilitySet::SYS_ADMIN);
        Ok(Self { uid: geteuid(), gid: getegid(), may_mount })
    }

    /// Real root takes no user namespace, in which it would lose its power over other users' files.
    pub fn namespaces(&self) -> UnshareFlags {
        let user = if self.may_mount { UnshareFlags::empty() } else { UnshareFlags::NEWUSER };
        user | UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC
    }

    /// Keeps the same ids inside.
    pub(super) fn map(&self) -> io::Result<()> {
        if !self.may_mount {
            fs::write("/proc/self/setgroups", "deny")?;
            fs::write("/proc/self/uid_map", format!("{0} {0} 1", self.uid.as_raw()))?;
            fs::write("/proc/self/gid_map", format!("{0} {0} 1", self.gid.as_raw()))?;
        }
        Ok(())
    }
}

/// A network with only a loopback. A thread makes it, since whoever enters cannot return to the host's.
pub fn private_network() -> io::Result<OwnedFd> {
    let maker = std::thread::Builder::new().spawn(|| {
        sys::enter_new_network()?;
        Ok(File::open("/proc/thread-self/ns/net")?.into())
    })?;
    maker.join().map_err(|_| io::Error::other("the thread panicked"))?
}
