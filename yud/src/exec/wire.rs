//! Messages between the daemon and its helper, which are always the same build.
//!
//! A request is one packet of descriptors, the first a memory file with the body, so its size has no
//! limit. A reply is one small packet, so reading it can be cancelled without losing half.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Seek, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown, SocketFlags, SocketType,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::net::UnixStream;

use super::{Exit, Strength};

/// Room for a body, a command's own channel and its three streams.
const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(5));
const MAX_REPLY_BYTES: usize = 16 * 1024;

/// The helper's answer to a [`Spec`](super::Spec).
pub type Ready = Result<Strength, String>;

/// What is said on a command's own channel, in this order.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// Until this is sent the command has not run, so it is safe to ask again.
    Accepted,
    Started(Result<(), String>),
    Exited {
        exit: Exit,
        left_processes: bool,
    },
}

/// The daemon's end of a channel. Tokio has no type for packet sockets, so its stream tells when it is ready.
#[derive(Debug)]
pub struct Channel(UnixStream);

/// The helper's end of a channel.
pub struct Peer(pub OwnedFd);

impl Channel {
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) =
            net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        rustix::io::ioctl_fionbio(&ours, true)?;
        Ok((Self(UnixStream::from_std(ours.into())?), theirs))
    }

    pub async fn request(&self, body: &impl Serialize, attached: &[BorrowedFd<'_>]) -> io::Result<()> {
        let body = memory_file(&serde_json::to_vec(body)?)?;
        let descriptors = [&[body.as_fd()], attached].concat();
        let send = || {
            let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
            let mut control = SendAncillaryBuffer::new(&mut space);
            control.push(SendAncillaryMessage::ScmRights(&descriptors));
            net::sendmsg(&self.0, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
            Ok(())
        };
        self.0.async_io(Interest::WRITABLE, send).await
    }

    /// The next reply, or `None` once the other end is gone.
    pub async fn reply<T: DeserializeOwned>(&self) -> Option<T> {
        let receive = || loop {
            let mut packet = [0; MAX_REPLY_BYTES];
            match net::recv(&self.0, &mut packet, RecvFlags::empty()) {
                // Reported once, ahead of the last replies, if the peer left a packet of ours unread.
                Err(Errno::CONNRESET) => {}
                received => return Ok(serde_json::from_slice(&packet[..received?.0]).ok()),
            }
        };
        self.0.async_io(Interest::READABLE, receive).await.ok()?
    }

    /// Sends a packet with no meaning but its arrival. A peer that is gone needs none.
    pub fn nudge(&self) {
        let _ = net::send(&self.0, &[0], SendFlags::NOSIGNAL);
    }

    /// Says that no more requests will come, and waits until the other end is closed.
    pub async fn hang_up(&self) {
        let _ = net::shutdown(&self.0, Shutdown::Write);
        self.reply::<()>().await;
    }
}

impl Peer {
    /// The next request and its descriptors, or `None` once the daemon has hung up.
    pub fn request<T: DeserializeOwned>(&self) -> io::Result<Option<(T, Vec<OwnedFd>)>> {
        let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
        let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = control.drain().next() else {
            return Ok(None);
        };
        let mut body = Vec::new();
        File::from(descriptors.next().ok_or(Errno::BADMSG)?).read_to_end(&mut body)?;
        Ok(Some((serde_json::from_slice(&body)?, descriptors.collect())))
    }

    /// A daemon that no longer listens is no reason to stop.
    pub fn reply(&self, reply: &impl Serialize) {
        if let Ok(packet) = serde_json::to_vec(reply) {
            let _ = net::send(&self.0, &packet, SendFlags::NOSIGNAL);
        }
    }

    /// Whether a readable channel holds a nudge, not just its end.
    pub fn was_nudged(&self) -> bool {
        loop {
            match net::recv(&self.0, &mut [0], RecvFlags::DONTWAIT) {
                Err(Errno::CONNRESET) => {}
                received => return matches!(received, Ok((1, _))),
            }
        }
    }
}

/// A file with no name, ready to be read from its start.
pub fn memory_file(contents: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("yu", MemfdFlags::CLOEXEC)?);
    file.write_all(contents)?;
    file.rewind()?;
    Ok(file)
}
